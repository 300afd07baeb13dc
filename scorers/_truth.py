"""The paper's ground truth: how close a region is to a careful annotation of its object."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from annograde.core import Area, Bounds, Box, Mask, Polygon, Vertices, Window, iou, rasterise

_BOUNDARY_POINTS = 300
_SIDE = 1024


@dataclass(frozen=True, slots=True)
class GroundTruth:
    """For each pair: the overlap, the summed boundary distance in pixels, and the paper's score."""

    iou: NDArray[np.float64]
    distance: NDArray[np.float64]
    score: NDArray[np.float64]


def ground_truth(pairs: Iterable[tuple[Area, Area]]) -> GroundTruth:
    """Compare each (drawn, careful) pair of a group. The score runs from 0 to 1, the best.

    Vittayakorn and Hays (2011), sections 2.3 and 2.4: half is IoU, and half is
    `1 - distance / largest distance in the group`. The distance sums a Kuhn-Munkres matching of
    300 points on each boundary, which the paper draws at random and we space evenly. Where one
    shape of a pair is a box, the other is replaced by the box around it.

    >>> careful = Box(0, 0, 40, 40)
    >>> ground_truth([(careful, careful), (Box(0, 0, 40, 20), careful)]).score.tolist()
    [1.0, 0.25]
    """
    alike = (comparable(drawn, careful) for drawn, careful in pairs)
    measured = [(iou(*pair), _boundary_distance(*pair)) for pair in alike]
    overlap, distance = np.array(measured).reshape(-1, 2).T
    closeness = 1 - distance / (distance.max(initial=0) or 1)
    return GroundTruth(overlap, distance, (overlap + closeness) / 2)


def comparable(first: Area, second: Area) -> tuple[Area, Area]:
    """Two shapes of one kind: beside a box, an outline becomes the box around it, turned alike."""
    if isinstance(first, Box) and not isinstance(second, Box):
        return first, _box_around(second, first.rotation)
    if isinstance(second, Box) and not isinstance(first, Box):
        return _box_around(first, second.rotation), second
    return first, second


def _box_around(shape: Area, rotation: float) -> Box:
    if rotation % 360 == 0:
        return Box.from_bounds(shape.bounds)
    _, along, _, across = Box(0, 0, 1, 1, rotation).outline
    axes = np.array([along, across])
    turned = Bounds.of(np.concatenate(_rings(shape)) @ axes.T)
    x, y = np.array([turned.left, turned.top]) @ axes
    return Box(x, y, turned.width, turned.height, rotation)


def _boundary_distance(first: Area, second: Area) -> float:
    distances = cdist(_spaced(_rings(first)), _spaced(_rings(second)))
    return float(distances[linear_sum_assignment(distances)].sum())


def _rings(shape: Area) -> list[Vertices]:
    """The boundary, holes included. It is traced on pixels, so that masks and polygons agree."""
    if not isinstance(shape, Mask | Polygon):
        return [shape.outline]
    window = Window.around(shape.bounds, max_side=_SIDE)
    bits = rasterise(shape, window).view(np.uint8)
    contours, _ = cv2.findContours(bits, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    step, corner = (window.step_x, window.step_y), (window.left, window.top)
    traced = [(contour[:, 0] + 0.5) * step + corner for contour in contours]
    return traced or [Box.from_bounds(shape.bounds).outline]


def _spaced(rings: list[Vertices]) -> Vertices:
    """Points at even steps along the rings, taken one after another."""
    starts = np.concatenate(rings)
    sides = np.concatenate([np.roll(ring, -1, axis=0) for ring in rings]) - starts
    travelled = np.concatenate([[0], np.cumsum(np.hypot(*sides.T))])
    stops = np.linspace(0, travelled[-1], _BOUNDARY_POINTS, endpoint=False)
    place = np.interp(stops, travelled, np.arange(len(travelled)))
    side = np.minimum(place.astype(int), len(sides) - 1)
    spaced: Vertices = starts[side] + sides[side] * (place - side)[:, None]
    return spaced
