"""A small picture of a region on its pixels."""

import cv2
import numpy as np

from annograde.core import Area, Bounds, Pixels, RegionResult, Window, crop, rasterise

_COLUMNS, _ROWS = 336, 252
_MARGIN = 1.25
_FEWEST_PIXELS_ACROSS = 48
_DRAWN, _EXPECTED, _OUTSIDE = (255, 214, 10), (0, 229, 255), (240, 241, 243)
_FINE = 2


def picture(pixels: Pixels, result: RegionResult) -> bytes:
    """A JPEG of what was drawn, and of where the object seems to be."""
    size = (pixels.shape[1], pixels.shape[0])
    shapes = filter(None, (result.region.shape, result.suggestion))
    bounds = Bounds.of(np.reshape([shape.bounds for shape in shapes], (-1, 2))).clipped(size)
    across = max(bounds.width, bounds.height * _COLUMNS / _ROWS) * _MARGIN
    step = max(across, _FEWEST_PIXELS_ACROSS) / _COLUMNS
    left = (bounds.left + bounds.right - step * _COLUMNS) / 2
    top = (bounds.top + bounds.bottom - step * _ROWS) / 2
    # Drawn finer than shown, which smooths the lines.
    window = Window(left, top, _COLUMNS * _FINE, _ROWS * _FINE, step / _FINE, step / _FINE)
    canvas = crop(pixels, window)
    canvas[~window.inside(size)] = _OUTSIDE
    for shape, colour, dashed in (
        (result.region.shape, _DRAWN, False),
        (result.suggestion, _EXPECTED, True),
    ):
        if isinstance(shape, Area):
            _draw_outline(canvas, shape, window, colour, dashed=dashed)
    shown = cv2.resize(canvas, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", shown[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 78])[1].tobytes()


def _draw_outline(
    canvas: Pixels, shape: Area, window: Window, colour: tuple[int, int, int], *, dashed: bool
) -> None:
    """A dark edge keeps the line visible on any ground, and dashes tell it apart in grey print."""
    bits = rasterise(shape, window).view(np.uint8)
    lines = list(cv2.findContours(bits, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0])
    if dashed:
        lines = [ring[at : at + 12] for ring in lines for at in range(0, len(ring), 24)]
    for ink, thickness in (((0, 0, 0), 7), (colour, 4)):
        cv2.polylines(canvas, lines, not dashed, ink, thickness)
