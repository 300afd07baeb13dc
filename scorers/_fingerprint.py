"""A small picture of a whole image, which its resized and re-encoded copies share."""

import cv2
import numpy as np

from annograde.core import Pixels

GREY_SIDE = 32
_COLOUR_SIDE = 8
# Averaging by a fraction is slow, so a large image is first shrunk by a whole factor.
_FINE_SIDE = 16 * GREY_SIDE


def fingerprint(pixels: Pixels) -> bytes:
    """The image averaged in 32 by 32 grey cells, then in 8 by 8 coloured ones, a byte a value.

    Its proportions are dropped, so a stretched copy has the same.

    >>> len(fingerprint(np.zeros((90, 120, 3), np.uint8)))
    1216
    """
    across, down = (max(side // _FINE_SIDE, 1) for side in pixels.shape[1::-1])
    fine = cv2.resize(pixels, None, fx=1 / across, fy=1 / down, interpolation=cv2.INTER_AREA)
    cells = cv2.resize(fine, (GREY_SIDE, GREY_SIDE), interpolation=cv2.INTER_AREA)
    colour = cv2.resize(cells, (_COLOUR_SIDE, _COLOUR_SIDE), interpolation=cv2.INTER_AREA)
    return np.concatenate([cv2.cvtColor(cells, cv2.COLOR_RGB2GRAY), colour], axis=None).tobytes()
