"""From results to the figures that a push stores on a task.

Sortable figures are flat keys of `data`. A missing figure has no key, since SQLite sorts null as
0 and PostgreSQL fails on text. Each region's scores lie under one key of `meta`.
"""

from collections.abc import Collection, Sequence
from statistics import fmean

from annograde.core import FIELD_PREFIX, ImageResult, RegionResult

from ._flags import flags_of, headline
from ._format import FLAGGED, PRIORITY, WORST
from ._geometry import Json

_DECIMALS = 3


def task_fields(images: Sequence[ImageResult], names: Collection[str]) -> Json:
    """The `data` keys of a task that shows these images."""
    fields: Json = {}
    for name in names:
        having = [image for image in images if name in image.fields]
        values = [image.fields[name] for image in having]
        if not values:
            continue
        if name == "flagged":
            value: float = int(sum(values))
        elif name == "quality_min":
            value = min(values)
        elif name == "quality_mean":
            value = fmean(values, [max(len(_counted(image)), 1) for image in having])
        else:
            value = fmean(values)
        fields[FIELD_PREFIX + name] = round(value, _DECIMALS)
    return fields | (_for_review(images) if "flagged" in names else {})


def _for_review(images: Sequence[ImageResult]) -> Json:
    """An image that cannot be read needs a person too, and counts as one flag."""
    flags = flags_of(images)
    unreadable = sum(not (flag.result or flag.finding) for flag in flags)
    count = int(sum(image.fields.get("flagged", 0) for image in images)) + unreadable
    if flags:
        priority = round(flags[0].priority, 2 * _DECIMALS)
        return {FLAGGED: max(count, 1), PRIORITY: priority, WORST: headline(flags)}
    return {FLAGGED: count} if any(image.record.accepted for image in images) else {}


def region_fields(images: Sequence[ImageResult], names: Collection[str]) -> list[Json]:
    """An entry for each region: the ids that find it, and those of its fields that have a value."""
    return [
        {"annotation": result.annotation.origin, "region": result.region.id}
        | {
            FIELD_PREFIX + name: value if isinstance(value, str) else round(value, _DECIMALS)
            for name in names
            if (value := _value(result, name)) is not None
        }
        for image in images
        for result in image.regions
    ]


def _value(result: RegionResult, name: str) -> float | str | None:
    return {"grade": result.grade, "reason": result.reason}.get(name, result.scores.get(name))


def _counted(image: ImageResult) -> list[RegionResult]:
    return [result for result in image.regions if result.best and result.worth is not None]
