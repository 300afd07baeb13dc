"""What a fold's networks see in a scene: how well each box frames, and which objects are there."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .arrays import Array, distinct, ious, most
from .centres import Heat
from .framing import Framing, Viewer
from .network import Network
from .pooling import looks
from .scene import Scene

_SAME_OBJECT_IOU = 0.45
_LEAST_DETECTION = 0.1
_SURE_DETECTION = 0.5
_MOST_DETECTIONS = 100


@dataclass(frozen=True, slots=True)
class Proposals:
    """Possible objects, found without a look at the image's labels.

    `grades` are those of `Framing`, `strengths` the detector's, and `worth` joins the two.
    `steadiness` is the IoU of each box with what it was before it was refined.
    """

    boxes: Array
    grades: Array
    strengths: Array
    worth: Array
    steadiness: Array
    looks: Array


@dataclass(frozen=True, slots=True)
class Sighting:
    """The `first` framing is of the candidates, and the `second` of the boxes that it suggests."""

    first: Framing
    second: Framing
    looks: Array
    proposals: Proposals


def sighted(scene: Scene, heat: Heat, network: Network) -> Sighting:
    viewer = Viewer(scene, heat)
    first = viewer.framing(scene.candidates.boxes, network)
    second = viewer.framing(first.better, network)
    candidates = looks(scene.grid, scene.candidates.boxes)
    return Sighting(first, second, candidates, _proposals(scene, heat, viewer, network))


def _proposals(scene: Scene, heat: Heat, viewer: Viewer, network: Network) -> Proposals:
    refined = viewer.framing(viewer.framing(heat.proposals, network).better, network)
    boxes, grades, strengths = refined.better, refined.grades, heat.strengths
    steadiness = ious(boxes, heat.proposals)
    ranks = expit(grades[:, 0]) * np.sqrt(strengths)
    if (detected := scene.detected) is not None:
        best = np.argsort(-detected.scores)[: _MOST_DETECTIONS + len(scene.labels)]
        best = best[detected.scores[best] >= _LEAST_DETECTION]
        theirs, scores = detected.boxes[best], detected.scores[best]
        framing = viewer.framing(theirs, network)
        boxes, grades = np.vstack([boxes, theirs]), np.vstack([grades, framing.grades])
        strengths = np.r_[strengths, most(ious(theirs[:, None], heat.votes) * heat.central)]
        steadiness = np.r_[steadiness, ious(theirs, framing.better)]
        ranks = np.r_[ranks, scores + (scores >= _SURE_DETECTION)]
    kept = distinct(boxes, ranks, overlap=_SAME_OBJECT_IOU)
    worth = expit(grades[kept, 0]) * np.sqrt(strengths[kept])
    boxes = boxes[kept]
    return Proposals(
        boxes, grades[kept], strengths[kept], worth, steadiness[kept], looks(scene.grid, boxes)
    )
