"""Keeping one project scored.

There is no queue to lose. Each task holds a fingerprint of the work that its scores are for, so
the server itself says what is left to do. A webhook only makes us look sooner.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

from annograde._engine.run import problems_of, run, to_push
from annograde._engine.settings import ScoreSettings
from annograde.connectors.label_studio import LabelStudioProject, Standing
from annograde.core import AnnogradeError, ImageResult, ServerError, counted, one_line

from .changes import Changes
from .hook import Filter
from .learner import REST_FACTOR, Learner, Results

POLL_SECONDS = 1.0
POLL_SECONDS_WITH_WEBHOOK = 15.0
SWEEP_SECONDS = 300.0
SETTINGS_SECONDS = 10.0
LONGEST_PAUSE_SECONDS = 30.0
RETELL_SECONDS = 10.0

_CHECKED_AT_ONCE = 200
_SCORED_AT_ONCE = 16

log = logging.getLogger("annograde.service")
Ids = dict[int, None]
"""Task ids in the order of their arrival."""


class _CleanedError(Exception):
    """Somebody has run `clean`, which we would undo."""


class Follower:
    """Runs in a thread of its own. Fresh changes go before the backlog.

    The backlog waits for the `learner`, whose results are stored first. Last come the tasks of
    which the hook is still to be told.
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
        self._untold: Ids = {}
        self._learned: Results = {}
        self._scored: set[int] = set()
        self._look_at = self._sweep_at = self._refresh_at = self._retell_at = 0.0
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
            "waiting": len({*self._fresh, *self._unchecked, *self._backlog, *self._learned}),
            "written": self._written,
            "untold": len(self._untold),
            "error": self._error,
        }

    def say(self, level: int, line: object) -> None:
        log.log(level, "project %d: %s", self.project.address.project, one_line(line))

    def run(self) -> None:
        pause = 0.0
        while not self._stopping.is_set():
            try:
                self._step()
            except _CleanedError:
                self._error = "the project was cleaned, and is not scored again until a restart"
                self.say(logging.WARNING, self._error)
                self.stop()
                return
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
            if not (self._fresh or self._learned or self._due_backlog() or self._unchecked):
                wake_at = min(self._look_at, self._retell_at) if self._untold else self._look_at
                self._nudged.wait(wake_at - time.monotonic())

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

    def _due_backlog(self) -> Ids:
        return self._backlog if self.learner.has_tried else {}

    def _step(self) -> None:
        has_learned = self.learner.has_tried
        while not self.learner.unstored.empty():
            self._learned = self.learner.unstored.get()
        if self._sweep_started is None and time.monotonic() >= self._sweep_at:
            started = time.monotonic()
            self._unchecked = dict.fromkeys(self._changes.everything())
            self._sweep_started = started
        if self._nudged.is_set() or time.monotonic() >= self._look_at:
            self._look()
        # One at a time after an error, to find out whether a single task is to blame.
        most = 1 if self._error else _SCORED_AT_ONCE
        if self._fresh:
            _take(self._fresh, most, self._score)
        elif self._learned:
            _take(self._learned, most, self._store_learned)
        elif has_learned and self._backlog:
            _take(self._backlog, most, self._score)
        elif self._unchecked:
            _take(self._unchecked, _CHECKED_AT_ONCE, self._check)
        elif self._untold and time.monotonic() >= self._retell_at:
            self._retell(next(iter(self._untold)))
        left = self._unchecked or self._backlog or self._learned
        if has_learned and self._sweep_started is not None and not left:
            self._end_sweep(time.monotonic() - self._sweep_started)

    def _look(self) -> None:
        self._nudged.clear()
        self._look_at = 0.0
        started = time.monotonic()
        changed = self._changes.since_last_look()
        took = time.monotonic() - started
        # Until checked they count as backlog, so that an error now cannot lose them.
        self._unchecked |= dict.fromkeys(changed)
        if changed:
            self.learner.note_change()
        if 0 < len(changed) <= _CHECKED_AT_ONCE:
            # Work with nothing to measure, such as one keyword, can still have a finding.
            standings = self._standings(changed).items()
            self._fresh |= {t: None for t, s in standings if not s.current or s.work > s.scored}
            _drop(self._unchecked, changed)
        interval = POLL_SECONDS_WITH_WEBHOOK if self.secret else POLL_SECONDS
        self._look_at = started + max(interval, min(REST_FACTOR * took, LONGEST_PAUSE_SECONDS))

    def _check(self, ids: Sequence[int]) -> None:
        standings = self._standings(ids)
        self._backlog |= {task: None for task, its in standings.items() if not its.current}

    def _standings(self, ids: Sequence[int]) -> dict[int, Standing]:
        """How these tasks stand on the server, which also says of which the hook is to be told."""
        if time.monotonic() >= self._refresh_at:
            self.project.refresh()
            self._refresh_at = time.monotonic() + SETTINGS_SECONDS
        standings = self.project.standing(ids, to_push((), self._settings).region_fields)
        bared = (t for t, its in standings.items() if its.work and not its.scored)
        if self._scored.intersection(bared) and not self.project.tabs.has_ours():
            raise _CleanedError
        self._scored.difference_update(ids)
        self._scored.update(task for task, its in standings.items() if its.scored)
        if self._low:
            self._untold |= {task: None for task, its in standings.items() if its.untold}
        return standings

    def _score(self, ids: Sequence[int]) -> None:
        dataset = self.project.pull_tasks(ids)
        for problem in dataset.problems:
            self.say(logging.WARNING, problem)
        self._store(ids, run(dataset, self._settings, lessons=self.learner.lessons).images)

    def _store_learned(self, ids: Sequence[int]) -> None:
        """Store those of the learner's results that nothing has overtaken."""
        self._standings(ids)
        images = [image for task in ids for image in self._learned[task]]
        if due := self.project.differing(to_push(images, self._settings)):
            self._store(due, [image for task in due for image in self._learned[task]])

    def _retell(self, task: int) -> None:
        """A task that fails again goes to the back, and does not block the others."""
        del self._untold[task]
        self._score([task])

    def _store(self, ids: Sequence[int], images: Sequence[ImageResult]) -> None:
        # The hook goes first: a run that is killed between the two repeats it, and loses nothing.
        untold = self._notify(self._low, images) if self._low else None
        report = self.project.push(to_push(images, self._settings), untold=untold)
        _drop(self._backlog, ids)
        _drop(self._untold, ids)
        self._scored.difference_update(ids)  # The push itself may have removed results.
        self._standings(ids)
        for problem in (*problems_of(images), *report.problems):
            self.say(logging.WARNING, problem)
        if report.written:
            self._written += report.written
            flagged = sum(bool(image.fields.get("flagged")) for image in images)
            self.say(logging.INFO, f"scored {counted(report.written, 'task')}, {flagged} flagged")

    def _notify(self, low: Filter, images: Sequence[ImageResult]) -> set[int]:
        """Call the hook, and return the tasks for which it failed."""
        untold = set()
        for event in low.events(self.project.address.project, images):
            try:
                low.notify(event)
            except Exception as error:
                task = event["task"]
                untold.add(task)
                self._retell_at = time.monotonic() + RETELL_SECONDS
                self.say(
                    logging.WARNING, f"the hook failed for task {task}, to be retried: {error!r}"
                )
        return untold

    def _end_sweep(self, took: float) -> None:
        # The first sweep's length is that of the backlog, and says nothing about later ones.
        rest = max(SWEEP_SECONDS, REST_FACTOR * took if self._caught_up else 0)
        self._sweep_started, self._sweep_at = None, time.monotonic() + rest
        if not self._caught_up:
            self.say(logging.INFO, "caught up")
        self._caught_up = True


def _take(ids: dict[int, Any], most: int, handle: Callable[[Sequence[int]], None]) -> None:
    """Handle the first few. If that fails they go to the back, and do not block the others.

    A task that fails by itself, and not for want of the server, is left to the next sweep.
    """
    batch = dict(islice(ids.items(), most))
    try:
        handle(list(batch))
    except Exception as error:
        _drop(ids, batch)
        if len(batch) > 1 or isinstance(error, ServerError):
            ids |= batch
        raise
    _drop(ids, batch)


def _drop(ids: dict[int, Any], done: Iterable[int]) -> None:
    for task in done:
        ids.pop(task, None)
