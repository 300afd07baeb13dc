"""What a push stores on a task. `docs/label-studio.md` describes the format.

Sortable figures are flat keys of `data`. A missing figure has no key, since SQLite sorts null as
0 and PostgreSQL fails on text. Each region's scores lie under one key of `meta`.
"""

import hashlib
from collections.abc import Collection, Sequence
from itertools import chain
from statistics import fmean
from typing import Any

import orjson

from annograde.core import FIELD_PREFIX, Bounds, ImageResult, RegionResult, Size, one_line

from ._geometry import Json

FORMAT_VERSION = 1
DETAILS = f"{FIELD_PREFIX}results"
WORST = f"{FIELD_PREFIX}worst"

_DECIMALS = 3


def digest(value: Any) -> str:
    """A short fingerprint of anything that JSON can hold."""
    try:
        text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except TypeError:  # It takes no huge integers, half characters or deep nesting.
        text = ascii(value).encode()
    return hashlib.blake2b(text, digest_size=8).hexdigest()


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
    if "flagged" in names and (worst := _worst(images)):
        fields[WORST] = worst
    return fields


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


def _worst(images: Sequence[ImageResult]) -> str | None:
    """A line that tells the reviewer which flagged region is worst, and why."""
    flagged = [(i, r) for i, image in enumerate(images) for r in image.regions if r.needs_review]
    if not flagged:
        others = (f"{f.kind}: {f.detail}" for i in images for f in i.findings if f.flagged)
        return next(map(one_line, chain(others, (i.failure for i in images if i.failure))), None)
    index, worst = min(flagged, key=lambda pair: pair[1].quality or 0.0)
    region, record = worst.region, images[index].record
    words = [f"{worst.reason or worst.grade}: {region.label or region.shape.kind}"]
    if record.size and not record.relative and worst.quality is not None:
        words.append(f"at {_place(region.shape.bounds, record.size)}")
    if len(images) > 1:
        words.append(f"in {record.name}")
    more = f"; {len(flagged) - 1} more flagged" if len(flagged) > 1 else ""
    return one_line(f"{' '.join(words)} ({region.id}) by {worst.annotation.annotator}{more}")


def _place(bounds: Bounds, size: Size) -> str:
    """The ninth of the image in which a region's centre lies."""
    left, top, right, bottom = bounds.clipped(size)
    across = ("left", "", "right")[min(int(1.5 * (left + right) / size[0]), 2)]
    down = ("top", "", "bottom")[min(int(1.5 * (top + bottom) / size[1]), 2)]
    return f"{down} {across}".strip() or "centre"
