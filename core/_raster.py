"""The one rasteriser."""

import numpy as np

from ._shapes import Area, Bits, Mask, Polygon, Vertices
from ._window import Window, snapped

_MOST_CROSSINGS = 1_000_000
# An edge through a cell's centre must fall on one side of it, whatever the rounding error.
_ROUNDING = 1e-7


def rasterise(shape: Area, window: Window) -> Bits:
    """Which cells of the window have their centre inside the shape.

    A 10 by 10 square covers 100 pixels, and shapes that share an edge share no pixel. A ring that
    crosses itself is filled by the non-zero rule, as browsers paint it.

    >>> from annograde.core import Box
    >>> int(rasterise(Box(5, 5, 10, 10), Window(0, 0, 20, 20)).sum())
    100
    """
    if isinstance(shape, Mask):
        return _sample_mask(shape, window)
    parts = shape.parts if isinstance(shape, Polygon) else ((shape.outline,),)
    bits = np.zeros((window.rows, window.columns), dtype=bool)
    for outer, *holes in parts:
        part = _fill_ring(_in_cells(outer, window), window.columns, 0, window.rows)
        for hole in holes:
            part &= ~_fill_ring(_in_cells(hole, window), window.columns, 0, window.rows)
        bits |= part
    return bits


def _in_cells(ring: Vertices, window: Window) -> Vertices:
    """The ring in units of cells, with cell centres at whole numbers."""
    return (snapped(ring) - (window.left, window.top)) / (window.step_x, window.step_y) - 0.5


def _fill_ring(ring: Vertices, columns: int, top: int, bottom: int) -> Bits:
    """Fill rows `top` to `bottom` from the sorted places where the ring's edges cross them."""
    closed = np.concatenate([ring, ring[:1]])
    x, y = closed[:, 0], closed[:, 1]
    vertex_rows = np.minimum(np.maximum(np.ceil(y), top), bottom).astype(np.int64)
    rise = vertex_rows[1:] - vertex_rows[:-1]
    counts = np.abs(rise)
    total = int(counts.sum())
    if total > _MOST_CROSSINGS:
        middle = (top + bottom) // 2
        return np.vstack(
            [_fill_ring(ring, columns, top, middle), _fill_ring(ring, columns, middle, bottom)]
        )
    first_rows = np.minimum(vertex_rows[1:], vertex_rows[:-1])
    edges = np.repeat(np.arange(len(ring)), counts)
    rows = np.arange(total) + (first_rows - np.cumsum(counts) + counts)[edges]
    x0, y0 = x[edges], y[edges]
    at = x0 + (rows - y0) * (x[edges + 1] - x0) / (y[edges + 1] - y0) - _ROUNDING
    cells = (rows - top) * columns + np.minimum(np.maximum(np.ceil(at), 0), columns).astype(int)
    order = np.argsort(cells)
    filled = np.concatenate([[False], np.cumsum(np.sign(rise)[edges[order]]) != 0])
    stops = np.concatenate([[0], cells[order], [(bottom - top) * columns]])
    return np.repeat(filled, stops[1:] - stops[:-1]).reshape(bottom - top, columns)


def _sample_mask(mask: Mask, window: Window) -> Bits:
    """Decode only the columns that the window spans, and pick the cell under each centre."""
    width, height = mask.grid
    left, top, right, bottom = snapped(mask.extent)
    x, y = window.centres()
    in_x, in_y = (x >= left) & (x < right), (y >= top) & (y < bottom)
    bits = np.zeros((window.rows, window.columns), dtype=bool)
    if not (in_x.any() and in_y.any()):
        return bits
    columns = np.minimum(((x[in_x] - left) * (width / (right - left))).astype(int), width - 1)
    rows = np.minimum(((y[in_y] - top) * (height / (bottom - top))).astype(int), height - 1)
    start, stop = columns[0] * height, (columns[-1] + 1) * height
    ends = np.minimum(np.maximum(np.cumsum(mask.runs), start), stop)
    lengths = np.diff(ends, prepend=start)
    strip = np.repeat(np.arange(len(ends)) % 2 == 1, lengths).reshape(-1, height)
    first_x, first_y = in_x.argmax(), in_y.argmax()
    picked = strip.take(columns - columns[0], axis=0).take(rows, axis=1)
    bits[first_y : first_y + len(rows), first_x : first_x + len(columns)] = picked.T
    return bits
