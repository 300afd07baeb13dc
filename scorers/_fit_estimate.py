"""Running the `fit` network on one region, and calibrating its estimate to real annotators."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import harmonic_mean

import cv2
import numpy as np
import onnxruntime
from numpy.typing import ArrayLike, NDArray

from annograde.core import Area, Pixels

from ._fit_sides import Chances, expected_iou, likeliest_sides
from ._fit_view import MARGIN, View, view_of
from ._matting import matting

MODEL = Path(__file__).with_name("fit.onnx")

# From `python -m training.calibrate`. For boxes, nearby weights rank as well. See `calibrated`.
_OUTLINE_WEIGHTS = (-0.09, 0.66, 1.57)
_BOX_WEIGHTS = (0.96, 0.75, -0.99, -0.39, 0.26)
_USUAL_MATTING = 0.4
_USUAL_LOOSENESS = 0.05
_LEAST_LOOSENESS = 0.02
_USUAL_SIDE_PIXELS = 100
_SIDE_PIXELS = (16, 300)
_KNEE_LOG_ODDS = 0.8
_IOUS = (0.01, 0.99)


@dataclass(frozen=True, slots=True)
class Estimate:
    """What the network makes of a region, in cells twice as wide as those of its view.

    `region` is the share of each cell that the region covers, and `careful` the share that a
    careful one is expected to. `passed` holds, for each place, the chance that the object's left,
    right, top and bottom lie before it. `log_odds` is that of the IoU, which `cues` then correct:
    the matting score of an outline, or the `_box_cues`.
    """

    view: View
    region: Chances
    careful: Chances
    passed: Chances
    log_odds: float
    cues: tuple[float, ...]
    matting: float | None

    @property
    def iou(self) -> float:
        weights = _BOX_WEIGHTS if self.view.is_box else _OUTLINE_WEIGHTS
        return float(calibrated(self.log_odds, self.cues, weights))

    def area(self, shares: Chances) -> float:
        """The image pixels that these shares of the cells cover."""
        return float(shares.mean() * np.linalg.det(self.view.placement))


def estimates(pixels: Pixels, shapes: Sequence[Area]) -> list[Estimate]:
    """Run the network on shapes that each have a pixel in the frame."""
    views = [view_of(pixels, shape) for shape in shapes]
    answers = [_session().run(None, {"planes": v.planes, "facts": v.facts}) for v in views]
    partings = [matting(pixels, shape) for shape in shapes]
    return list(map(_estimate, views, answers, partings, strict=True))


def _estimate(view: View, answer: Sequence[Chances], parting: float | None) -> Estimate:
    (log_odds,), maps, sides = answer
    region, frame = (cv2.resize(p, maps.shape[1:]) / np.float32(255) for p in view.planes[3:5])
    passed = sides.cumsum(axis=1) - sides / 2
    if view.is_box:
        iou = np.clip(expected_iou(sides, *view.facts[:2] * (1 - 2 * MARGIN)), *_IOUS)
        log_odds = np.log(iou / (1 - iou))
        careful = np.outer(passed[2] * (1 - passed[3]), passed[0] * (1 - passed[1])) * frame
        cues = _box_cues(view, float((region * maps[0]).sum() / (region.sum() + 1)), passed)
    else:
        careful = region * maps[0] + (frame - region) * maps[1]
        cues = (_USUAL_MATTING if parting is None else parting,)
    return Estimate(view, region, careful, passed, float(log_odds), cues, parting)


def _box_cues(view: View, fill: float, passed: Chances) -> tuple[float, ...]:
    """The share that its object fills, how far its sides stand off, and its size.

    The network is too harsh on sparse objects, whose tips it cannot make out, and is right more
    often about a loose side than a tight one. A slip of a pixel, which it cannot see, costs a
    small box more.
    """
    left, right, top, bottom = likeliest_sides(passed)
    gaps = sum(max(place - MARGIN, 0) for place in (left, 1 - right, top, 1 - bottom))
    looseness = gaps / (1 - 2 * MARGIN) + _LEAST_LOOSENESS
    side = np.clip(harmonic_mean(view.facts[:2].tolist()) * (1 - 2 * MARGIN), *_SIDE_PIXELS)
    return fill, math.log(looseness / _USUAL_LOOSENESS), math.log(side / _USUAL_SIDE_PIXELS)


def calibrated(
    log_odds: ArrayLike, cues: ArrayLike, weights: Sequence[float]
) -> NDArray[np.float64]:
    """The IoU for the network's log-odds, given an offset, a flattening and each cue's weight.

    The flattening applies to estimates above about 0.7, where the truth itself is in doubt. Those
    below 0.5 are left alone, since the weights were fitted on few blunders.
    """
    offset, flattening, *of_cues = weights
    trust = np.clip(np.divide(log_odds, 2 * _KNEE_LOG_ODDS), 0, 1)
    moved = np.add(log_odds, trust * (offset + np.dot(cues, of_cues)))
    flattened = np.minimum(moved, _KNEE_LOG_ODDS + flattening * (moved - _KNEE_LOG_ODDS))
    return np.asarray(1 / (1 + np.exp(-flattened)))


@cache
def _session() -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(MODEL, options, providers=["CPUExecutionProvider"])
