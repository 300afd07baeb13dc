"""The `drawn` column: what a finding was about, so that we can tell later if it has changed.

It gives a region's kind of shape, its bounds and, but for a box, its area, all in the source's own
frame. Where images share a name, it starts by saying which is meant: `2 of 3: box 5 5 40 30`.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from annograde.core import Area, Finding, ImageRecord, Invalid, ItemError, Shape, area_of

_CELL = re.compile(r"(?:(\d{1,9}) of (\d{1,9}):?)?\s*(.*)", re.DOTALL)
# Saving an annotation again can round the regions that nobody touched.
_ROUNDING = 0.06
_ROUNDING_OF_AREAS = 1e-4


class Drawn(NamedTuple):
    """A cell. `which` image it is counts from 1 `among` those of its name; 0 says nothing."""

    which: int
    among: int
    shape: str

    @classmethod
    def read(cls, cell: str) -> Drawn:
        parts = _CELL.fullmatch(cell.lower())
        assert parts
        return cls(int(parts[1] or 0), int(parts[2] or 0), parts[3])

    def fits(self, shape: Shape) -> bool:
        """Whether this may be the shape. An empty cell fits any."""
        if not self.shape:
            return True
        (kind, *then), (kind_now, *now) = self.shape.split(), _described(shape).split()
        with suppress(ValueError):
            return kind == kind_now and all(
                math.isclose(float(a), float(b), rel_tol=_ROUNDING_OF_AREAS, abs_tol=_ROUNDING)
                for a, b in zip(then, now, strict=True)
            )
        return False


def namesakes(records: Sequence[ImageRecord]) -> dict[str, list[int]]:
    """The positions of the images of each name."""
    positions = defaultdict(list)
    for position, record in enumerate(records):
        positions[record.name].append(position)
    return dict(positions)


def drawn_cells(
    findings: Iterable[Finding], records: Sequence[ImageRecord]
) -> Iterator[str | None]:
    """A cell for each finding. `records` are as they were pulled."""
    by_name = namesakes(records)

    @cache
    def shapes(position: int) -> list[Shape]:
        return [region.shape for _, region in records[position].regions()]

    for finding in findings:
        parts = []
        if finding.image is not None:
            if len(alike := by_name[records[finding.image].name]) > 1:
                parts.append(f"{alike.index(finding.image) + 1} of {len(alike)}")
            if finding.region is not None:
                parts.append(_described(shapes(finding.image)[finding.region]))
        yield ": ".join(parts) or None


def _described(shape: Shape) -> str:
    numbers = []
    with suppress(ItemError):
        if not isinstance(shape, Invalid):
            bounds = shape.bounds
            numbers += [bounds.left, bounds.top, bounds.width, bounds.height]
        if isinstance(shape, Area) and shape.kind != "box":
            numbers.append(area_of(shape))
    return " ".join([shape.kind, *(f"{round(number, 2):.10g}" for number in numbers)])
