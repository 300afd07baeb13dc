"""The paper's matting score: whether colours part where the outline does."""

import cv2
import numpy as np

from annograde.core import Area, Pixels, crop

from ._band import band_around
from ._bayesian_matte import bayesian_matte

_HALF_WIDTH = 0.03
_LEAST_HALF_WIDTH_CELLS = 3.0
_CORE_DEPTH = 0.75


def matting(pixels: Pixels, shape: Area) -> float | None:
    """How well an outline parts the object's colours from the background's: -1 to 1, the best.

    Vittayakorn and Hays (2011), section 3.3. A band of 3% of the region's diagonal on each side
    of the outline is marked unknown, and Bayesian matting gives its opacity. The score is the mean
    opacity in the inner half of the band less that in the outer half, so 0 means that the two
    look alike. Where the region is thinner than the band, its middle still counts as sure. Boxes
    have no score, nor have regions too thin to have a middle, or that fill the image.

    >>> from annograde.core import Polygon
    >>> pixels = np.zeros((100, 100, 3), np.uint8)
    >>> pixels[20:80, 20:80] = 255
    >>> round(matting(pixels, Polygon.from_rings([20, 20, 80, 20, 80, 80, 20, 80])), 2)
    1.0
    """
    band = band_around(shape, (pixels.shape[1], pixels.shape[0]))
    if band is None:
        return None
    half_width = max(_HALF_WIDTH * band.diagonal, _LEAST_HALF_WIDTH_CELLS)
    depth = -band.offset
    neighbourhood = np.ones((2 * round(half_width) + 1,) * 2, np.uint8)
    deepest_nearby = cv2.dilate(depth, neighbourhood)
    foreground = depth > np.clip(_CORE_DEPTH * deepest_nearby, 0, half_width)
    background = band.offset > min(_CORE_DEPTH * band.offset.max(), half_width)
    inner, outer = (depth > 0) & ~foreground, (depth < 0) & ~background
    if not (inner.any() and outer.any()):
        return None
    alpha = bayesian_matte(crop(pixels, band.window), foreground, background)
    return float(alpha[inner].mean() - alpha[outer].mean())
