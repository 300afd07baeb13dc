"""What a COCO export would keep at several thresholds, from one pass over the images."""

from collections.abc import Sequence
from typing import NamedTuple

from annograde.connectors import EXPORT_FORMATS
from annograde.core import ImageResult

from .filters import Filters
from .selection import judged, select


class Kept(NamedTuple):
    """Under `--drop image`, the `images` and their `regions`; under `--drop region`, `alone`."""

    least: float
    images: int
    regions: int
    alone: int
    objects: int


def kept_by_threshold(images: Sequence[ImageResult], thresholds: Sequence[float]) -> list[Kept]:
    """The counts for each `--min-quality`. `objects` is how many there are in all."""
    verdicts = select(images, Filters(min_quality=0.0, drop="region"), EXPORT_FORMATS["coco"])
    objects = sum(len(verdict.objects) + len(verdict.unwritable) for verdict in verdicts)
    usable = [(v, [m.quality or 0.0 for _, m in judged(v)]) for v in verdicts if not v.left_out]
    rows = []
    for least in thresholds:
        counts = [
            (len(verdict.objects), len(verdict.faults) + sum(q < least for q in qualities))
            for verdict, qualities in usable
        ]
        whole = [count for count, rejected in counts if not rejected]
        alone = sum(count - rejected for count, rejected in counts)
        rows.append(Kept(least, len(whole), sum(whole), alone, objects))
    return rows
