"""One image as the learned checks see it. All coordinates are in cells of its grid."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array

FOLDS = 4
DRAWN, MISPLACED, STRAY = range(3)
"""What a candidate is: somebody's work, or a decoy that we made from it."""


@dataclass(frozen=True, slots=True)
class Candidates:
    """The image's objects, in order, and then any decoys. `sources` are the objects they came from.

    `fits` are the scores of `fit`, and `fitted` the boxes where it would put them.
    """

    boxes: Array
    kinds: Array
    sources: Array
    fits: Array
    fitted: Array


@dataclass(frozen=True, slots=True)
class Detected:
    """What a user's own model found. A label that the dataset lacks is -1."""

    boxes: Array
    labels: Array
    scores: Array


@dataclass(frozen=True, slots=True)
class Scene:
    """`grid` is (rows, columns, features), and `jpeg` a picture of the same cells.

    `labels` number the objects' classes, and `close_ups` describe their crops. Nothing is learned
    or said about what lies in `crowds`. Copies of an image share a `group`. `detected` is None
    unless the user gave detections for this image.
    """

    grid: Array
    jpeg: bytes
    candidates: Candidates
    labels: Array
    close_ups: Array
    crowds: Array
    group: int
    detected: Detected | None = None

    @property
    def boxes(self) -> Array:
        return self.candidates.boxes[: len(self.labels)]

    @property
    def fold(self) -> int:
        return self.group % FOLDS

    @property
    def size(self) -> Array:
        return np.array(self.grid.shape[1::-1], np.float32)

    @property
    def centres(self) -> Array:
        """The x and y of every cell, row by row."""
        rows, columns = np.indices(self.grid.shape[:2], np.float32).reshape(2, -1)
        return np.column_stack([columns, rows]) + 0.5
