"""Keeping one project scored.

There is no queue to lose. Each task holds a fingerprint of the work that its scores are for, so
the server itself says what is left to do. A webhook only makes us look sooner.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from annograde._engine.run import problems_of, run, to_push
from annograde._engine.settings import ScoreSettings
from annograde.connectors.label_studio import LabelStudioProject
from annograde.core import AnnogradeError, ImageResult, ServerError, counted, one_line

from .changes import Changes
from .hook import Filter
from .learner import REST_FACTOR, Learner

POLL_SECONDS = 1.0
POLL_SECONDS_WITH_WEBHOOK = 15.0
SWEEP_SECONDS = 300.0
SETTINGS_SECONDS = 10.0
LONGEST_PAUSE_SECONDS = 30.0

_CHECKED_AT_ONCE = 200
_SCORED_AT_ONCE = 16

log = logging.getLogger("annograde.service")
Ids = dict[int, None]
"""Task ids in the order of their arrival."""


class Follower:
    """Runs in a thread of its own. Fresh changes go before the backlog.

    The backlog waits for the `learner`, which measures it on the way.
    """

    def __init__(
        self, opened: Callable[[], LabelStudioProject], settings: ScoreSettings, low: Filter | None
    ) -> None:
        self.project = project = opened()
        self.secret: str | None = None
        self._settings = settings
        self._low = low
        self._changes = Changes(project)
        self._nudged = threading.Event()
        self._stopping = threading.Event()
        self.learner = Learner(
            opened(), settings, self._stopping, on_lesson=self.nudge, on_error=self._not_learned
        )
        self._fresh: Ids = {}
        self._unchecked: Ids = {}
        self._backlog: Ids = {}
        self._look_at = self._sweep_at = self._refresh_at = 0.0
        self._sweep_started: float | None = None
        self._caught_up = False
        self._written = 0
        self._error: str | None = None

    def nudge(self) -> None:
        """Have the thread look for changes now. Any number of nudges make one look."""
        self._nudged.set()

    def stop(self) -> None:
        """Have the thread end after the tasks in hand."""
        self._stopping.set()
        self.learner.note_change()
        self._nudged.set()

    def health(self) -> dict[str, Any]:
        return {
            "project": self.project.address.project,
            "mode": "webhook" if self.secret else "polling",
            "caught_up": self._caught_up,
            "waiting": len(self._fresh) + len(self._unchecked) + len(self._backlog),
            "written": self._written,
            "error": self._error,
        }

    def say(self, level: int, line: object) -> None:
        log.log(level, "project %d: %s", self.project.address.project, one_line(line))

    def run(self) -> None:
        pause = 0.0
        while not self._stopping.is_set():
            try:
                self._step()
            except Exception as error:
                self._report(error)
                pause = min(2 * pause or POLL_SECONDS, LONGEST_PAUSE_SECONDS)
                self._stopping.wait(pause)
                if isinstance(error, ServerError):
                    # Images that could not be had meanwhile deserve another try.
                    self._sweep_at = 0.0
                continue
            if self._error:
                self.say(logging.INFO, "working again")
            self._error, pause = None, 0.0
            if not (self._ready() or self._unchecked):
                self._nudged.wait(self._look_at - time.monotonic())

    def _report(self, error: Exception) -> None:
        expected = isinstance(error, AnnogradeError)
        cause = str(error) if expected else f"unexpected {type(error).__name__}"
        if cause != self._error:
            self.say(logging.ERROR, f"{cause}; trying again")
            if not expected:
                log.exception("the unexpected error in full:")
        self._error = cause

    def _not_learned(self, error: Exception) -> None:
        cause = error if isinstance(error, AnnogradeError) else f"unexpected {type(error).__name__}"
        self.say(logging.WARNING, f"could not learn from the whole project: {cause}")

    def _ready(self) -> Ids:
        """The tasks to score next."""
        return self._fresh or (self._backlog if self.learner.has_tried else {})

    def _step(self) -> None:
        has_learned = self.learner.has_tried
        while not self.learner.regraded.empty():
            self._backlog[self.learner.regraded.get()] = None
        if self._sweep_started is None and time.monotonic() >= self._sweep_at:
            started = time.monotonic()
            self._unchecked = dict.fromkeys(self._changes.everything())
            self._sweep_started = started
        if self._nudged.is_set() or time.monotonic() >= self._look_at:
            self._look()
        if ready := self._ready():
            # One at a time after an error, to find out whether a single task is to blame.
            _take(ready, 1 if self._error else _SCORED_AT_ONCE, self._score)
        elif self._unchecked:
            _take(self._unchecked, _CHECKED_AT_ONCE, self._check)
        if (
            has_learned
            and self._sweep_started is not None
            and not (self._unchecked or self._backlog)
        ):
            self._end_sweep(time.monotonic() - self._sweep_started)

    def _look(self) -> None:
        self._nudged.clear()
        self._look_at = 0.0
        started = time.monotonic()
        changed = self._changes.since_last_look()
        took = time.monotonic() - started
        # Until checked they count as backlog, so that an error now cannot lose them.
        self._unchecked |= dict.fromkeys(changed)
        if 0 < len(changed) <= _CHECKED_AT_ONCE:
            self._fresh |= self._outdated(changed)
            _drop(self._unchecked, changed)
        interval = POLL_SECONDS_WITH_WEBHOOK if self.secret else POLL_SECONDS
        self._look_at = started + max(interval, min(REST_FACTOR * took, LONGEST_PAUSE_SECONDS))

    def _check(self, ids: Sequence[int]) -> None:
        self._backlog |= self._outdated(ids)

    def _outdated(self, ids: Sequence[int]) -> Ids:
        if time.monotonic() >= self._refresh_at:
            self.project.refresh()
            self._refresh_at = time.monotonic() + SETTINGS_SECONDS
        return dict.fromkeys(self.project.outdated(ids, to_push((), self._settings).region_fields))

    def _score(self, ids: Sequence[int]) -> None:
        dataset = self.project.pull_tasks(ids)
        images = run(dataset, self._settings, lessons=self.learner.lessons).images
        # The hook goes first: a run that is killed between the two repeats it, and loses nothing.
        self._notify(images)
        report = self.project.push(to_push(images, self._settings))
        _drop(self._backlog, ids)
        for problem in (*dataset.problems, *problems_of(images), *report.problems):
            self.say(logging.WARNING, problem)
        if report.written:
            self._written += report.written
            self.learner.note_change()
            flagged = sum(bool(image.fields.get("flagged")) for image in images)
            self.say(logging.INFO, f"scored {counted(report.written, 'task')}, {flagged} flagged")

    def _notify(self, images: Sequence[ImageResult]) -> None:
        if self._low is None:
            return
        for event in self._low.events(self.project.address.project, images):
            try:
                self._low.notify(event)
            except Exception as error:
                self.say(logging.WARNING, f"the hook failed for task {event['task']}: {error!r}")

    def _end_sweep(self, took: float) -> None:
        # The first sweep's length is that of the backlog, and says nothing about later ones.
        rest = max(SWEEP_SECONDS, REST_FACTOR * took if self._caught_up else 0)
        self._sweep_started, self._sweep_at = None, time.monotonic() + rest
        if not self._caught_up:
            self.say(logging.INFO, "caught up")
        self._caught_up = True


def _take(ids: Ids, most: int, handle: Callable[[Sequence[int]], None]) -> None:
    """Handle the first few. If that fails they go to the back, and do not block the others.

    A task that fails by itself, and not for want of the server, is left to the next sweep.
    """
    batch = list(islice(ids, most))
    try:
        handle(batch)
    except Exception as error:
        _drop(ids, batch)
        if len(batch) > 1 or isinstance(error, ServerError):
            ids |= dict.fromkeys(batch)
        raise
    _drop(ids, batch)


def _drop(ids: Ids, done: Sequence[int]) -> None:
    for task in done:
        ids.pop(task, None)
