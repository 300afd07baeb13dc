"""Adding the learned checks to a run."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from operator import length_hint
from pathlib import Path

from threadpoolctl import threadpool_limits

from annograde._engine.cache import Cache
from annograde._engine.settings import ScoreSettings
from annograde._engine.streaming import in_order
from annograde._engine.workers import local_count
from annograde.checks import Check, Evidence, placement
from annograde.checks.learned.keywords import LearnedKeywords
from annograde.checks.learned.looking import Means
from annograde.checks.learned.objects import LearnedObjects
from annograde.checks.learned.subjects import Detections
from annograde.connectors import SourceLike, read_detections
from annograde.core import Dataset, Finding, Progress, no_progress
from annograde.scorers import FINGERPRINT, FIT
from annograde.scorers.encoder.weights import find_weights

from .features import Features
from .room import room_to_learn

# Learning holds Python's lock for part of its time, so more threads gain nothing.
_MOST_THREADS = 4


def with_audit(
    settings: ScoreSettings,
    model: str | Path | None = None,
    progress: Progress = no_progress,
    detections: Detections | None = None,
    *,
    ongoing: bool = False,
) -> ScoreSettings:
    """The settings with the learned checks, and all that those need.

    The encoder is found, or downloaded, now. Raises `InputError` if it cannot be had.
    An `ongoing` audit will judge new work by its lessons. So it learns them even where it could
    recall their verdicts, and it keeps its workers.
    """
    threads = min(local_count(settings.workers), _MOST_THREADS)
    means = Means(
        Features(settings, find_weights(model, progress), progress),
        _Threads(threads, progress),
        open_store=lambda: nullcontext(_NoStore()) if ongoing else closing(Cache()),
        room_to_learn=nullcontext if ongoing else room_to_learn,
    )
    learned: tuple[Check, ...] = (LearnedObjects(means, detections), LearnedKeywords(means))
    return replace(
        settings,
        names=ScoreSettings.of([*settings.names, FIT]).names,
        of_image=tuple(dict.fromkeys((*settings.of_image, FINGERPRINT))),
        checks=(*(c for c in settings.checks if c is not placement), *map(_unthreaded, learned)),
        audits=True,
    )


def with_detections(
    dataset: Dataset, source: SourceLike | None, progress: Progress
) -> tuple[Dataset, Detections | None]:
    """A detector's output for `with_audit`, and the dataset with all that reading it gave."""
    if source is None:
        return dataset, None
    theirs = read_detections(source, dataset, progress)
    dataset = replace(
        dataset,
        notes=(*dataset.notes, *theirs.notes),
        problems=(*dataset.problems, *theirs.problems),
        files=(*dataset.files, *theirs.files),
    )
    return dataset, theirs.regions


def _unthreaded(check: Check) -> Check:
    """The order of a threaded matrix product's sums, and so a finding, would vary by machine."""

    def limited(evidence: Evidence) -> list[Finding | str]:
        with threadpool_limits(1):
            return list(check(evidence))

    return limited


class _NoStore:
    def get(self, key: bytes) -> None:
        return None

    def put(self, key: bytes, value: bytes) -> None:
        pass


@dataclass(frozen=True, slots=True)
class _Threads:
    """Called as `Each`."""

    count: int
    progress: Progress

    def __call__[Item, Result](
        self, work: Callable[[Item], Result], items: Iterable[Item], stage: str = ""
    ) -> Iterator[Result]:
        progress, total = self.progress if stage else no_progress, length_hint(items)
        progress(stage, 0, total)
        for done, result in enumerate(in_order(work, items, threads=self.count, ahead=2), 1):
            progress(stage, done, total)
            yield result
