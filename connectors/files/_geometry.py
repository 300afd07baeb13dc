"""Turning a region into the pixels or the single ring that a format needs."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

from annograde.core import Area, Bits, Box, Mask, Polygon, Size, Vertices, traced

Parts = Sequence[Sequence[Vertices]]
"""As `Polygon.parts`: in each part, the outer ring and then its holes."""

_OVERHANG_PIXELS = 0.01
_BRIDGE_CANDIDATES = 128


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
    if isinstance(shape, Mask):
        return traced(shape, size)
    parts = drawn_parts(shape) if isinstance(shape, Polygon) else [[shape.outline]]
    if not overhangs(shape, size):
        return parts
    drawn = [shapely.Polygon(outer, holes) for outer, *holes in parts]
    valid = shapely.make_valid(drawn, method="structure", keep_collapsed=False)
    inside = shapely.get_parts(shapely.intersection(valid, shapely.box(0, 0, *size)))
    return [
        [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(piece)]
        for piece in inside
        if piece.area
    ]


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
