"""The paper's edge score: how far an outline must move to lie on the image's edges."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from annograde.core import Area, Pixels, crop

from ._band import Floats, band_around

_SMOOTHING_CELLS = 1.0
_HIGH_THRESHOLD = 0.2
_LOW_THRESHOLD = 0.1
_SHORTEST_CONTOUR = 0.03
_REACH = 0.05
_LEAST_REACH_CELLS = 4
_LEAST_COSINE = math.cos(math.radians(20))
# A boundary meets the layer of cells on each side of it, and partly the layer beyond.
_LAYER_WEIGHTS = (1, 4, 4, 1)


def edge(pixels: Pixels, shape: Area) -> float | None:
    """How well an outline follows edges: 1 on them, 0 when they are out of reach or absent.

    Vittayakorn and Hays (2011), section 3.2, with `w` the diagonal of the region's bounds:

    1. Find Canny edges, with a high threshold of 0.2 of the largest gradient around the region.
    2. Drop contours shorter than 3% of `w`, and edge pixels farther than 5% of `w` from the
       outline or turned more than 20 degrees from it.
    3. Among the outline's dilations and erosions, find the one that meets most edge for its
       length. Ties go to the smaller offset.

    The score is `1 - abs(offset) / largest offset`; the paper prints it the other way round.
    Boxes have no score.

    >>> from annograde.core import Polygon
    >>> pixels = np.zeros((100, 100, 3), np.uint8)
    >>> pixels[20:80, 20:80] = 255
    >>> edge(pixels, Polygon.from_rings([20, 20, 80, 20, 80, 80, 20, 80]))
    1.0
    >>> edge(pixels, Polygon.from_rings([18, 18, 82, 18, 82, 82, 18, 82]))
    0.6
    """
    band = band_around(shape, (pixels.shape[1], pixels.shape[0]))
    if band is None:
        return None
    reach = max(round(_REACH * band.diagonal), _LEAST_REACH_CELLS)
    gradient = _gradient(crop(pixels, band.window).astype(np.float32))
    edges = _long_contours(gradient, shortest=_SHORTEST_CONTOUR * band.diagonal)
    edges = edges[np.abs(band.offset.take(edges)) < reach + 1]

    x, y = (part.reshape(-1, 3)[edges] for part in gradient)
    strongest = np.arange(len(edges)), np.hypot(x, y).argmax(axis=1)
    x, y = x[strongest], y[strongest]
    normal_x, normal_y = (part.take(edges) for part in _gradient(band.offset))
    lengths = np.hypot(x, y) * np.hypot(normal_x, normal_y)
    aligned = edges[np.abs(x * normal_x + y * normal_y) > _LEAST_COSINE * lengths]
    if not len(aligned):
        return 0.0

    # Without a least length, an erosion that leaves a few cells could win by chance.
    length = _cells_met(band.offset, reach)
    share = _cells_met(band.offset.take(aligned), reach) / np.maximum(length, length[reach] / 2)
    offsets = np.flatnonzero(share == share.max()) - reach
    return 1 - int(np.abs(offsets).min()) / reach


def _gradient(values: Floats) -> tuple[Floats, Floats]:
    smooth = cv2.GaussianBlur(values, (5, 5), _SMOOTHING_CELLS, borderType=cv2.BORDER_REPLICATE)
    x, y = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
    return np.asarray(x, dtype=np.float32), np.asarray(y, dtype=np.float32)


def _long_contours(gradient: tuple[Floats, Floats], *, shortest: float) -> NDArray[np.intp]:
    """The flat indices of the Canny edges that join into contours of at least `shortest` cells."""
    # OpenCV takes gradients as 16-bit numbers, and follows each cell's strongest channel.
    full_scale = 10_000
    scale = full_scale / max(float(cv2.magnitude(*gradient).max()), 1.0)
    x, y = ((part * scale).astype(np.int16) for part in gradient)
    low, high = _LOW_THRESHOLD * full_scale, _HIGH_THRESHOLD * full_scale
    found = cv2.Canny(x, y, low, high, L2gradient=True)
    edges = np.flatnonzero(found > 0)
    contours = cv2.connectedComponents(found)[1].take(edges).astype(np.intp)
    return edges[np.bincount(contours)[contours] >= shortest]


def _cells_met(offsets: Floats, reach: int) -> NDArray[np.intp]:
    """How many of these cells each boundary meets, from the deepest erosion outwards."""
    layers = reach + len(_LAYER_WEIGHTS) // 2
    near = offsets[np.abs(offsets) < layers]
    counts = np.bincount(np.floor(near).astype(np.intp) + layers, minlength=2 * layers)
    return np.convolve(counts, _LAYER_WEIGHTS, mode="valid")
