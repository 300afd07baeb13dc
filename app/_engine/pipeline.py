"""Streaming records through the cache and the workers."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from annograde.core import ImageRecord, ImageResult, Problem, Progress, no_progress

from .cache import ScoreCache
from .judging import judge
from .measuring import REGIONS_PER_JOB, Measured, measure_image
from .settings import ScoreSettings
from .workers import open_workers

# Each thread carries one image from download to result, and mostly waits. Their number bounds
# how many image files are in memory.
_THREADS_PER_WORKER = 2
_SPARE_THREADS = 2
_QUEUED_PER_THREAD = 16


def score_images(
    records: Sequence[ImageRecord], settings: ScoreSettings, progress: Progress = no_progress
) -> Iterator[ImageResult]:
    """Score records, yielding results in order. Scores are saved as they come, so a run resumes."""
    progress("Scoring", 0, len(records))
    if settings.workers is None and _quicker_than_a_worker(records):
        settings = replace(settings, workers=0)
    with closing(ScoreCache()) as cache, open_workers(settings) as workers:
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
                result = judge(under_way.popleft().result(), settings)
                progress("Scoring", done, len(records))
                yield result
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


def _quicker_than_a_worker(records: Sequence[ImageRecord]) -> bool:
    """One ordinary image is scored in less time than a worker takes to start."""
    return len(records) == 1 and sum(1 for _ in records[0].regions()) <= REGIONS_PER_JOB


def problems_of(images: Iterable[ImageResult]) -> Iterator[Problem]:
    """A line for each image and each region that could not be scored."""
    for image in images:
        if image.failure:
            yield Problem(image.record.name, image.failure)
        for result in image.regions:
            for error in result.errors:
                yield Problem(f"{image.record.name}, region {result.region.id}", error)
