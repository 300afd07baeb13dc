"""A light detector: each cell says whether an object is centred there, and how large it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from scipy.special import expit

from .arrays import Array, Each, covered, distinct, ious, sides, unit, within
from .folds import for_each_fold
from .network import Network, Recipe, trained
from .scene import Scene

_RECIPE = Recipe(hidden=(128, 64), outputs=6, steps=1200, rate=4e-3, decay=0.5, dropout=0.2)
_RING = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]
_AROUND = np.array(
    [(down * far, across * far) for far in (1, 2, 3, 5, 8) for down, across in _RING]
)
_THREE_CELLS_AWAY = [17, 19, 20, 22]
_SHARE_OF_BACKGROUND = 0.1
_SHARE_BESIDE_OBJECTS = 0.3
_CELLS_PER_OBJECT = 10
_MOST_OBJECTS = 6000
_LEAST_HEAT = 0.08
_MOST_CELLS = 400
_MOST_PROPOSALS = 40
_SPARE_PROPOSALS = 3


@dataclass(frozen=True, slots=True)
class Heat:
    """For each cell: how `central` it is to an object, whether `inside` one, and that one's box.

    `proposals` are the objects that the cells agree on, with their `strengths`, best first.
    """

    central: Array
    inside: Array
    votes: Array
    proposals: Array
    strengths: Array


def learn_centres(scenes: Sequence[Scene], each: Each) -> list[Network]:
    share = min(1, _MOST_OBJECTS / sum(len(scene.labels) for scene in scenes))
    examples = partial(_examples, share=share)
    train = partial(trained, slope=_slope, recipe=_RECIPE)
    return for_each_fold(scenes, examples, train, each, "where objects are")


def heat_of(scene: Scene, network: Network) -> Heat:
    centres = scene.centres
    answers = network(_features(scene.grid, np.arange(len(centres))))
    central, inside = expit(answers[:, :2].T)
    size = np.exp(answers[:, 4:].clip(-2, 5))
    middle = centres + answers[:, 2:4] * np.sqrt(size.clip(1))
    votes = within(np.hstack([middle - size / 2, middle + size / 2]), scene.size)
    warm = np.argsort(-central)[: _MOST_CELLS + 2 * len(scene.labels)]
    warm = warm[central[warm] > _LEAST_HEAT]
    peaks = warm[distinct(votes[warm], central[warm], overlap=0.4)]
    peaks = peaks[: _MOST_PROPOSALS + 2 * len(scene.labels)]
    overlaps = ious(votes[peaks, None], votes[warm])
    weights = (overlaps > 0.5) * overlaps * central[warm] ** 2
    proposals = weights @ votes[warm] / weights.sum(axis=1, keepdims=True)
    # Where the detector makes no mistakes, these show what a false proposal is like.
    spare = np.random.default_rng(scene.group).integers(len(votes), size=_SPARE_PROPOSALS)
    proposals = np.vstack([proposals, votes[spare]])
    return Heat(central, inside, votes, proposals, central[np.r_[peaks, spare]])


def _features(grid: Array, cells: Array) -> Array:
    """A cell's token, its neighbours', and how alike they are, which holds for any class."""
    rows, columns, _ = grid.shape
    tokens = grid.reshape(rows * columns, -1)
    blurred = cv2.blur(np.ascontiguousarray(grid[..., :64]), (3, 3)).reshape(len(tokens), -1)
    y, x = np.divmod(cells, columns)
    ys, xs = y[:, None] + _AROUND[:, 0], x[:, None] + _AROUND[:, 1]
    in_frame = (ys >= 0) & (ys < rows) & (xs >= 0) & (xs < columns)
    around = ys.clip(0, rows - 1) * columns + xs.clip(0, columns - 1)
    directions = unit(tokens)
    alike = directions[cells] @ directions.T
    parts = [
        tokens[cells],
        tokens[:, :24][around[:, :8]].reshape(-1, 8 * 24),
        blurred[cells],
        blurred[:, :16][around[:, _THREE_CELLS_AWAY]].reshape(-1, 4 * 16),
        np.take_along_axis(alike, around, axis=1) * in_frame * 5,
        alike.mean(axis=1, keepdims=True) * 10,
        np.column_stack([x, y, columns - 1 - x, rows - 1 - y]).clip(max=6) / 3,
    ]
    return np.hstack(parts, dtype=np.float32)


def _examples(scene: Scene, share: float) -> tuple[Array, Array]:
    """About as many cells of each object, whatever its size, and a share of all the others."""
    centres = scene.centres
    squares = np.hstack([centres - 0.5, centres + 0.5])
    targets, shares = _targets(scene.boxes, centres)
    targets[:, 1] = covered(squares, scene.boxes)
    cores = (shares > 0.03).reshape(scene.grid.shape[:2]).astype(np.uint8)
    beside = cv2.dilate(cores, np.ones((3, 3), np.uint8)).ravel() * _SHARE_BESIDE_OBJECTS
    chances = np.maximum(_SHARE_OF_BACKGROUND + shares * _CELLS_PER_OBJECT, beside).clip(max=1)
    chances *= (covered(squares, scene.crowds) < 0.5) | (shares > 0)
    cells = np.flatnonzero(
        np.random.default_rng(scene.group).random(len(chances)) < chances * share
    )
    return _features(scene.grid, cells), targets[cells]


def _targets(boxes: Array, centres: Array) -> tuple[Array, Array]:
    """Each cell's six outputs and the weight of its box; and its share of its object's weight."""
    targets = np.zeros((len(centres), 7), np.float32)
    if not len(boxes):
        return targets, np.zeros(len(centres))
    size = sides(boxes)
    offsets = boxes[:, :2] + size / 2 - centres[:, None]
    distances = ((offsets / np.maximum(size / 4, 0.55)) ** 2).sum(axis=2)
    distances -= distances.min(axis=0)
    nearest = distances.argmin(axis=1)
    targets[:, 0] = np.exp(-distances.min(axis=1).clip(max=40) / 2)
    targets[:, 2:4] = offsets[np.arange(len(centres)), nearest] / np.sqrt(size[nearest].clip(1))
    targets[:, 4:6] = np.log(size[nearest].clip(0.3))
    targets[:, 6] = weights = targets[:, 0] * (targets[:, 0] > 0.15)
    return targets, weights / np.bincount(nearest, weights)[nearest].clip(1e-6)


def _slope(outputs: Array, targets: Array) -> Array:
    """Cross-entropy for the two chances, and Huber's loss for the box."""
    chances = (expit(outputs[:, :2]) - targets[:, :2]) * (2, 0.5)
    box = (5 * (outputs[:, 2:] - targets[:, 2:6])).clip(-1, 1) * targets[:, 6:] * 0.7
    return np.hstack([chances, box])
