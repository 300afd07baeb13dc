"""From a region's quality to a word."""

import math

from annograde.core import CHECK, GOOD, POOR, Area, Box, Grade

# docs/accuracy.md has the measurements behind these.
_GOOD = 0.82
_POOR = 0.71
# In pixels: the allowance, and the side under which it counts for no more.
_FOR_OUTLINES = 1.3, 10
_FOR_BOXES = 2.3, 20


def grade(quality: float, shape: Area) -> Grade:
    """`good`, `check` or `poor`, for a quality of 0 to 1 and a shape in image pixels.

    Two careful people differ by a pixel, which costs a small object much of its IoU. So the limits
    are lower for small shapes.

    >>> grade(0.72, Box(0, 0, 400, 300)), grade(0.72, Box(0, 0, 12, 12))
    ('check', 'good')
    """
    short = shortfall(quality, shape)
    return GOOD if short <= 0 else CHECK if short <= 1 else POOR


def shortfall(quality: float, shape: Area) -> float:
    """How far a quality lies under the fixed limits: 0 at that of `good`, 1 at that of `poor`."""
    allowance, least_side = _FOR_BOXES if isinstance(shape, Box) else _FOR_OUTLINES
    quality += allowance / max(side_of(shape), least_side)
    return (_GOOD - quality) / (_GOOD - _POOR)


def side_of(shape: Area) -> float:
    """The side of a square as large as the rectangle around a shape."""
    sides = shape if isinstance(shape, Box) else shape.bounds
    return math.sqrt(sides.width * sides.height)
