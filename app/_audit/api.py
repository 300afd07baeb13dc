"""`annograde.audit`."""

from pathlib import Path
from typing import Any

from annograde._decisions.review import DecisionFiles
from annograde._engine.run import run
from annograde._engine.settings import ScorerChoice, ScoreSettings
from annograde._outputs.guard import PathLike
from annograde._score.request import Request
from annograde._score.result import ScoreResult
from annograde.connectors import SourceLike
from annograde.core import Progress, no_progress

from .settings import with_audit, with_detections


def audit(
    source: SourceLike,
    *,
    model: str | Path | None = None,
    detections: SourceLike | None = None,
    scorers: ScorerChoice = None,
    out: PathLike | None = None,
    findings: PathLike | None = None,
    decisions: DecisionFiles = None,
    report: PathLike | None = None,
    push: bool = False,
    gold: SourceLike | None = None,
    expert: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **reading: Any,
) -> ScoreResult:
    """Find missing objects, wrong classes, and stray or misplaced regions, with no model of yours.

    It does all that `score` does, and learns the dataset's classes from its own labels. Each image
    is judged by models that did not learn from it.

    Args:
        source: As for `score`, like every argument that is not listed here.
        model: A folder with the encoder's `model.safetensors`. Without it, that file is downloaded
            from its publisher, once.
        detections: The output of your own detector, as further evidence: COCO results, YOLO
            predictions, `"fiftyone:NAME:FIELD"`, or Label Studio predictions.
    """
    settings = ScoreSettings.of(scorers, workers, scheduler)
    request = Request(
        source,
        reading,
        out=out,
        findings=findings,
        report=report,
        push=push,
        gold=gold,
        expert=expert,
        decisions=decisions,
        beside=[detections],
    )
    dataset, detected = with_detections(request.pull(progress), detections, progress)
    request.protect(dataset)
    settings = with_audit(settings, model, progress, detected)
    return request.deliver(run(dataset, settings, progress), settings, progress)
