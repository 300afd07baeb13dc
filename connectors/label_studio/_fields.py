"""What a push stores on a task. `docs/label-studio.md` describes the format.

Sortable figures are flat keys of `data`. A missing figure has no key, since SQLite sorts null as
0 and PostgreSQL fails on text. Each region's scores lie under one key of `meta`.
"""

import hashlib
import json
from collections.abc import Collection, Sequence
from statistics import fmean
from typing import Any

from annograde.core import FIELD_PREFIX, ImageResult, RegionResult

from ._geometry import Json

FORMAT_VERSION = 1
DETAILS = f"{FIELD_PREFIX}results"
WORST = f"{FIELD_PREFIX}worst"
IMAGE_FIELDS = ("quality_min", "quality_mean", "flagged", "agreement", "invalid_share")

_DECIMALS = 3


def digest(value: Any) -> str:
    """A short fingerprint of anything that JSON can hold."""
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=8).hexdigest()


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
    return [result for result in image.regions if result.best and result.quality is not None]


def _worst(images: Sequence[ImageResult]) -> str | None:
    """A line that tells the reviewer which flagged region is worst, and why."""
    flagged = [r for image in images for r in image.regions if r.best and r.flagged]
    if not flagged:
        return next((image.failure for image in images if image.failure), None)
    worst = min(flagged, key=lambda result: result.quality or 0.0)
    region, work = worst.region, worst.annotation
    name = region.label or region.shape.kind
    more = f"; {len(flagged) - 1} more flagged" if len(flagged) > 1 else ""
    return f"{worst.reason or worst.grade}: {name} ({region.id}) by {work.annotator}{more}"
