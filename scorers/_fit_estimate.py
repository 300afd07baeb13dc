"""Running the `fit` network on one region, and calibrating its estimate to real annotators."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from numpy.typing import ArrayLike, NDArray

from annograde.core import Area, Pixels

from ._fit_view import View, view_of
from ._matting import matting

MODEL = Path(__file__).with_name("fit.onnx")

Chances = NDArray[np.float32]

# What `python -m training.calibrate` prints for this model. See `calibrated`.
_OUTLINE_WEIGHTS = (-0.38, 1.9, 0.71)
_BOX_WEIGHTS = (0.84, -1.32, 1.0)
_USUAL_MATTING = 0.4
_CLEAR_MATTING = 0.55
_KNEE_LOG_ODDS = 0.8


@dataclass(frozen=True, slots=True)
class Estimate:
    """What the network makes of a region, in cells twice as wide as those of its view.

    `region` is the share of each cell that the region covers, and `careful` the share that a
    careful one is expected to. `passed` holds, for each place, the chance that the object's left,
    right, top and bottom lie before it. `log_odds` is that of the IoU, which `cue` then corrects:
    the matting score of an outline, or the share of a box that its object fills.
    """

    view: View
    region: Chances
    careful: Chances
    passed: Chances
    log_odds: float
    cue: float
    matting: float | None

    @property
    def iou(self) -> float:
        weights = _BOX_WEIGHTS if self.view.is_box else _OUTLINE_WEIGHTS
        return float(calibrated(self.log_odds, self.cue, weights))

    def area(self, shares: Chances) -> float:
        """The image pixels that these shares of the cells cover."""
        return float(shares.mean() * np.linalg.det(self.view.placement))


def estimate(pixels: Pixels, shape: Area) -> Estimate:
    """Run the network on a shape that has a pixel in the frame."""
    view = view_of(pixels, shape)
    log_odds, maps, sides = _session().run(None, {"planes": view.planes, "facts": view.facts})
    region, frame = (cv2.resize(p, maps.shape[1:]) / np.float32(255) for p in view.planes[3:])
    passed = sides.cumsum(axis=1) - sides / 2
    parting = matting(pixels, shape)
    if view.is_box:
        careful = np.outer(passed[2] * (1 - passed[3]), passed[0] * (1 - passed[1])) * frame
        # The network is too harsh on boxes around sparse objects, whose tips it cannot make out.
        cue = float((region * maps[0]).sum() / (region.sum() + 1))
    else:
        careful = region * maps[0] + (frame - region) * maps[1]
        cue = _USUAL_MATTING if parting is None else min(parting, _CLEAR_MATTING)
    return Estimate(view, region, careful, passed, float(log_odds[0]), cue, parting)


def calibrated(
    log_odds: ArrayLike, cue: ArrayLike, weights: Sequence[float]
) -> NDArray[np.float64]:
    """The IoU for the network's log-odds, given an offset, the cue's weight and a flattening.

    The flattening applies to estimates above about 0.7, where the truth itself is in doubt. Those
    below 0.5 are left alone, since the weights were fitted on few blunders.
    """
    offset, weight, flattening = weights
    trust = np.clip(np.divide(log_odds, 2 * _KNEE_LOG_ODDS), 0, 1)
    moved = np.add(log_odds, trust * (offset + np.multiply(weight, cue)))
    flattened = np.minimum(moved, _KNEE_LOG_ODDS + flattening * (moved - _KNEE_LOG_ODDS))
    return np.asarray(1 / (1 + np.exp(-flattened)))


@cache
def _session() -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(MODEL, options, providers=["CPUExecutionProvider"])
