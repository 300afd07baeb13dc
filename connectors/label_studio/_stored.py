"""Working out what a task should hold of ours, from what it holds and what was measured."""

from collections.abc import Sequence
from dataclasses import dataclass

from annograde.core import FIELD_PREFIX, IMAGE_FIELDS, ImageResult, Push

from ._fields import (
    DETAILS,
    FORMAT_VERSION,
    WORST,
    digest,
    region_fields,
    task_fields,
)
from ._geometry import Json
from ._tasks import Snapshot

_OUR_KEYS = frozenset({WORST, *(FIELD_PREFIX + name for name in IMAGE_FIELDS)})


def details_of(task: Json) -> Json:
    """What an earlier push left in the task's `meta`."""
    details = task["meta"].get(DETAILS) if isinstance(task["meta"], dict) else None
    return details if isinstance(details, dict) else {}


def fingerprint(snapshot: Snapshot) -> str:
    """Changes with the task's images or its work, and with nothing that we write."""
    return digest([snapshot.images, sorted(snapshot.work)])


def without_ours(task: Json) -> Json:
    """The change that removes what we wrote. The user's own keys stay, even if they start alike."""
    return _change(task, {}, {})


@dataclass(frozen=True, slots=True)
class Outcome:
    """One task's part of a push. `scored` is the task as it was when it was pulled."""

    scored: Snapshot
    images: Sequence[ImageResult]
    push: Push
    settings: str

    @property
    def urgency(self) -> tuple[bool, float, float]:
        """Sorts the worst first."""
        return (
            not any(image.fields.get("flagged") for image in self.images),
            min(image.fields.get("quality_min", 1.0) for image in self.images),
            min(image.fields.get("agreement", 1.0) for image in self.images),
        )

    def change(self, task: Json, now: Snapshot) -> Json:
        """The change that stores this outcome on a task, whose present state is `now`."""
        old = details_of(task)
        if now != self.scored and old.get("fingerprint") == fingerprint(now):
            return {}  # Another run has stored newer results.
        if now.images != self.scored.images or not self.scored.work <= now.work:
            return without_ours(task)  # What we measured is gone.
        if old.get("fingerprint") != fingerprint(self.scored):
            return self._over(task, {}, {})
        if any(image.failure for image in self.images) and "settings" in old:
            return {}  # An image that cannot be had today does not undo its scores.
        return self._over(task, {k: v for k, v in task["data"].items() if k in _OUR_KEYS}, old)

    def _over(self, task: Json, old_fields: Json, old: Json) -> Json:
        """Lay what this push speaks for over what earlier ones found for the same work."""
        image_names, region_names = self.push.image_fields, self.push.region_fields
        worst = ["worst"] if "flagged" in image_names else []
        fields = _other_than(old_fields, [*image_names, *worst])
        fields |= task_fields(self.images, image_names)
        details = {**old, "version": FORMAT_VERSION, "fingerprint": fingerprint(self.scored)}
        if region_names:
            regions = region_fields(self.images, region_names)
            if len(earlier := old.get("regions", [])) == len(regions):
                pairs = zip(earlier, regions, strict=True)
                regions = [_other_than(before, region_names) | after for before, after in pairs]
            details["regions"] = regions
            if not any(image.failure for image in self.images):
                details["settings"] = self.settings
        return _change(task, fields, details if fields or details.get("regions") else {})


def _other_than(fields: Json, names: Sequence[str]) -> Json:
    replaced = {FIELD_PREFIX + name for name in names}
    return {key: value for key, value in fields.items() if key not in replaced}


def _change(task: Json, fields: Json, details: Json) -> Json:
    change = {}
    data = {key: value for key, value in task["data"].items() if key not in _OUR_KEYS} | fields
    if data != task["data"]:
        change["data"] = data
    meta = {} if task["meta"] is None else task["meta"]
    # A `meta` that is not an object has no room for our key.
    if isinstance(meta, dict) and details != details_of(task):
        theirs = {key: value for key, value in meta.items() if key != DETAILS}
        change["meta"] = theirs | ({DETAILS: details} if details else {})
    return change
