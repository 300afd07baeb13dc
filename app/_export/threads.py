"""Work that mostly waits for a disk or a server."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from annograde.core import Progress

_THREADS = 4
_BATCH = 16


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], stage: str, progress: Progress
) -> list[Result]:
    """Each item's result, in order. After a failure, no thread is still at work."""
    batches = [items[start : start + _BATCH] for start in range(0, len(items), _BATCH)]
    results: list[Result] = []
    threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="annograde")
    try:
        for finished in threads.map(lambda batch: [work(item) for item in batch], batches):
            results += finished
            progress(stage, len(results), len(items))
    finally:
        threads.shutdown(cancel_futures=True)
    return results
