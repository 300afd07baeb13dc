"""How much boxes stand out from their surroundings: quick enough for thousands of placements."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from annograde.scorers import SKETCH_SIDE

Floats = NDArray[np.float64]

_RING = 0.3
_LEAST_RING_CELLS = 2
_MOST_OUTSIDE = 0.25


class Contrast:
    """Summed-area tables of colour and texture, for the sketches of some images."""

    def __init__(self, sketches: Sequence[bytes]) -> None:
        self._sums = np.stack([_summed(sketch) for sketch in sketches])

    def of(self, images: NDArray[np.intp], boxes: Floats) -> Floats:
        """For (..., n, 4) corners in shares of their `images`' sides, (..., n) contrasts.

        Each is the distance between a box's mean and that of a ring around it. A box that lies
        well outside its image, or has no area, gets 0.
        """
        cells = boxes * SKETCH_SIDE
        sides = cells[..., 2:] - cells[..., :2]
        margin = np.maximum(_RING * sides, _LEAST_RING_CELLS)
        inner, inside = self._within(images, cells)
        outer, around = self._within(images, cells + np.concatenate([-margin, margin], axis=-1))
        ring = (outer - inner) / np.maximum(around - inside, 1)[..., None]
        apart = np.linalg.norm(inner / np.maximum(inside, 1)[..., None] - ring, axis=-1)
        clipped = cells.clip(0, SKETCH_SIDE)
        visible = (clipped[..., 2:] - clipped[..., :2]).prod(axis=-1)
        sound = (sides > 0).all(axis=-1) & (visible >= (1 - _MOST_OUTSIDE) * sides.prod(axis=-1))
        return np.where(sound & (inside > 0) & (around > inside), np.sqrt(apart), 0.0)

    def _within(self, images: NDArray[np.intp], cells: Floats) -> tuple[Floats, Floats]:
        """The sum of each channel in each box, and its area."""
        corners = np.rint(cells).clip(0, SKETCH_SIDE).astype(np.intp)
        left, top, right, bottom = np.moveaxis(corners, -1, 0)
        sums = self._sums
        total = (
            sums[images, bottom, right]
            - sums[images, top, right]
            - sums[images, bottom, left]
            + sums[images, top, left]
        )
        return total, ((right - left) * (bottom - top)).astype(float)


def _summed(sketch: bytes) -> NDArray[np.float32]:
    pixels = cv2.imdecode(np.frombuffer(sketch, np.uint8), cv2.IMREAD_COLOR)
    assert pixels is not None
    colour = cv2.cvtColor(pixels, cv2.COLOR_BGR2Lab).astype(np.float32)
    colour -= colour.mean(axis=(0, 1))
    colour /= np.sqrt(colour.var(axis=(0, 1)).sum()) + 1e-3
    slopes = np.stack([np.gradient(colour, axis=axis) for axis in (0, 1)])
    texture = np.sqrt(np.sqrt((slopes**2).sum(axis=(0, 3))))
    texture = (texture - texture.mean()) / (texture.std() + 1e-3)
    return np.asarray(cv2.integral(np.dstack([colour, texture]), sdepth=cv2.CV_32F), np.float32)
