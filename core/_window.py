"""A sampling grid over part of an image, shared by the pixels and the masks cut from it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._shapes import Bits, Bounds, Size

_SNAP = 4096


def snapped(coordinates: ArrayLike) -> NDArray[np.float64]:
    """Round to 1/4096 pixel, so that a trip through percentages changes no pixel and no score."""
    return np.rint(np.asarray(coordinates, dtype=np.float64) * _SNAP) / _SNAP


@dataclass(frozen=True, slots=True)
class Window:
    """`columns` by `rows` cells of `step_x` by `step_y` pixels, starting at (left, top)."""

    left: float
    top: float
    columns: int
    rows: int
    step_x: float = 1.0
    step_y: float = 1.0

    @classmethod
    def around(
        cls,
        bounds: Bounds,
        *,
        margin_pixels: float = 0.0,
        within: Size | None = None,
        max_side: int | None = None,
    ) -> Window:
        """The whole pixels that cover `bounds`, in coarser cells if they exceed `max_side`."""
        margins = (-margin_pixels, -margin_pixels, margin_pixels, margin_pixels)
        grown = Bounds(*snapped(np.add(bounds, margins)).tolist())
        if within is not None:
            grown = grown.clipped(within)
        left, top = math.floor(grown.left), math.floor(grown.top)
        width = max(math.ceil(grown.right) - left, 1)
        height = max(math.ceil(grown.bottom) - top, 1)
        step = max(max(width, height) / max_side, 1.0) if max_side else 1.0
        columns, rows = max(round(width / step), 1), max(round(height / step), 1)
        return cls(left, top, columns, rows, width / columns, height / rows)

    @property
    def bounds(self) -> Bounds:
        right = self.left + self.columns * self.step_x
        return Bounds(self.left, self.top, right, self.top + self.rows * self.step_y)

    def centres(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The x of each column's centre and the y of each row's, in image pixels."""
        return (
            self.left + (np.arange(self.columns) + 0.5) * self.step_x,
            self.top + (np.arange(self.rows) + 0.5) * self.step_y,
        )

    def inside(self, size: Size) -> Bits:
        """Which cells lie within an image of this size."""
        x, y = self.centres()
        return np.outer((y >= 0) & (y < size[1]), (x >= 0) & (x < size[0]))
