"""The ground on both sides of an outline, where `edge` and `matting` look."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from annograde.core import Area, Bounds, Box, Size, Window, rasterise, snapped

Floats = NDArray[np.float32]

REGIONS_AT_ONCE = 8
"""Each step is taken for so many regions in turn, while its code is in the processor's cache."""

# Larger regions are seen in cells coarser than a pixel, so that all cost the same.
_SIDE = 112
_MARGIN = 0.08
_LEAST_MARGIN_PIXELS = 7


@dataclass(frozen=True, slots=True)
class Band:
    """A window on a region, with lengths in its cells.

    `offset` is each cell's distance from the outline, negative inside. The image's border is no
    part of the outline. `diagonal` is that of the region's bounds: the paper's `w`.
    """

    window: Window
    offset: Floats
    diagonal: float


@lru_cache(maxsize=2 * REGIONS_AT_ONCE)
def band_around(shape: Area, size: Size) -> Band | None:
    """None for a box, whose sides are no outline, and where no outline is in sight."""
    if isinstance(shape, Box):
        return None
    bounds = Bounds(*snapped(shape.bounds).tolist()).clipped(size)
    diagonal = math.hypot(bounds.width, bounds.height)
    margin = max(round(_MARGIN * diagonal), _LEAST_MARGIN_PIXELS)
    window = Window.around(bounds, margin_pixels=margin, within=size, max_side=_SIDE)
    inside = rasterise(shape, window)
    if inside.all() or not inside.any():
        return None
    offset = _distance_to_false(~inside) - _distance_to_false(inside)
    # The outline runs between two cells, half a cell from the centre of each.
    offset += inside - np.float32(0.5)
    return Band(window, offset, diagonal / max(window.step_x, window.step_y))


def _distance_to_false(bits: NDArray[np.bool_]) -> Floats:
    distance = cv2.distanceTransform(bits.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.asarray(distance, dtype=np.float32)
