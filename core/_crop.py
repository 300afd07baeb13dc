"""Cutting a window's pixels out of an image."""

import math

import cv2
import numpy as np

from ._images import Pixels
from ._window import Window

# A cell is averaged from at most this many pixels each way, so cost follows the window's size.
_SAMPLES_PER_CELL = 2


def crop(pixels: Pixels, window: Window) -> Pixels:
    """The (rows, columns, 3) colours of a window's cells. Border pixels repeat past the frame."""
    height, width = pixels.shape[:2]
    bounds = window.bounds
    left = min(max(math.floor(bounds.left) - 1, 0), width - 1)
    top = min(max(math.floor(bounds.top) - 1, 0), height - 1)
    part = pixels[
        top : max(math.ceil(bounds.bottom) + 1, top + 1),
        left : max(math.ceil(bounds.right) + 1, left + 1),
    ]
    fine = _SAMPLES_PER_CELL if max(window.step_x, window.step_y) > 1.25 else 1
    step_x, step_y = window.step_x / fine, window.step_y / fine
    to_part = np.array(
        [
            [step_x, 0, window.left - left + step_x / 2 - 0.5],
            [0, step_y, window.top - top + step_y / 2 - 0.5],
        ]
    )
    sampled = cv2.warpAffine(
        part,
        to_part,
        (window.columns * fine, window.rows * fine),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    if fine > 1:
        sampled = cv2.resize(sampled, (window.columns, window.rows), interpolation=cv2.INTER_AREA)
    return np.asarray(sampled, dtype=np.uint8)
