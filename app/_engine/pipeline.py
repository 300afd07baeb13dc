"""Streaming records through the cache and the workers."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from annograde.checks import Measured
from annograde.core import ImageRecord, Progress, no_progress

from .cache import Cache
from .measuring import REGIONS_PER_JOB, measure_image
from .settings import ScoreSettings
from .workers import open_workers

# Each thread carries one image from download to result, and mostly waits. Their number bounds
# how many image files are in memory.
_THREADS_PER_WORKER = 2
_SPARE_THREADS = 2
_QUEUED_PER_THREAD = 16


def measure_images(
    records: Sequence[ImageRecord], settings: ScoreSettings, progress: Progress = no_progress
) -> Iterator[Measured]:
    """Measure records, in order. Scores are saved as they come, so a run resumes."""
    progress("Scoring", 0, len(records))
    if settings.workers is None and _quicker_than_a_worker(records):
        settings = replace(settings, workers=0)
    with closing(Cache()) as cache, open_workers(settings) as workers:
        thread_count = workers.count * _THREADS_PER_WORKER + _SPARE_THREADS
        threads = ThreadPoolExecutor(thread_count, thread_name_prefix="annograde")
        waiting = iter(records)
        under_way: deque[Future[Measured]] = deque()
        try:
            for done in range(1, len(records) + 1):
                while len(under_way) < thread_count * _QUEUED_PER_THREAD and (
                    record := next(waiting, None)
                ):
                    under_way.append(
                        threads.submit(measure_image, record, settings, cache, workers)
                    )
                measured = under_way.popleft().result()
                progress("Scoring", done, len(records))
                yield measured
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


def _quicker_than_a_worker(records: Sequence[ImageRecord]) -> bool:
    """One ordinary image is scored in less time than a worker takes to start."""
    return len(records) == 1 and sum(1 for _ in records[0].regions()) <= REGIONS_PER_JOB
