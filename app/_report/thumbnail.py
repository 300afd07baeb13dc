"""A small picture of a finding on its pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from annograde.core import (
    Area,
    Bounds,
    Mask,
    Pixels,
    Polygon,
    Size,
    Window,
    crop,
    rasterise,
)

_COLUMNS, _ROWS = 336, 252
_MARGIN = 1.6
_FEWEST_PIXELS_ACROSS = 72
_YELLOW, _BLUE, _WHITE, _OUTSIDE = (255, 214, 10), (0, 229, 255), (255, 255, 255), (240, 241, 243)
_FINE = 2
_THIN, _BOLD = 2, 4
_DASH = 12
_SMALLEST_SEEN = 12
_FURTHEST_CELL = 1 << 20

_Lines = list[NDArray[np.int32]]


@dataclass(frozen=True, slots=True)
class Marks:
    """What was `drawn`, what is `suggested`, and the regions `nearby`; none, for a whole image."""

    drawn: Area | None = None
    suggested: Area | None = None
    nearby: tuple[Area, ...] = ()

    def scaled(self, x: float, y: float) -> Marks:
        drawn, suggested = (shape and shape.scaled(x, y) for shape in (self.drawn, self.suggested))
        return Marks(drawn, suggested, tuple(shape.scaled(x, y) for shape in self.nearby))


def picture(pixels: Pixels, marks: Marks) -> bytes:
    """A JPEG. Dashes tell the suggestion apart in grey print."""
    size = (pixels.shape[1], pixels.shape[0])
    window = _window([shape.bounds for shape in (marks.drawn, marks.suggested) if shape], size)
    canvas = crop(pixels, window)
    canvas[~window.inside(size)] = _OUTSIDE
    for shape in marks.nearby:
        _stroke(canvas, _outline(shape, window), _WHITE, _THIN)
    if marks.drawn:
        _stroke(
            canvas, _outline(marks.drawn, window) + _pointer(marks.drawn, window), _YELLOW, _BOLD
        )
    if marks.suggested:
        rings = _traced(marks.suggested, window)
        dashes = [ring[at : at + _DASH] for ring in rings for at in range(0, len(ring), 2 * _DASH)]
        _stroke(canvas, dashes, _BLUE, _BOLD)
    shown = cv2.resize(canvas, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", shown[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 78])[1].tobytes()


def _window(subjects: Sequence[Bounds], size: Size) -> Window:
    """The subjects and their surroundings. One that lies off the image is shown beside it."""
    frame = np.array([(0, 0), size], dtype=np.float64)
    reach = frame + np.outer([-0.5, 0.5], size)
    corners = np.clip(np.reshape(subjects or frame, (-1, 2)), *reach)
    low, high = corners.min(axis=0), corners.max(axis=0)
    whole = np.minimum(low, 0), np.maximum(high, size)
    if (high <= 0).any() or (low >= size).any():
        low, high = whole
    cells = np.array([_COLUMNS, _ROWS])
    step = max(((high - low) / cells).max() * _MARGIN, _FEWEST_PIXELS_ACROSS / _COLUMNS)
    step = min(step, ((whole[1] - whole[0]) / cells).max() * (1.04 if subjects else 1))
    # Centred on the subjects, unless that would show blank space in place of the image.
    span, room = step * cells, whole[1] - whole[0]
    start = np.clip((low + high - span) / 2, whole[0] - 0.02 * span, whole[1] - 0.98 * span)
    left, top = np.where(span < room, start, whole[0] - (span - room) / 2).tolist()
    # Drawn finer than shown, which smooths the lines.
    return Window(left, top, _COLUMNS * _FINE, _ROWS * _FINE, step / _FINE, step / _FINE)


def _outline(shape: Area, window: Window) -> _Lines:
    """By its own vertices, so that a shape with no area or with loops shows as it was drawn."""
    if isinstance(shape, Mask):
        return _traced(shape, window)
    parts = shape.parts if isinstance(shape, Polygon) else ((shape.outline,),)
    return [_in_cells(np.vstack([ring, ring[:1]]), window) for part in parts for ring in part]


def _pointer(shape: Area, window: Window) -> _Lines:
    """A circle around a shape that is too small to see."""
    bounds = shape.bounds
    if max(bounds.width, bounds.height) >= _SMALLEST_SEEN * _FINE * window.step_x:
        return []
    centre = _in_cells(np.reshape(bounds, (2, 2)).mean(axis=0), window).tolist()
    return [np.array(cv2.ellipse2Poly(centre, (48, 48), 0, 0, 360, 10), dtype=np.int32)]


def _in_cells(points: NDArray[np.float64], window: Window) -> NDArray[np.int32]:
    cells = (points - (window.left, window.top)) / window.step_x
    return np.asarray(cells.clip(-_FURTHEST_CELL, _FURTHEST_CELL), dtype=np.int32)


def _traced(shape: Area, window: Window) -> _Lines:
    bits = rasterise(shape, window).view(np.uint8)
    rings = cv2.findContours(bits, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    return [np.asarray(ring, dtype=np.int32) for ring in rings]


def _stroke(canvas: Pixels, lines: _Lines, colour: tuple[int, int, int], thickness: int) -> None:
    """A dark edge keeps the line visible on any ground."""
    cv2.polylines(canvas, lines, False, (0, 0, 0), thickness + thickness // 2 + 1)
    cv2.polylines(canvas, lines, False, colour, thickness)
