"""The places where jobs run: this process, local worker processes, or a Dask cluster."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from pickle import PicklingError
from typing import ClassVar, Protocol

import loky

from annograde.core import InputError, ItemError

from .settings import ScoreSettings

_IDLE_SECONDS = 600
# Each worker has a core to itself, so its libraries should start no threads.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
# glibc would hand each large image's memory back, and fault it in again for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(400 << 20)}


class Workers(Protocol):
    """Runs jobs for several calling threads at once."""

    count: int

    def run[Item, Result](
        self, work: Callable[[Item], Result], jobs: Sequence[Item]
    ) -> list[Result]:
        """Each job's result. Raises `ItemError` if their image cannot be scored."""


def local_count(workers: int | None) -> int:
    """How many of this machine's cores a run with this setting may use."""
    return int(loky.cpu_count()) if workers is None else max(workers, 1)


def dismiss_workers() -> None:
    """Let the local workers end once they are idle. The next job starts new ones."""
    with _Processes.choosing:
        _Processes.pools.clear()


@contextmanager
def open_workers(settings: ScoreSettings) -> Iterator[Workers]:
    if settings.scheduler:
        from .cluster import open_cluster

        with open_cluster(settings.scheduler) as cluster:
            yield cluster
    elif settings.workers == 0:
        yield _ThisProcess()
    else:
        yield _Processes(settings.workers)


class _ThisProcess:
    """One job at a time, since a user's scorer need not be thread-safe."""

    count = 1
    _turn = threading.Lock()

    def run[Item, Result](
        self, work: Callable[[Item], Result], jobs: Sequence[Item]
    ) -> list[Result]:
        with self._turn:
            return [work(job) for job in jobs]


class _Processes:
    """Workers that start on the first job and stay warm for the next run.

    loky starts them afresh without importing the caller's main module, so they are safe in
    notebooks, in scripts without a main guard, and inside servers.
    """

    pools: ClassVar[dict[int, Executor]] = {}
    choosing = threading.Lock()
    _alone = threading.Lock()

    def __init__(self, count: int | None) -> None:
        self.count: int = local_count(count)

    def run[Item, Result](
        self, work: Callable[[Item], Result], jobs: Sequence[Item]
    ) -> list[Result]:
        # loky's own reusable pool is one for each thread, and every image has its own thread.
        with self.choosing:
            if self.count not in self.pools:
                self.pools[self.count] = _new_pool(self.count)
            pool = self.pools[self.count]
        try:
            return list(pool.map(work, jobs))
        except PicklingError as error:
            raise InputError("a scorer cannot be sent to workers; use workers=0") from error
        except BrokenExecutor:
            with self.choosing:
                if self.pools.get(self.count) is pool:
                    del self.pools[self.count]
            return self._run_alone(work, jobs)

    def _run_alone[Item, Result](
        self, work: Callable[[Item], Result], jobs: Sequence[Item]
    ) -> list[Result]:
        """A crash fails every job under way. Running each again alone finds the one to blame."""
        with self._alone, _new_pool(1) as pool:
            try:
                return list(pool.map(work, jobs))
            except BrokenExecutor as error:
                raise ItemError("scoring this image crashed its worker") from error


def _new_pool(count: int) -> Executor:
    pool: Executor = loky.ProcessPoolExecutor(
        count,
        timeout=_IDLE_SECONDS,
        initializer=_prepare,
        initargs=(os.getpid(),),
        env=_ONE_THREAD | _KEEP_MEMORY,
    )
    return pool


def _prepare(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it, even when it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.filterwarnings("ignore", module="PIL")
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
