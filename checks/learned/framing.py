"""How well a box frames its object, and where its sides belong, by this dataset's own habits.

A network learns from the dataset's boxes, from shaken copies and from boxes on the background.
Most of what it sees holds for any class and any of the eight ways to turn a box over, so few
examples are enough.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from .arrays import Array, Each, covered, ious, most, outward, pushed, sides, unit, within
from .centres import Heat
from .folds import for_each_fold
from .network import Network, Recipe, trained
from .pooling import CORE, OUTSIDE, SIDE, Planes, pooled
from .scene import Scene

_RECIPE = Recipe(hidden=(96, 64), outputs=7, steps=1600, rate=3e-3, decay=0.3, dropout=0.1)
_SHAKEN_IN_ALL = 32_000
_SHAKEN_PER_OBJECT = (1, 24)
_SHAKES = (0.02, 0.06, 0.12, 0.2, 0.28)
_MOST_OBJECTS = 60
_DEPTH = 48
_BOXES_AT_ONCE = 128
_MOVE_UNIT = 0.25
_CLOSE_IOU = 0.7
_COARSE = 4
_THIRDS = np.eye(_COARSE, dtype=np.float32).repeat(SIDE // _COARSE, axis=1) * _COARSE / SIDE
_TO_COARSE = np.kron(_THIRDS, _THIRDS)
_TURNS = range(8)
_TURNS_TRIED = (0, 3, 5, 6)
# The layout of the features: fine maps, coarse maps, and sets of a number for each side.
_FINE_MAPS, _COARSE_MAPS, _SETS_OF_SIDES = 7, 5, 5
_OUTWARD_MOVES = slice(3, 7)


@dataclass(frozen=True, slots=True)
class Framing:
    """For each box, `grades`: the log-odds of its IoU, of its being good and of its being on an
    object at all. And the `better` box."""

    grades: Array
    better: Array


def is_close(grades: Array) -> Array:
    """Whether each box is likely near enough to its object to be drawn without a person."""
    return np.asarray(expit(grades[:, 0]) >= _CLOSE_IOU)


class Viewer:
    """Describes boxes in one scene."""

    def __init__(self, scene: Scene, heat: Heat) -> None:
        self._size, self._heat = scene.size, heat
        self._planes = Planes(scene.jpeg)
        maps = np.column_stack([heat.central, heat.inside, np.ones_like(heat.inside)])
        self._grid = np.dstack([scene.grid[..., :_DEPTH], maps.reshape(*scene.grid.shape[:2], 3)])

    def framing(self, boxes: Array, network: Network) -> Framing:
        features = self.features(boxes)
        answers = np.zeros((len(boxes), _RECIPE.outputs), np.float32)
        for turn in _TURNS_TRIED:
            answer = network(_turned(features, turn))
            answer[:, _OUTWARD_MOVES] = answer[:, _OUTWARD_MOVES][:, np.argsort(_SIDE_ORDERS[turn])]
            answers += answer / len(_TURNS_TRIED)
        better = pushed(boxes, answers[:, _OUTWARD_MOVES] * _MOVE_UNIT)
        return Framing(answers[:, :3], within(better, self._size))

    def features(self, boxes: Array) -> Array:
        if not len(boxes):
            return np.zeros((0, _FEATURES), np.float32)
        parts = range(0, len(boxes), _BOXES_AT_ONCE)
        return np.vstack([self._features(boxes[at : at + _BOXES_AT_ONCE]) for at in parts])

    def _features(self, boxes: Array) -> Array:
        means = pooled(self._grid, boxes)
        tokens, (central, inside, in_frame) = means[..., :_DEPTH], means.T[_DEPTH:].swapaxes(1, 2)
        core, around = CORE @ tokens, OUTSIDE @ tokens
        lengths = np.sqrt(np.einsum("bpd,bpd->bp", tokens, tokens)) + 1e-3
        alike = (tokens @ unit(core)[..., None])[..., 0] / lengths
        apart = core - around
        nearer = (tokens @ apart[..., None])[..., 0] - (around * apart).sum(axis=1, keepdims=True)
        nearer *= in_frame / ((apart**2).sum(axis=1, keepdims=True) + 1)

        pixels = self._planes.pooled(boxes)
        tints = pixels[..., :3] - (CORE @ pixels[..., :3])[:, None]
        tint = np.sqrt(np.einsum("bpd,bpd->bp", tints, tints)) * in_frame
        tint /= tint.mean(axis=1, keepdims=True) + 3
        edges = np.maximum(pixels[..., 3:], 0).transpose(2, 0, 1)
        busy = edges.mean(axis=(0, 2))[:, None] + 2

        size = np.log(sides(boxes))
        of_sides, of_votes = self._votes(boxes)
        parts = [
            *(np.sqrt(edges / busy) * 1.5),
            *(alike * 2, nearer * 1.5, central * 3, inside * 2, tint * 0.7),
            in_frame @ _TO_COARSE.T,
            *(_TO_COARSE @ tokens[..., : _COARSE_MAPS - 1] / 2).transpose(2, 0, 1),
            *of_sides,
            np.tile(3 * size - size.sum(axis=1, keepdims=True), 2),
            *(of_votes, core * 0.7, around[:, :16] * 0.7, np.abs(np.diff(size)) * 3, np.log(busy)),
            np.zeros((len(boxes), 3)),
        ]
        return np.hstack(parts, dtype=np.float32)

    def _votes(self, boxes: Array) -> tuple[list[Array], Array]:
        """Where the cells that voted for a similar box would put each side, and how surely."""
        central, votes = self._heat.central, self._heat.votes
        overlaps = ious(boxes[:, None], votes)
        of_sides, others = [], [most(overlaps) * 6, most(overlaps * np.sqrt(central)) * 6]
        for likeness in (squared := overlaps**2, squared * squared * squared):
            weights = likeness * central + 1e-14
            weights /= weights.sum(axis=1, keepdims=True)
            moves = outward(boxes, agreed := weights @ votes).clip(-1, 1) * 8
            of_sides += [moves, np.abs(moves)]
            others += [ious(boxes, agreed) * 6, weights @ central * 4]
        return of_sides, np.column_stack(others)


def learn_framing(scenes: Sequence[Scene], heats: Sequence[Heat], each: Each) -> list[Network]:
    heat = {id(scene): heat for scene, heat in zip(scenes, heats, strict=True)}
    objects = sum(min(len(scene.labels), _MOST_OBJECTS) for scene in scenes)
    copies = int(np.clip(_SHAKEN_IN_ALL // objects, *_SHAKEN_PER_OBJECT))
    train = partial(trained, slope=_slope, recipe=_RECIPE, vary=_turned_example)
    return for_each_fold(
        scenes, lambda s: _examples(s, heat[id(s)], copies), train, each, "how boxes are drawn"
    )


def _examples(scene: Scene, heat: Heat, copies: int) -> tuple[Array, Array]:
    random = np.random.default_rng(scene.group)
    drawn = random.permutation(scene.boxes)[:_MOST_OBJECTS].repeat(copies, axis=0)
    shakes = random.normal(size=drawn.shape) + np.tile(random.normal(0, 0.4, (len(drawn), 2)), 2)
    shaken = drawn + shakes * random.choice(_SHAKES, (len(drawn), 1)) * np.tile(sides(drawn), 2)
    size = sides(drawn[:: 2 * copies])
    corner = random.random(size.shape) * (scene.size - size)
    proposed = heat.proposals[: 8 + min(2 * len(scene.labels), 24)]
    boxes = within(np.vstack([shaken, np.hstack([corner, corner + size]), proposed]), scene.size)
    overlaps = ious(boxes[:, None], scene.boxes)
    known = (covered(boxes, scene.crowds) < 0.5) | (most(overlaps) > 0.5)
    boxes, overlaps = boxes[known], overlaps[known]
    best = most(overlaps)
    moves = outward(boxes, scene.boxes[overlaps.argmax(axis=1)] if overlaps.size else boxes)
    targets = [best, expit((best - 0.68) * 20), best > 0.25, moves / _MOVE_UNIT, best > 0.3]
    return Viewer(scene, heat).features(boxes), np.column_stack(targets).astype(np.float32)


def _slope(outputs: Array, targets: Array) -> Array:
    """Cross-entropy for the grades, and Huber's loss for the moves of a box near an object."""
    grades = (expit(outputs[:, :3]) - targets[:, :3]) * (3, 1, 0.5)
    moves = (5 * (outputs - targets[:, :-1])[:, _OUTWARD_MOVES]).clip(-1, 1) * targets[:, -1:] * 0.4
    return np.hstack([grades, moves])


