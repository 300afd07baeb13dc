"""A user's own detections, as columns of evidence. Without any, the columns are zero."""

import numpy as np

from .arrays import Array, ious, most
from .scene import Detected

_ON_THE_OBJECT_IOU = 0.5
_SURE = 0.5


def support(boxes: Array, detected: Detected | None) -> Array:
    """(boxes, 8): how surely and how closely something was detected at each box."""
    if detected is None:
        return np.zeros((len(boxes), 8))
    overlaps, scores = ious(boxes[:, None], detected.boxes), detected.scores
    at = most((overlaps > _ON_THE_OBJECT_IOU) * scores)
    near = most((overlaps > _ON_THE_OBJECT_IOU / 2) * scores)
    closest = [most(overlaps), most(overlaps * (scores >= _SURE)), most(overlaps**2 * scores)]
    return np.column_stack([np.ones(len(boxes)), at, near, np.log(1.002 - at), at**8, *closest])


def class_support(boxes: Array, detected: Detected | None, classes: int) -> Array:
    """(boxes, classes): the best score of a detection of each class at each box."""
    table = np.zeros((len(boxes), classes + 1))
    if detected is not None:
        overlaps = ious(boxes[:, None], detected.boxes)
        box, found = np.nonzero(overlaps > _ON_THE_OBJECT_IOU * 0.8)
        scores = detected.scores[found] * np.sqrt(overlaps[box, found])
        np.maximum.at(table, (box, detected.labels[found]), scores)
    return table[:, :classes]


def snapped(boxes: Array, detected: Detected | None) -> Array:
    """Each box, or the sure detection that is closest to it."""
    if detected is None or not len(detected.boxes):
        return boxes
    overlaps = ious(boxes[:, None], detected.boxes) * (detected.scores >= _SURE)
    near = most(overlaps)[:, None] > _ON_THE_OBJECT_IOU
    return np.where(near, detected.boxes[overlaps.argmax(axis=1)], boxes)
