"""Finding regions that repeat an earlier one, in time that follows their number."""

import heapq
import itertools
import math
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from annograde.core import Area, Bounds, Box, bounds_iou, iou

# The boxes of two objects can overlap far more than their outlines.
_LEAST_BOX_IOU = 0.9
_LEAST_OUTLINE_IOU = 0.8
_LEAST_BOUNDS_IOU = 0.75
# These bound the work in a heap of regions that are all alike, and yet all different.
_MOST_IN_A_CELL = 32
_MOST_COMPARED = 3

_Span = tuple[int, int]


def repeated_shapes(shapes: Sequence[Area]) -> list[int]:
    """For each shape, the position of an earlier one that it repeats, or else its own.

    Boxes are compared with boxes and outlines with outlines, since an object may have both.
    Shapes are filed by their size and place, and meet only those filed nearby.
    """
    bounds = [shape.bounds for shape in shapes]
    cells: defaultdict[tuple[bool, _Span, _Span], deque[int]]
    cells = defaultdict(lambda: deque(maxlen=_MOST_IN_A_CELL))
    found: list[int] = []
    for at, shape in enumerate(shapes):
        is_box = isinstance(shape, Box)
        near = _cells(bounds[at], slack=1 - _LEAST_BOUNDS_IOU)
        earlier = [other for x, y in near for other in cells.get((is_box, x, y), ())]
        likeness = [(bounds_iou(bounds[at], bounds[other]), other) for other in earlier]
        least = _LEAST_BOX_IOU if is_box else _LEAST_OUTLINE_IOU
        repeated = (
            other
            for alike, other in heapq.nlargest(_MOST_COMPARED, likeness)
            if alike > _LEAST_BOUNDS_IOU and iou(shape, shapes[other]) > least
        )
        found.append(next(repeated, at))
        if found[at] == at:
            cells[is_box, *next(_cells(bounds[at], slack=0))].append(at)
    return found


def _cells(bounds: Bounds, *, slack: float) -> Iterator[tuple[_Span, _Span]]:
    """The cells of all rectangles that differ from this one by up to `slack` of its sides."""
    across, down = (
        _spans(bounds.left, bounds.right, slack),
        _spans(bounds.top, bounds.bottom, slack),
    )
    return itertools.product(across, down)


def _spans(start: float, end: float, slack: float) -> set[_Span]:
    """Along one axis: the power of two above the length, and the centre in units of that."""
    length, centre = end - start, (start + end) / 2
    return {
        (power, math.floor(math.ldexp(place, -power)))
        for power in (math.frexp(length * (1 - slack))[1], math.frexp(length / (1 - slack))[1])
        for place in (centre - slack * length, centre + slack * length)
    }
