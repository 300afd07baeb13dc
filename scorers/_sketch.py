"""A whole image in small, on which many placements of its regions can be tried."""

import cv2

from annograde.core import Pixels

SKETCH_SIDE = 192


def sketch(pixels: Pixels) -> bytes:
    """The image squeezed to 192 by 192 pixels, as a JPEG file."""
    small = cv2.resize(pixels, (SKETCH_SIDE, SKETCH_SIDE), interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
