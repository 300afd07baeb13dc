"""Learning from a whole project, beside the thread that scores its new work."""

import queue
import threading
import time
from collections.abc import Callable

from annograde._engine.run import run, to_push
from annograde._engine.settings import ScoreSettings
from annograde.checks import Lessons
from annograde.connectors.label_studio import LabelStudioProject, task_id
from annograde.core import ImageResult

LEAST_REST_SECONDS = 10.0
REST_FACTOR = 10
"""Recurring work is spaced out further wherever it would take over a tenth of the time."""

Results = dict[int, list[ImageResult]]
"""The results of each task's images, by its id, worst first."""


class _StoppedError(Exception):
    """Ends a run from within."""


class Learner:
    """Runs the whole project as `score` or `audit` would, at the start and once it has changed.

    It writes nothing. It keeps the `lessons` by which new work is judged, and each run puts in
    `unstored` the results that differ from the tasks' own. `has_tried` is set by its first attempt.
    """

    def __init__(
        self,
        project: LabelStudioProject,
        settings: ScoreSettings,
        stopping: threading.Event,
        *,
        on_lesson: Callable[[], None],
        on_error: Callable[[Exception], None],
    ) -> None:
        self.lessons: Lessons | None = None
        self.unstored: queue.SimpleQueue[Results] = queue.SimpleQueue()
        self.has_tried = False
        self._project, self._settings, self._stopping = project, settings, stopping
        self._on_lesson, self._on_error = on_lesson, on_error
        self._due = threading.Event()
        self._due.set()

    def note_change(self) -> None:
        """Learn again, after a rest. Any number of changes make one run."""
        self._due.set()

    def run(self) -> None:
        while self._due.wait() and not self._stopping.is_set():
            self._due.clear()
            started = time.monotonic()
            try:
                self._learn()
            except _StoppedError:
                return
            except Exception as error:
                self._on_error(error)
                self._due.set()
            # The first run scores the backlog, and says nothing of how long later ones take.
            took = time.monotonic() - started if self.has_tried else 0.0
            self.has_tried = True
            self._on_lesson()
            self._stopping.wait(max(LEAST_REST_SECONDS, REST_FACTOR * took))

    def _learn(self) -> None:
        self._project.refresh()
        done = run(self._project.pull(self._go_on), self._settings, self._go_on)
        self.lessons = done.lessons
        differing = self._project.differing(to_push(done.images, self._settings), self._go_on)
        results: Results = {task: [] for task in differing}
        for image in done.images:
            results.get(task_id(image.record), []).append(image)
        self.unstored.put(results)

    def _go_on(self, stage: str, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise _StoppedError
