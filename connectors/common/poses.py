"""The keypoints of an object, which are carried from a source to an export."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from annograde.core import Size, Vertices, as_vertices


@dataclass(frozen=True, slots=True, eq=False)
class Pose:
    """A region's origin: rows of x, y and COCO's visibility, in an image of size `frame`."""

    triples: NDArray[np.float64]
    frame: Size | None

    @classmethod
    def of(cls, numbers: ArrayLike, frame: Size | None) -> Pose:
        """From a flat list. Raises `ValueError` unless it is made of triples."""
        return cls(np.reshape(np.asarray(numbers, dtype=np.float64), (-1, 3)), frame)

    @property
    def placed(self) -> Vertices:
        """The points that were given a place. Raises `ItemError` if there are none."""
        return as_vertices(self.triples[self.triples[:, 2] > 0, :2])
