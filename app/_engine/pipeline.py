"""Streaming records through the cache and the workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from annograde.checks import Measured
from annograde.core import ImageRecord, Progress, no_progress

from .cache import Cache
from .measuring import REGIONS_PER_JOB, measure_image
from .settings import ScoreSettings
from .streaming import in_order
from .workers import Workers, open_workers

# Each thread carries one image from download to result, and mostly waits. Their number bounds
# how many image files are in memory.
_THREADS_PER_WORKER = 2
_SPARE_THREADS = 2
_QUEUED_PER_THREAD = 16


def measure_images(
    records: Sequence[ImageRecord],
    settings: ScoreSettings,
    progress: Progress = no_progress,
    stage: str = "Scoring",
) -> Iterator[Measured]:
    """Measure records, in order. Scores are saved as they come, so a run resumes."""
    if settings.workers is None and _quicker_than_a_worker(records):
        settings = replace(settings, workers=0)
    with closing(Cache()) as cache:

        def measure(record: ImageRecord, workers: Workers) -> Measured:
            return measure_image(record, settings, cache, workers)

        yield from through_workers(measure, records, settings, progress, stage)


def through_workers[Item, Result](
    work: Callable[[Item, Workers], Result],
    items: Sequence[Item],
    settings: ScoreSettings,
    progress: Progress,
    stage: str,
) -> Iterator[Result]:
    """Each item's result, in order. `work` runs in a thread, and gives the workers its jobs."""
    progress(stage, 0, len(items))
    with open_workers(settings) as workers:
        threads = workers.count * _THREADS_PER_WORKER + _SPARE_THREADS
        results = in_order(
            lambda item: work(item, workers), items, threads=threads, ahead=_QUEUED_PER_THREAD
        )
        with closing(results):
            for done, result in enumerate(results, 1):
                progress(stage, done, len(items))
                yield result


def _quicker_than_a_worker(records: Sequence[ImageRecord]) -> bool:
    """One ordinary image is scored in less time than a worker takes to start."""
    return len(records) == 1 and sum(1 for _ in records[0].regions()) <= REGIONS_PER_JOB
