"""Working out what a task should hold of ours, from what it holds and what was measured."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from annograde.core import FIELD_PREFIX, ImageResult, Push

from ._fields import region_fields, task_fields
from ._flags import Flag, flags_of
from ._format import DETAILS, FORMAT_VERSION, OUR_KEYS, PRIORITY, WORST, details_of, digest
from ._geometry import Json
from ._prediction import shows
from ._tasks import Snapshot

PREDICTION = "prediction"
"""The key of a change that holds our prediction's results. With none, the prediction goes."""

_SAME_PRIORITY = 0.05
_OF_REVIEW = ("accept_choice", "accepted")


def fingerprint(snapshot: Snapshot) -> str:
    """Changes with the task's images or its work, and with nothing that we write."""
    return digest([snapshot.images, sorted(snapshot.work)])


def accepted(snapshot: Snapshot) -> Json:
    """What each verdict covers, as it is stored."""
    return {key: sorted(marks) for key, marks in snapshot.accepted}


def without_ours(task: Json) -> Json:
    """The change that removes what we wrote. The user's own keys stay, even if they start alike."""
    return _change(task, {}, {}, [])


@dataclass(frozen=True)
class Outcome:
    """One task's part of a push. `scored` is the task as it was when it was pulled.

    `mark` gives the results of the prediction that shows flags on the task. `untold` says whether
    the service's hook has yet to hear of it, where that is known.
    """

    scored: Snapshot
    images: Sequence[ImageResult]
    push: Push
    settings: str
    accept_choice: str | None
    mark: Callable[[Json, Sequence[Flag]], list[Json]]
    untold: bool | None = None

    @cached_property
    def fields(self) -> Json:
        return task_fields(self.images, self.push.image_fields)

    @property
    def urgency(self) -> tuple[float, float, float]:
        """Sorts the worst first."""
        return (
            -self.fields.get(PRIORITY, 0.0),
            min(image.fields.get("quality_min", 1.0) for image in self.images),
            min(image.fields.get("agreement", 1.0) for image in self.images),
        )

    def change(self, task: Json, now: Snapshot) -> Json:
        """The change that stores this outcome on a task, whose present state is `now`."""
        old = details_of(task)
        if now != self.scored and old.get("fingerprint") == fingerprint(now):
            return {}  # Another run has stored newer results.
        if now.images != self.scored.images or not self.scored.work <= now.work:
            return self._withdrawn(task, now)  # What we measured is gone.
        if old.get("fingerprint") != fingerprint(self.scored):
            return self._over(task, {}, {})
        if any(image.failure for image in self.images) and "settings" in old:
            return {}  # An image that cannot be had today does not undo its scores.
        return self._over(task, {k: v for k, v in task["data"].items() if k in OUR_KEYS}, old)

    def _withdrawn(self, task: Json, now: Snapshot) -> Json:
        """The scores go. What a verdict covers cannot be measured again, and stays."""
        kept = {k: v for k, v in details_of(task).items() if k in ("version", *_OF_REVIEW)}
        return _change(task, {}, kept if now.accepted and "accepted" in kept else {}, [])

    def _over(self, task: Json, old_fields: Json, old: Json) -> Json:
        """Lay what this push speaks for over what earlier ones found for the same work."""
        names = self.push.image_fields
        if "flagged" in names:
            names += ("worst", "priority")
        fields = _other_than(old_fields, names) | self.fields
        if WORST in fields and _only_drifted(old_fields, fields):
            fields[PRIORITY] = old_fields[PRIORITY]
        marks: list[Json] | None = None if old else []
        if "flagged" in names:
            marks = self.mark(task, flags_of(self.images))
        untold = details_of(task).get("untold") if self.untold is None else self.untold
        details = self._details(old, untold=bool(untold))
        worth_keeping = fields or details.get("regions") or self.scored.accepted
        return _change(task, fields, details if worth_keeping else {}, marks)

    def _details(self, old: Json, *, untold: bool) -> Json:
        details = {**old, "version": FORMAT_VERSION, "fingerprint": fingerprint(self.scored)}
        if names := self.push.region_fields:
            regions = region_fields(self.images, names)
            if len(earlier := old.get("regions", [])) == len(regions):
                pairs = zip(earlier, regions, strict=True)
                regions = [_other_than(before, names) | after for before, after in pairs]
            details["regions"] = regions
            if not any(image.failure for image in self.images):
                details["settings"] = self.settings
        optional = {
            "accept_choice": self.accept_choice,
            "accepted": accepted(self.scored),
            "untold": untold,
        }
        return {k: v for k, v in (details | optional).items() if v or k not in optional}


def _only_drifted(old: Json, new: Json) -> bool:
    """Confidences drift as a project grows, and that alone is not worth a write."""
    before, after = old.get(PRIORITY), new.get(PRIORITY)
    if not (isinstance(before, int | float) and after and old.get(WORST) == new[WORST]):
        return False
    return bool(abs(after - before) < _SAME_PRIORITY)


def _other_than(fields: Json, names: Sequence[str]) -> Json:
    replaced = {FIELD_PREFIX + name for name in names}
    return {key: value for key, value in fields.items() if key not in replaced}


def _change(task: Json, fields: Json, details: Json, marks: list[Json] | None) -> Json:
    """Without `marks`, our prediction stays as it is."""
    change: Json = {}
    data = {key: value for key, value in task["data"].items() if key not in OUR_KEYS} | fields
    if data != task["data"]:
        change["data"] = data
    meta = {} if task["meta"] is None else task["meta"]
    # A `meta` that is not an object has no room for our key.
    if isinstance(meta, dict) and details != details_of(task):
        theirs = {key: value for key, value in meta.items() if key != DETAILS}
        change["meta"] = theirs | ({DETAILS: details} if details else {})
    if marks is not None and not shows(task, marks):
        change[PREDICTION] = marks
    return change
