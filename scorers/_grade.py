"""From a region's quality to a word."""

import math

from annograde.core import Area, Box, Grade

# docs/model-card.md has the measurements behind these.
_GOOD = 0.82
_POOR = 0.71
_OUTLINE_ALLOWANCE_PIXELS = 1.3
_BOX_ALLOWANCE_PIXELS = 2.3
_LEAST_SIDE_PIXELS = 10


def grade(quality: float, shape: Area) -> Grade:
    """`good`, `check` or `poor`, for a quality of 0 to 1 and a shape in image pixels.

    Two careful people differ by a pixel, which costs a small object much of its IoU. So the limits
    are lower for small shapes.

    >>> grade(0.7, Box(0, 0, 400, 300)), grade(0.7, Box(0, 0, 12, 12))
    ('poor', 'good')
    """
    is_box = isinstance(shape, Box)
    sides = shape if isinstance(shape, Box) else shape.bounds
    side = max(math.sqrt(sides.width * sides.height), _LEAST_SIDE_PIXELS)
    quality += (_BOX_ALLOWANCE_PIXELS if is_box else _OUTLINE_ALLOWANCE_PIXELS) / side
    if quality >= _GOOD:
        return "good"
    return "check" if quality >= _POOR else "poor"
