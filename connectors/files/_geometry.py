"""Turning a region into the pixels, the rings or the box that a format needs."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

from annograde.core import (
    Area,
    Bits,
    Bounds,
    Box,
    Ellipse,
    Mask,
    Polygon,
    Shape,
    Size,
    Vertices,
    Window,
    rasterise,
    read_shape,
    snapped,
    traced,
)

from ._values import box_on_corners

Parts = Sequence[Sequence[Vertices]]
"""As `Polygon.parts`: in each part, the outer ring and then its holes."""

_OVERHANG_PIXELS = 0.01
_BRIDGE_CANDIDATES = 128
_LEAST_FILL = 0.8


def overhangs(shape: Area, size: Size) -> bool:
    """Whether a shape reaches beyond its image."""
    left, top, right, bottom = shape.bounds
    return max(-left, -top, right - size[0], bottom - size[1]) > _OVERHANG_PIXELS


def frame_runs(left: int, top: int, bits: Bits, size: Size) -> NDArray[np.int64]:
    """COCO's run lengths over the whole image, from a crop, without building the whole mask."""
    columns, rows = np.nonzero(np.diff(bits.T, axis=1, prepend=False, append=False))
    # A run that goes on into the next column ends and starts at the same place.
    places, uses = np.unique((columns + left) * size[1] + rows + top, return_counts=True)
    runs: NDArray[np.int64] = np.diff(places[uses == 1], prepend=0, append=size[0] * size[1])
    return runs if runs[-1] else runs[:-1]


def ring_area(ring: Vertices) -> float:
    """The area, positive for a ring that runs clockwise on screen."""
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def drawn_parts(polygon: Polygon) -> Parts:
    """A polygon's parts, less the stray rings of one or two points that tools leave behind."""
    return [[r for r in part if len(r) > 2] for part in polygon.parts if len(part[0]) > 2]


def parts_within(shape: Area, size: Size) -> Parts:
    """The shape's rings, cut at the image's edge. A mask's rings follow its pixels exactly.

    A shape too thin to leave any ring is given its bounds.
    """
    return _cut_parts(shape, size) or [[Box.from_bounds(shape.bounds.clipped(size)).outline]]


def _cut_parts(shape: Area, size: Size) -> Parts:
    parts = _rings(shape, size)
    if isinstance(shape, Mask) or not overhangs(shape, size):
        return parts
    return _parts_of(shapely.intersection(_pieces(parts), shapely.box(0, 0, *size)))


def _pieces(parts: Parts) -> NDArray[np.object_]:
    drawn = [shapely.Polygon(outer, holes) for outer, *holes in parts]
    return shapely.make_valid(drawn, method="structure", keep_collapsed=False)


def _parts_of(pieces: NDArray[np.object_]) -> Parts:
    return [
        [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(piece)]
        for piece in shapely.get_parts(pieces)
        if piece.area
    ]


def as_rotated_box(shape: Shape) -> Shape:
    """The box around a polygon of four corners that nearly fills it. Other shapes stay."""
    if not isinstance(shape, Polygon) or shape.vertex_count != 4:
        return shape
    drawn = shapely.Polygon(snapped(shape.parts[0][0]))
    around = shapely.oriented_envelope(drawn)
    if not drawn.area or drawn.area < _LEAST_FILL * around.area:
        return shape
    return box_on_corners(shapely.get_coordinates(around)[:4])


def cut_out(shape: Shape, hole: Area) -> Shape | None:
    """What is left of an outline or a mask without `hole`, if anything. Other shapes stay."""
    if not isinstance(shape, Polygon | Ellipse | Mask) or not _meet(shape.bounds, hole.bounds):
        return shape
    if isinstance(shape, Mask):
        window = Window(*shape.extent[:2], *shape.grid)
        bits = rasterise(shape, window) & ~rasterise(hole, window)
        return Mask.from_bits(bits, shape.extent) if bits.any() else None
    reach = math.ceil(hole.bounds.right), math.ceil(hole.bounds.bottom)
    own, other = _rings(shape, reach), _rings(hole, reach)
    if not (own and other):
        return shape
    pieces, gap = _pieces(own), shapely.union_all(_pieces(other))
    if not shapely.area(shapely.intersection(pieces, gap)).any():
        return shape
    rest = _parts_of(shapely.difference(pieces, gap))
    return read_shape(Polygon.from_parts, rest) if rest else None


def _meet(one: Bounds, other: Bounds) -> bool:
    across = min(one.right, other.right) > max(one.left, other.left, 0)
    return across and min(one.bottom, other.bottom) > max(one.top, other.top, 0)


def _rings(shape: Area, size: Size) -> Parts:
    if isinstance(shape, Mask):
        return traced(shape, size)
    return drawn_parts(shape) if isinstance(shape, Polygon) else [[shape.outline]]


def single_ring(parts: Parts) -> Vertices:
    """One ring around the same area: holes and further parts hang on bridges of no width."""
    if len(parts) == 1 and len(parts[0]) == 1:
        return parts[0][0]
    rings = [
        _bridged(_turning(outer, 1), [_turning(hole, -1) for hole in holes])
        for outer, *holes in parts
    ]
    rings.sort(key=ring_area, reverse=True)
    return _bridged(rings[0], rings[1:])


def _turning(ring: Vertices, sign: int) -> Vertices:
    return ring if ring_area(ring) * sign >= 0 else ring[::-1]


def _bridged(host: Vertices, guests: Sequence[Vertices]) -> Vertices:
    """`host`, with a detour around each guest from a vertex near it."""
    detours = []
    for guest in guests:
        steps = [len(ring) // _BRIDGE_CANDIDATES + 1 for ring in (host, guest)]
        gaps = np.square(host[:: steps[0], None] - guest[:: steps[1]]).sum(axis=2)
        leave, enter = (np.array(np.unravel_index(gaps.argmin(), gaps.shape)) * steps).tolist()
        detours.append((leave, np.concatenate([guest[enter:], guest[: enter + 1]])))
    pieces, start = [], 0
    for leave, detour in sorted(detours, key=lambda pair: pair[0]):
        pieces += [host[start : leave + 1], detour]
        start = leave
    return np.concatenate([*pieces, host[start:]])
