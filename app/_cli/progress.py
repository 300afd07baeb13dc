"""How far a command has come, and the time that its stage has left, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic
from typing import TYPE_CHECKING

from .console import warn

if TYPE_CHECKING:
    from annograde.core import Progress

_LINE_SECONDS = 60


def progress_bar() -> AbstractContextManager[Progress]:
    """In a terminal, a bar for each stage. In a log, a line each minute of a long stage."""
    return _bars() if sys.stderr.isatty() else nullcontext(_Lines())


@contextmanager
def _bars() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    stages: dict[str, progress.Task] = {}
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bars:

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                bars.add_task(stage)
                stages[stage] = bars.tasks[-1]
            if done < stages[stage].completed:
                bars.reset(stages[stage].id)
            bars.update(stages[stage].id, completed=done, total=total or None)

        yield advance


@dataclass(slots=True)
class _Lines:
    """The pace is that since the last line, when `done` items of the `stage` were."""

    stage: str | None = None
    done: int = 0
    since: float = 0

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = monotonic()
        if stage == self.stage and done > self.done:
            if now - self.since < _LINE_SECONDS:
                return
            left = round((total - done) * (now - self.since) / (done - self.done))
            if left >= _LINE_SECONDS:
                warn(f"{stage}: {done:,} of {total:,}, {timedelta(seconds=left)} left")
        self.stage, self.done, self.since = stage, done, now
