"""What follows for a box from the chances of where its object's sides lie.

Sides come in the order left, right, top, bottom, and places are shares of the view.
"""

import numpy as np
from numpy.typing import NDArray

from ._fit_view import MARGIN

Chances = NDArray[np.float32]

_SHARPNESS = 2
_BLUR_PIXELS = 2.0
_CLEAR_FROM_PIXELS = 40
_MOST_BLUR = 0.15
_USUAL_SHARE_OF_BLUR = 0.2
_LEAST_OVERLAP = 0.01


def likeliest_sides(passed: Chances) -> list[float]:
    """The left, right, top and bottom that are as likely to lie further in as further out."""
    places = _places(passed)
    return [float(np.interp(0.5, side, places)) for side in passed]


def expected_iou(sides: Chances, width: float, height: float) -> float:
    """The IoU that the chances imply for a box of this many pixels.

    The blur of an edge is a large share of a small box, and the network takes it for a slip. So
    an error counts only beyond the blur, and within it the box is charged a usual slip.
    """
    # Real boxes miss far-off tips less often than simulated ones, so faint chances are dropped.
    chances = sides**_SHARPNESS / (sides**_SHARPNESS).sum(axis=1, keepdims=True)
    places = _places(sides)
    inwards = (np.stack([places, 1 - places] * 2) - MARGIN) / (1 - 2 * MARGIN)
    lengths = np.repeat([width, height], 2)
    blur = (_BLUR_PIXELS * (1 / lengths - 1 / _CLEAR_FROM_PIXELS)).clip(0, _MOST_BLUR)
    loose, tight = (
        (chances * (gaps - blur[:, None]).clip(0)).reshape(2, -1).sum(axis=1)
        for gaps in (inwards, -inwards)
    )
    shared = (1 - loose).clip(_LEAST_OVERLAP)
    iou = shared.prod() / (1 + (shared + tight).prod() - shared.prod())
    return float(iou * (1 - _USUAL_SHARE_OF_BLUR * blur.sum()))


def _places(chances: Chances) -> NDArray[np.float64]:
    cells: int = chances.shape[1]
    return (np.arange(cells, dtype=np.float64) + 0.5) / cells
