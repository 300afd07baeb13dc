"""An image as its file stores it, and the two steps towards what people see: turn and stretch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ._shapes import Size

TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""By EXIF orientation."""


@dataclass(frozen=True, slots=True)
class StoredImage:
    """`size` and `decode` are without the turn that `orientation` asks for."""

    format: str
    size: Size
    orientation: int
    decode: Callable[[], Image.Image]


def stretched(values: NDArray[Any], missing: NDArray[np.bool_] | bool = False) -> NDArray[np.uint8]:
    """0 to 255, from the least value to the greatest. Those that are missing or no number are 0."""
    known = np.isfinite(values) & np.logical_not(missing)
    if not known.any():
        return np.zeros(values.shape, np.uint8)
    levels = values.astype(np.result_type(values, np.float32))
    levels[~known] = least = levels.min(where=known, initial=np.inf)
    levels -= least
    if not (greatest := levels.max()):
        return np.where(known, 0 if known.all() else 255, 0).astype(np.uint8)
    levels *= 255 / greatest
    return np.asarray(levels.round(), np.uint8)
