"""Changing tasks while people annotate them.

The server's PATCH replaces a task's `data` and `meta` whole, and saves the entire row as it was
a moment before. So it can wipe out the counters of an annotation that is submitted meanwhile,
and the update of an annotation can wipe out our write. Each task is therefore read just before
its write, and written until a later reading shows nothing amiss.
"""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from annograde.core import Problem

from ._geometry import Json
from ._listing import Listing
from ._server import AWAY, RefusalError
from ._tasks import author_of

_MOST_WRITES = 6

Change = Callable[[Json], Json]
"""Given a task as it is now, the `data` and `meta` that it should have, if they differ."""


def counter_repairs(task: Json, skips_finish: bool) -> Json:
    """The task's counters that disagree with its lists, set right by the server's own rule."""
    skips = sum(bool(work["was_cancelled"]) for work in task["annotations"])
    counts = {
        "total_annotations": len(task["annotations"]) - skips,
        "cancelled_annotations": skips,
        "total_predictions": len(task["predictions"]),
    }
    if all(task[name] == count for name, count in counts.items()):
        return {}
    finishers = {
        author_of(work)
        for work in task["annotations"]
        if skips_finish or not (work["was_cancelled"] or work["result"] is None)
    }
    return {**counts, "is_labeled": len(finishers) >= task["overlap"]}


@dataclass(frozen=True, slots=True)
class Patcher:
    """Writes one task at a time: parallel writes gain little, and upset the project's totals."""

    listing: Listing
    change: Change
    skips_finish: bool

    def write(
        self, ids: Sequence[int], advance: Callable[[int], None]
    ) -> tuple[int, tuple[Problem, ...]]:
        """Bring these tasks to their wanted state, in order. Returns how many were changed."""
        writes: Counter[int] = Counter()
        failures: dict[int, str] = {}
        self._settle(ids, writes, failures, advance)
        # An update that began before one of our writes can end after our check of it.
        undone = [task["id"] for task in self.listing.these(list(writes)) if self._patch(task)]
        self._settle([i for i in undone if i not in failures], writes, failures, lambda done: None)
        problems = tuple(Problem(f"task {task_id}", cause) for task_id, cause in failures.items())
        return len(writes.keys() - failures.keys()), problems

    def _settle(
        self,
        ids: Sequence[int],
        writes: Counter[int],
        failures: dict[int, str],
        advance: Callable[[int], None],
    ) -> None:
        """One request both checks the task just written and reads the next."""
        waiting = deque(ids)
        while waiting:
            advance(len(ids) - len(waiting))
            pair = [waiting[i] for i in range(min(len(waiting), 2))]
            fresh = {task["id"]: task for task in self.listing.these(pair)}
            for task_id in pair:
                patch = self._patch(fresh[task_id]) if task_id in fresh else {}
                if patch and writes[task_id] >= _MOST_WRITES:
                    failures[task_id] = "something keeps undoing our write"
                elif patch and self._send(task_id, patch, failures):
                    writes[task_id] += 1
                    break
                waiting.popleft()
        advance(len(ids))

    def _patch(self, task: Json) -> Json:
        return self.change(task) | counter_repairs(task, self.skips_finish)

    def _send(self, task_id: int, patch: Json, failures: dict[int, str]) -> bool:
        try:
            # These parameters spare the server from working out a reply that we do not read.
            path = f"/api/tasks/{task_id}/"
            self.listing.server.call("PATCH", path, patch, include="id", review=True)
        except RefusalError as error:
            if error.status in (401, 403, *AWAY):
                raise
            if error.status != 404:
                failures[task_id] = str(error)
            return False
        return True
