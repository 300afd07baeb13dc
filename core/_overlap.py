"""Intersection over union between shapes: the one matching measure."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import shapely

from ._raster import rasterise
from ._shapes import Area, Bits, Bounds, Box
from ._window import Window

_SIDE = 512


def iou(first: Area, second: Area) -> float:
    """Intersection over union of two shapes, 0 to 1."""
    return overlaps([first], [second]).get((0, 0), 0.0)


def overlaps(
    shapes: Sequence[Area],
    others: Sequence[Area] | None = None,
    *,
    above: float = 0.0,
    owners: Sequence[int] | None = None,
) -> dict[tuple[int, int], float]:
    """The IoU of every pair that exceeds `above`, keyed by the pair's positions.

    Pairs are (shape, other), or (earlier shape, later shape) without `others`; `owners` then leaves
    out pairs with the same owner. Only shapes whose bounds meet are compared, so the cost follows
    the number of neighbours. Upright boxes are compared exactly;
    other shapes by pixel, in coarser cells when they exceed 512 pixels.
    """
    pool = [*shapes, *(others or ())]
    offset = 0 if others is None else len(shapes)
    if len(pool) < 2 or not shapes:
        return {}
    bounds = [shape.bounds for shape in pool]
    rectangles = shapely.box(*np.array(bounds).T)
    meeting = shapely.STRtree(rectangles[offset:]).query(rectangles[: len(shapes)])
    if owners is not None:
        first_owners, second_owners = np.asarray(owners)[meeting]
        meeting = meeting[:, first_owners != second_owners]

    @cache
    def footprint(index: int, step: int) -> tuple[int, int, Bits, int]:
        cells = Window.around(Bounds(*(edge / step for edge in bounds[index])))
        window = Window(cells.left * step, cells.top * step, cells.columns, cells.rows, step, step)
        bits = rasterise(pool[index], window)
        return int(cells.left), int(cells.top), bits, int(np.count_nonzero(bits))

    def by_pixel(first: int, second: int) -> float:
        step = max(steps[first], steps[second])
        ax, ay, a, area_a = footprint(first, step)
        bx, by, b, area_b = footprint(second, step)
        a, b = a[max(by - ay, 0) :, max(bx - ax, 0) :], b[max(ay - by, 0) :, max(ax - bx, 0) :]
        rows, columns = min(a.shape[0], b.shape[0]), min(a.shape[1], b.shape[1])
        shared = int(np.count_nonzero(a[:rows, :columns] & b[:rows, :columns]))
        return shared / (area_a + area_b - shared) if shared else 0.0

    steps = [2 ** math.ceil(math.log2(max(b.width, b.height, _SIDE) / _SIDE)) for b in bounds]
    is_box = [isinstance(shape, Box) and shape.upright for shape in pool]
    found = {}
    for first, other in sorted(meeting.T.tolist()):
        second = other + offset
        if first < second:
            exact = is_box[first] and is_box[second]
            value = bounds_iou(bounds[first], bounds[second]) if exact else by_pixel(first, second)
            if value > above:
                found[first, other] = value
    return found


def bounds_iou(a: Bounds, b: Bounds) -> float:
    """Intersection over union of two upright rectangles."""
    width = min(a.right, b.right) - max(a.left, b.left)
    height = min(a.bottom, b.bottom) - max(a.top, b.top)
    if width <= 0 or height <= 0:
        return 0.0
    return width * height / (a.width * a.height + b.width * b.height - width * height)
