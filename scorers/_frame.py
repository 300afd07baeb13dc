"""How much of a shape lies in its image."""

import numpy as np

from annograde.core import Area, Bounds, Box, Size, Window, rasterise

_HARMLESS_OVERHANG_PIXELS = 3
_SIDE = 256


def share_inside(shape: Area, size: Size) -> float:
    """The share of its area within 3 pixels of the image, 0 to 1.

    No object lies further out, so this bounds the shape's IoU with any.

    >>> share_inside(Box(53, 0, 100, 10), (100, 100))
    0.5
    """
    slack = _HARMLESS_OVERHANG_PIXELS
    frame, bounds = Bounds(-slack, -slack, size[0] + slack, size[1] + slack), shape.bounds
    width = min(bounds.right, frame.right) - max(bounds.left, frame.left)
    height = min(bounds.bottom, frame.bottom) - max(bounds.top, frame.top)
    if width >= bounds.width and height >= bounds.height:
        return 1.0
    if isinstance(shape, Box) and shape.upright:
        return max(width, 0) * max(height, 0) / (bounds.width * bounds.height or 1)
    window = Window.around(bounds, max_side=_SIDE)
    bits, (x, y) = rasterise(shape, window), window.centres()
    within = np.outer((y >= frame.top) & (y < frame.bottom), (x >= frame.left) & (x < frame.right))
    return float(within[bits].mean()) if bits.any() else 1.0


def must_overhang(shape: Area) -> bool:
    """Whether a shape of this kind has to leave the frame, to fit an object that the frame cuts."""
    return shape.kind in ("rotated_box", "ellipse")
