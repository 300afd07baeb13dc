"""Running jobs on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from annograde.core import ItemError, MissingExtraError, ServerError
from annograde.scorers import versions

try:
    import distributed
except ImportError as error:
    raise MissingExtraError("dask") from error

_CONNECT_SECONDS = 10
_WAIT_FOR_WORKER_SECONDS = 120


class _Cluster:
    """The scheduler gives a lost worker's jobs to the others."""

    def __init__(self, client: distributed.Client, address: str) -> None:
        self._client = client
        self._address = address
        self._wait_for_worker()
        self.count: int = sum(client.nthreads().values())

    def run[Item, Result](
        self, work: Callable[[Item], Result], jobs: Sequence[Item]
    ) -> list[Result]:
        try:
            futures = [
                self._client.submit(_run_checked, work, job, versions(), pure=False) for job in jobs
            ]
            return [self._result(future) for future in futures]
        except distributed.KilledWorker as error:
            raise ItemError("scoring this image crashed its worker") from error
        except ModuleNotFoundError as error:
            raise ServerError(f"{self._address}: a worker lacks {error.name}") from error
        except (CancelledError, OSError, distributed.client.ClosedClientError) as error:
            raise ServerError(f"{self._address}: the Dask scheduler was lost") from error

    def _result(self, future: distributed.Future) -> Any:
        while True:
            try:
                return future.result(timeout=_CONNECT_SECONDS)
            except TimeoutError:
                self._wait_for_worker()

    def _wait_for_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_WAIT_FOR_WORKER_SECONDS)
        except TimeoutError as error:
            raise ServerError(f"{self._address}: the Dask cluster has no workers") from error


@contextmanager
def open_cluster(address: str) -> Iterator[_Cluster]:
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ServerError(f"{address}: no Dask scheduler answers there") from error
    with client:
        yield _Cluster(client, address)


def _run_checked[Item, Result](
    work: Callable[[Item], Result], job: Item, ours: dict[str, int]
) -> Result:
    """A worker with another release would give other scores, and they would be cached as ours."""
    if versions() != ours:
        raise ServerError("a Dask worker has another version of annograde; install the same on all")
    return work(job)
