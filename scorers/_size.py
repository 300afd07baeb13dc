"""The paper's second baseline: larger objects are easier to outline."""

import numpy as np

from annograde.core import Area, Pixels

from ._footprint import footprint

_SIDE = 1024


def size(pixels: Pixels, shape: Area) -> float | None:
    """The share of the image that a shape covers, 0 to 1. Larger is taken for better.

    Vittayakorn and Hays (2011), section 3.1. Shapes over 1024 pixels long are counted in coarser
    cells.

    >>> from annograde.core import Box
    >>> size(np.zeros((20, 20, 3), np.uint8), Box(5, 5, 10, 10))
    0.25
    """
    height, width = pixels.shape[:2]
    bits, window = footprint(shape, (width, height), max_side=_SIDE)
    cells = int(np.count_nonzero(bits))
    return min(cells * window.step_x * window.step_y / (width * height), 1.0)
