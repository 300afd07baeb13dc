"""The learned scorer: how well a region fits the object under it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from annograde.core import Area, Box, Pixels, Polygon, Size

from ._fit_view import SIDE, View, view_of
from ._reason import reason

MODEL = Path(__file__).with_name("fit.onnx")

_Chances = NDArray[np.float32]
_LEAST_RING_CELLS = 40
_TOLERANCE_CELLS = 0.8


@dataclass(frozen=True, slots=True)
class Fit:
    """A region's estimated IoU with a careful annotation, and its likeliest fault.

    Every region has a `reason`, however good it is. `suggestion` is where it should be.
    """

    iou: float
    reason: str
    suggestion: Area | None = None


def fit(pixels: Pixels, shapes: Sequence[Area], *, suggest: bool = False) -> list[Fit]:
    """Estimate each region's IoU with a careful annotation of its object: 0 to 1, higher is better.

    A small network sees the region and the pixels around it, and knows nothing of its class or of
    the other regions. It maps where the object lies, and sums up how far the region is from that.
    A box is compared with the tightest box around the object at the same angle. Only what lies
    within the frame counts, and each shape must have a pixel there.

    >>> pixels = np.zeros((100, 100, 3), dtype=np.uint8)
    >>> pixels[30:70, 30:70] = 200
    >>> tight, loose = fit(pixels, [Box(30, 30, 40, 40), Box(22, 22, 56, 56)])
    >>> tight.iou > 0.9 > loose.iou, loose.reason
    (True, 'too loose')
    """
    return [_fit(pixels, shape, suggest=suggest) for shape in shapes]


def _fit(pixels: Pixels, shape: Area, *, suggest: bool) -> Fit:
    view = view_of(pixels, shape)
    iou, maps, sides = _session().run(None, {"planes": view.planes, "facts": view.facts})
    region, frame = (
        cv2.resize(plane, maps.shape[1:]) / np.float32(255) for plane in view.planes[3:]
    )
    suggestion: Area | None = None
    if isinstance(shape, Box):
        passed = sides.cumsum(axis=1) - sides / 2
        careful = np.outer(passed[2] * (1 - passed[3]), passed[0] * (1 - passed[1])) * frame
        if suggest:
            suggestion = _box(passed, view, shape)
    else:
        careful = region * maps[0] + (frame - region) * maps[1]
        if suggest:
            suggestion = _polygon(careful, view, (pixels.shape[1], pixels.shape[0]))
    return Fit(float(iou[0]), reason(careful - region), suggestion)


@cache
def _session() -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(MODEL, options, providers=["CPUExecutionProvider"])


def _box(passed: _Chances, view: View, drawn: Box) -> Box | None:
    """The box whose sides are as likely to lie further in as further out."""
    places = (np.arange(passed.shape[1]) + 0.5) / passed.shape[1]
    left, right, top, bottom = (np.interp(0.5, side, places) for side in passed)
    if right <= left or bottom <= top:
        return None
    x, y = view.in_image(np.array([left, top]))
    width, height = view.facts[:2] * (right - left, bottom - top)
    return Box(*np.round([x, y, width, height], 1).tolist(), drawn.rotation)


def _polygon(careful: _Chances, view: View, size: Size) -> Polygon | None:
    """The outline of the cells that more likely than not belong to the object."""
    inside = (cv2.resize(careful, (SIDE, SIDE)) > 0.5).astype(np.uint8)
    rings, links = cv2.findContours(inside, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    parts: dict[int, list[NDArray[np.float64]]] = {}
    for index, ring in enumerate(rings):
        parent = links[0, index, 3]
        corners = cv2.approxPolyDP(ring, _TOLERANCE_CELLS, closed=True)[:, 0]
        if cv2.contourArea(corners) >= _LEAST_RING_CELLS and (parent < 0 or parent in parts):
            vertices = view.in_image((corners + 0.5) / SIDE).clip(0, size).round(1)
            parts.setdefault(index if parent < 0 else parent, []).append(vertices)
    return Polygon.from_parts(parts.values()) if parts else None
