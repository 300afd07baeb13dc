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
    usable = [
        (verdict, [member.quality or 0.0 for _, member in judged(verdict)])
        for verdict in verdicts
        if verdict.drawn and not verdict.left_out
    ]
    rows = []
    for least in thresholds:
        passing = [
            (v, len(v.objects) - len(v.faults) - sum(quality < least for quality in qualities))
            for v, qualities in usable
        ]
        kept = [count for v, count in passing if v.whole or count == len(v.objects)]
        rows.append(Kept(least, len(kept), sum(kept), sum(count for _, count in passing), objects))
    return rows
