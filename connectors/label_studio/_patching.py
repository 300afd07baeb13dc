"""Changing tasks while people annotate them.

The server's PATCH replaces a task's `data` and `meta` whole, and saves the entire row as it was
a moment before. So it can wipe out the counters of an annotation that is submitted meanwhile,
and the update of an annotation can wipe out our write. Each task is therefore read just before
its write, and written until a later reading shows nothing amiss.
"""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from annograde.core import Problem

from ._authors import MODEL_VERSION, author_of
from ._geometry import Json
from ._listing import Listing
from ._prediction import our_predictions
from ._server import AWAY, RefusalError
from ._stored import PREDICTION
from ._tabs import Tabs

_MOST_WRITES = 6
# The key of a file that was imported before the project had a configuration. The server shows it
# under the name of the first column, and would store that name if it were sent back.
_UNNAMED_KEY = "$undefined$"

Change = Callable[[Json], Json]
"""Given a task as it is now, the `data`, `meta` and prediction that it should have, if other."""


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
    _renamed: dict[int, str] = field(default_factory=dict)

    def write(
        self, ids: Sequence[int], advance: Callable[[int], None]
    ) -> tuple[int, tuple[Problem, ...]]:
        """Bring these tasks to their wanted state, in order. Returns how many were changed."""
        writes: Counter[int] = Counter()
        failures: dict[int, str] = {}
        if unnamed := self.listing.having(_UNNAMED_KEY, ids):
            shown_as: str = Tabs(self.listing.server, self.listing.project).columns()[0]["id"]
            self._renamed.update(dict.fromkeys(unnamed, shown_as))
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
                elif patch and self._send(fresh[task_id], patch, failures):
                    writes[task_id] += 1
                    break
                waiting.popleft()
        advance(len(ids))

    def _patch(self, task: Json) -> Json:
        return self.change(task) | counter_repairs(task, self.skips_finish)

    def _send(self, task: Json, patch: Json, failures: dict[int, str]) -> bool:
        """The prediction goes first: the stored fingerprint then vouches for both."""
        body = {key: value for key, value in patch.items() if key != PREDICTION}
        if PREDICTION in patch:
            predicted = self._tried(task, failures, lambda: self._predict(task, patch[PREDICTION]))
            if not (predicted or body):
                return False
            # Saving a prediction counts them anew, and names us as the last to edit the task.
            body.pop("total_predictions", None)
            body["updated_by"] = next((user["user_id"] for user in task["updated_by"]), None)
        if "data" in body and (shown_as := self._renamed.get(task["id"])):
            body["data"] = {
                _UNNAMED_KEY if k == shown_as else k: v for k, v in body["data"].items()
            }
        call, path = self.listing.server.call, f"/api/tasks/{task['id']}/"
        # These parameters spare the server from working out a reply that we do not read.
        sent = self._tried(
            task, failures, lambda: call("PATCH", path, body, include="id", review=True)
        )
        return sent and task["id"] not in failures

    def _predict(self, task: Json, results: list[Json]) -> None:
        """One at a time, since the bulk calls can change the project's own model version."""
        call = self.listing.server.call
        for earlier in our_predictions(task):
            call("DELETE", f"/api/predictions/{earlier['id']}/")
        if results:
            body = {"task": task["id"], "model_version": MODEL_VERSION, "result": results}
            call("POST", "/api/predictions/", body)

    def _tried(self, task: Json, failures: dict[int, str], request: Callable[[], object]) -> bool:
        try:
            request()
        except RefusalError as error:
            if error.status in (401, 403, *AWAY):
                raise
            if error.status != 404:
                failures[task["id"]] = str(error)
            return False
        return True
