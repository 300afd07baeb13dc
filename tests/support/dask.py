"""A real Dask cluster on loopback."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest

from .processes import free_port, listening, running, wait_for

DASK = Path(sys.executable).with_name("dask")


class Cluster(NamedTuple):
    address: str
    workers: list

    def killing_a_worker_at(self, *moment):
        """A `progress` function that kills the first worker at this stage and count."""
        return lambda stage, done, total: (stage, done) == moment and self.workers[0].kill()


@pytest.fixture
def cluster(tmp_path):
    """Two workers, neither of which is started again if it dies."""
    port, log = free_port(), tmp_path / "dask.log"
    address = f"tcp://127.0.0.1:{port}"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [DASK, "worker", address, *loopback, "--nthreads", "2", "--no-nanny"]
    with ExitStack() as stack:
        stack.enter_context(running([DASK, "scheduler", "--port", port, *loopback], log))
        wait_for(lambda: listening(port), what="the scheduler")
        workers = [stack.enter_context(running(worker, log, cwd=tmp_path)) for _ in range(2)]
        wait_for(lambda: log.read_text().count("Registered to") == 2, what="both workers")
        yield Cluster(address, workers)