def _turned_example(features: Array, targets: Array, step: int) -> tuple[Array, Array]:
    turn = _TURNS[step % len(_TURNS)]
    targets[:, _OUTWARD_MOVES] = targets[:, _OUTWARD_MOVES][:, _SIDE_ORDERS[turn]]
    return _turned(features, turn), targets


def _turned(features: Array, turn: int) -> Array:
    """The last three features say how, since up and down do differ in many datasets."""
    turned = features.take(_FEATURE_ORDERS[turn], axis=1)
    turned[:, -3:] = _flags(turn)
    return turned


def _flags(turn: int) -> tuple[bool, bool, bool]:
    """Whether to mirror left and right, to mirror top and bottom, and then to swap the axes."""
    return bool(turn & 1), bool(turn & 2), bool(turn & 4)


def _turned_maps(maps: Array, turn: int) -> Array:
    mirror, upend, swap = _flags(turn)
    maps = maps[..., :: -1 if upend else 1, :: -1 if mirror else 1]
    return maps.swapaxes(-1, -2) if swap else maps


def _side_order(turn: int) -> Array:
    compass = _turned_maps(np.array([[-1, 1, -1], [0, -1, 2], [-1, 3, -1]]), turn)
    return np.asarray(compass[[1, 0, 1, 2], [0, 1, 2, 1]])


def _feature_order(turn: int) -> Array:
    ends = np.cumsum([_FINE_MAPS * SIDE**2, _COARSE_MAPS * _COARSE**2, _SETS_OF_SIDES * 4])
    fine, coarse, of_sides, rest = np.split(np.arange(_FEATURES), ends)
    fine = _turned_maps(fine.reshape(-1, SIDE, SIDE), turn)
    if _flags(turn)[2]:
        fine = fine[[1, 0, *range(2, _FINE_MAPS)]]  # The two gradients change places.
    coarse = _turned_maps(coarse.reshape(-1, _COARSE, _COARSE), turn)
    of_sides = of_sides.reshape(-1, 4)[:, _side_order(turn)]
    return np.concatenate([fine, coarse, of_sides, rest], axis=None)


_FEATURES = _FINE_MAPS * SIDE**2 + _COARSE_MAPS * _COARSE**2 + _SETS_OF_SIDES * 4 + _DEPTH + 27
_SIDE_ORDERS = [_side_order(turn) for turn in _TURNS]
_FEATURE_ORDERS = [_feature_order(turn) for turn in _TURNS]
