"""Finding the tasks that have changed on the server."""

import time
from collections import deque

from annograde.connectors.label_studio import LabelStudioProject

# A task is stamped before its transaction commits, so it can appear later than newer stamps.
_SECONDS_TO_COMMIT = 30.0


class Changes:
    """Compares each task's time of last change with the one last seen. Only the server's own
    stamps are compared with each other, so our clock need not agree with its clock.
    """

    def __init__(self, project: LabelStudioProject) -> None:
        self._tasks = project.tasks
        self._recent: dict[int, str] = {}
        self._last_id = 0
        self._newest: deque[tuple[float, str]] = deque()

    def everything(self) -> list[int]:
        """Every task."""
        stamps = self._tasks.stamps()
        if not self._newest:
            self._note(stamps)
        return list(stamps)

    def since_last_look(self) -> list[int]:
        """The tasks that have changed, our own writes included. `everything` must come first."""
        while len(self._newest) > 1 and self._newest[1][0] < time.monotonic() - _SECONDS_TO_COMMIT:
            self._newest.popleft()
        stamps = self._tasks.changed(self._newest[0][1], self._last_id)
        changed = [task for task, stamp in stamps.items() if self._recent.get(task) != stamp]
        self._note(stamps)
        return changed

    def _note(self, stamps: dict[int, str]) -> None:
        self._recent = stamps
        self._last_id = max([self._last_id, *stamps])
        so_far = self._newest[-1][1] if self._newest else "1970-01-01T00:00:00.000000Z"
        self._newest.append((time.monotonic(), max([so_far, *stamps.values()])))
