"""From a shape to its pixels in an image, and to the rings that run around them."""

import cv2
import numpy as np

from ._raster import rasterise
from ._shapes import Area, Bits, Size, Vertices
from ._window import Window


def covered_pixels(shape: Area, size: Size) -> tuple[int, int, Bits]:
    """The shape's pixels in a crop of the image, after the crop's left and top."""
    window = Window.around(shape.bounds, within=size)
    left, top = int(window.left), int(window.top)
    return left, top, rasterise(shape, window)[: size[1] - top, : size[0] - left]


def traced(shape: Area, size: Size) -> list[list[Vertices]]:
    """Rings that follow the shape's pixels exactly: for each part, the outer one and its holes."""
    left, top, bits = covered_pixels(shape, size)
    # OpenCV traces pixel centres. At twice the size, each of those is nearest to a pixel's corner.
    doubled = bits.repeat(2, axis=0).repeat(2, axis=1).view(np.uint8)
    contours, hierarchy = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    parts: dict[int, list[Vertices]] = {}
    for index, contour in enumerate(contours):
        corners = (contour[:, 0] + 1) // 2
        ring = corners[(corners != np.roll(corners, 1, axis=0)).any(axis=1)] + (left, top)
        parent = hierarchy[0, index, 3]
        parts.setdefault(index if parent < 0 else parent, []).append(ring.astype(np.float64))
    return list(parts.values())
