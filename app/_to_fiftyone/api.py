"""`annograde.to_fiftyone`."""

from dataclasses import dataclass, replace
from typing import Any

from annograde._engine.settings import ScorerChoice, ScoreSettings
from annograde._score.api import score
from annograde._score.result import ScoreResult
from annograde.connectors import SourceLike, open_source
from annograde.core import Progress, ReadOptions, no_progress


@dataclass(frozen=True, slots=True)
class ImportResult:
    """The new FiftyOne dataset, and its scores. Their `problems` cover the import too."""

    dataset: Any
    scores: ScoreResult


def to_fiftyone(
    source: SourceLike,
    dataset: str,
    *,
    scorers: ScorerChoice = None,
    workers: int | None = None,
    progress: Progress = no_progress,
    **reading: Any,
) -> ImportResult:
    """Load every annotator's work into a new, persistent FiftyOne dataset, and score it there.

    Args:
        source: A Label Studio project address or export, or any other source.
        dataset: The new dataset's name. An existing dataset is never replaced.
        scorers, workers, progress, **reading: As for `score`.
    """
    from annograde.connectors.fiftyone import check_new_name, create_dataset

    ScoreSettings.of(scorers, workers)  # Refuse a misspelt scorer before anything is made.
    check_new_name(dataset)
    pulled = open_source(source, ReadOptions.of(**reading)).pull(progress)
    created = create_dataset(dataset, pulled, progress)
    scores = score(created.usable, scorers=scorers, workers=workers, push=True, progress=progress)
    read = replace(
        scores.dataset, problems=(*pulled.problems, *created.problems), notes=pulled.notes
    )
    return ImportResult(created.dataset, replace(scores, dataset=read))
