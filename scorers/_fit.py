"""The learned scorer: how well a region fits the object under it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from annograde.core import GOOD, Area, Box, Pixels, Polygon, Size

from ._band import REGIONS_AT_ONCE
from ._fit_estimate import Estimate, estimates
from ._fit_sides import Chances, likeliest_sides
from ._fit_view import SIDE, View
from ._grade import grade
from ._reason import reason

_LEAST_RING_CELLS = 40
_TOLERANCE_CELLS = 0.8
_MOST_FURTHER_LOOKS = 4
_SURE = 0.7
_RIM_CELLS = 5
_LEAST_RIM_CELLS = 20
_LEAST_IOU_OF_FOLLOWED_BOX = 0.6
_LEAST_FOLLOWED_PIXELS = 20


@dataclass(frozen=True, slots=True)
class Fit:
    """A region's estimated IoU with a careful annotation, and its likeliest fault.

    Every region has a `reason`, however good it is. `suggestion` is where it should be.
    `matting` is that scorer's result, which the estimate uses.
    """

    iou: float
    reason: str
    suggestion: Area | None = None
    matting: float | None = None


def fit(
    pixels: Pixels, shapes: Sequence[Area], *, suggest: bool | Literal["unless good"] = False
) -> list[Fit]:
    """Estimate each region's IoU with a careful annotation of its object: 0 to 1, higher is better.

    A small network sees the region and the pixels around it, and knows nothing of its class or of
    the other regions. It maps where the object lies, and sums up how far the region is from that.
    A box is compared with the tightest box around the object at the same angle. Only what lies
    within the frame counts, and each shape must have a pixel there.

    >>> pixels = np.zeros((100, 100, 3), dtype=np.uint8)
    >>> pixels[30:70, 30:70] = 200
    >>> tight, loose = fit(pixels, [Box(30, 30, 40, 40), Box(22, 22, 56, 56)])
    >>> tight.iou > 0.8 > loose.iou, loose.reason
    (True, 'too loose')
    """
    batches = (shapes[at : at + REGIONS_AT_ONCE] for at in range(0, len(shapes), REGIONS_AT_ONCE))
    return [
        _fit(pixels, shape, first, suggest=suggest)
        for batch in batches
        for shape, first in zip(batch, estimates(pixels, batch), strict=True)
    ]


def _fit(pixels: Pixels, shape: Area, first: Estimate, *, suggest: bool | str) -> Fit:
    last = first
    # A view shows little beyond its region. Where the object runs on, it is followed.
    for _ in range(_MOST_FURTHER_LOOKS):
        if not (_runs_on(last) and (grown := _suggestion(last, shape, pixels))):
            break
        (last,) = estimates(pixels, [grown])
    iou = first.iou
    if last is not first:
        shared = first.area(np.minimum(first.careful, first.region))
        whole = max(last.area(last.careful), first.area(first.careful))
        overlap = shared / (first.area(first.region) + whole - shared)
        iou = min(iou, max(overlap, _floor(shape)))
    if suggest == "unless good":
        suggest = grade(iou, shape) != GOOD
    return Fit(
        iou,
        reason(first.careful - first.region),
        _suggestion(last, shape, pixels) if suggest else None,
        first.matting,
    )


def _floor(shape: Area) -> float:
    """How low following may bring an estimate.

    From a right box it often leads into a neighbour, or from a bridge onto its road. From a tiny
    one, blur alone leads it on.
    """
    if not isinstance(shape, Box):
        return 0.0
    is_tiny = min(shape.width, shape.height) < _LEAST_FOLLOWED_PIXELS
    return 1.0 if is_tiny else _LEAST_IOU_OF_FOLLOWED_BOX


def _runs_on(seen: Estimate) -> bool:
    """Whether the object surely reaches the edge of the view."""
    sure = seen.careful > _SURE
    inner = sure[_RIM_CELLS:-_RIM_CELLS, _RIM_CELLS:-_RIM_CELLS]
    return bool(np.count_nonzero(sure) - np.count_nonzero(inner) >= _LEAST_RIM_CELLS)


def _suggestion(seen: Estimate, drawn: Area, pixels: Pixels) -> Area | None:
    if isinstance(drawn, Box):
        return _box(seen.passed, seen.view, drawn)
    return _polygon(seen.careful, seen.view, (pixels.shape[1], pixels.shape[0]))


def _box(passed: Chances, view: View, drawn: Box) -> Box | None:
    left, right, top, bottom = likeliest_sides(passed)
    if right <= left or bottom <= top:
        return None
    x, y = view.in_image(np.array([left, top])).round(1).tolist()
    width, height = (view.facts[:2] * (right - left, bottom - top)).round(1).tolist()
    return Box(x, y, width, height, drawn.rotation)


def _polygon(careful: Chances, view: View, size: Size) -> Polygon | None:
    """The outline of the cells that more likely than not belong to the object."""
    inside = (cv2.resize(careful, (SIDE, SIDE)) > 0.5).astype(np.uint8)
    rings, links = cv2.findContours(inside, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    parts: dict[int, list[NDArray[np.float64]]] = {}
    for index, ring in enumerate(rings):
        parent = links[0, index, 3]
        corners = cv2.approxPolyDP(ring, _TOLERANCE_CELLS, closed=True)[:, 0]
        if cv2.contourArea(corners) >= _LEAST_RING_CELLS and (parent < 0 or parent in parts):
            vertices = (
                view.in_image((corners.astype(np.float64) + 0.5) / SIDE).clip(0, size).round(1)
            )
            parts.setdefault(index if parent < 0 else parent, []).append(vertices)
    return Polygon.from_parts(parts.values()) if parts else None
