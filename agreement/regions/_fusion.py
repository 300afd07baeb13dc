"""One region from several annotators' regions of an object."""

from collections.abc import Sequence

import cv2
import numpy as np

from annograde.core import Area, Bits, Bounds, Box, Mask, Window, rasterise

from .._arrays import Floats
from ._quality import TYPICAL_QUALITY

_MAX_SIDE = 4096
_WEIGHT_POWER = 3
_REACH = 0.04
"""Boundaries this close, as a share of the object's thickness, are averaged and not voted on."""
_INSET = 0.08
"""People draw a little outside an object, so the mean boundary is drawn in by this much reach."""


def consensus_region(shapes: Sequence[Area], qualities: Sequence[float | None]) -> Area:
    """The region that one object's shapes agree on, in which a better shape counts for more.

    Boxes give a box. Outlines give a mask, and any boxes beside them are passed over. Where the
    boundaries run close they are averaged, which cancels jitter; where they part, the weighted
    majority decides, so one slip does not pull the result. If nothing is agreed, the best stands.

    >>> consensus_region([Box(0, 0, 50, 50), Box(2, 0, 50, 50)], [0.9, 0.9])
    Box(x=1.0, y=0.0, width=50.0, height=50.0, rotation=0.0)
    """
    known = np.array([TYPICAL_QUALITY if quality is None else quality for quality in qualities])
    order: list[int] = np.argsort(-known, kind="stable").tolist()
    order = [at for at in order if not isinstance(shapes[at], Box)] or order
    voters = [shapes[at] for at in order]
    weights = (1.05 - known[order]) ** -_WEIGHT_POWER
    weights /= weights.sum()
    if len(voters) == 1:
        return voters[0]
    if boxes := [shape for shape in voters if isinstance(shape, Box)]:
        return _fused_boxes(boxes, weights)
    return _fused_outlines(voters, weights) or voters[0]


def _fused_outlines(shapes: Sequence[Area], weights: Floats) -> Mask | None:
    corners = np.array([shape.bounds for shape in shapes]).reshape(-1, 2)
    window = Window.around(Bounds.of(corners), max_side=_MAX_SIDE)
    field = np.zeros((window.rows, window.columns), dtype=np.float32)
    reach = 0.0
    for shape, weight in zip(shapes, weights.tolist(), strict=True):
        inside = np.pad(rasterise(shape, window), 1)
        depth = (_distance(inside) - _distance(~inside))[1:-1, 1:-1]
        reach = reach or 1 + _REACH * 2 * max(float(depth.max()), 0.0)
        field += weight * np.clip(depth, -reach, reach)
    # No cell is drawn in that every shape covers.
    bits = field > min(_INSET * reach, 0.9)
    return Mask.from_bits(bits, window.bounds) if bits.any() else None


def _distance(inside: Bits) -> Floats:
    return np.asarray(cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 3))


def _fused_boxes(boxes: Sequence[Box], weights: Floats) -> Box:
    """Each side and the turn, measured along the axes of the first box."""
    _, along, _, across = Box(0, 0, 1, 1, boxes[0].rotation).outline
    axes = np.array([along, across])
    quarters, turns = np.divmod(np.array([b.rotation for b in boxes]) - boxes[0].rotation + 45, 90)
    sizes = np.array([(box.width, box.height) for box in boxes])
    sizes = np.where(quarters[:, None] % 2, sizes[:, ::-1], sizes)
    centres = np.array([box.outline.mean(axis=0) for box in boxes]) @ axes.T
    reach = 1 + _REACH * sizes[0]
    low, high = (_robust_mean(centres + side * sizes / 2, weights, reach) for side in (-1, 1))
    width, height = np.maximum(high - low, 0).tolist()
    rotation = boxes[0].rotation + float(weights @ (turns - 45))
    x, y = (low + high) / 2 @ axes - Box(0, 0, width, height, rotation).outline.mean(axis=0)
    return Box(*(np.round([x, y, width, height, rotation], 4) + 0.0).tolist())


def _robust_mean(values: Floats, weights: Floats, reach: Floats) -> Floats:
    """Each column's mean, with values far from the weighted median brought within reach of it."""
    middle = np.quantile(values, 0.5, axis=0, weights=weights, method="inverted_cdf")
    found: Floats = middle + weights @ np.clip(values - middle, -2 * reach, 2 * reach)
    return found
