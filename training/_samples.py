"""Training samples: a simulated annotation as the network sees it, with the right answers."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from annograde.core import Area, Bits, Bounds, Window, bounds_iou
from annograde.scorers._fit_view import MARGIN, Plane, View, box_view, outline_view, warp

from ._chance import Random
from ._collage import Cutout, cluttered, compressed, occluded, pasted, transformed, twinned
from ._generated import drawing, micrograph
from ._mistakes import Annotators, box_from, extent
from ._pictures import Picture
from ._scenes import Scene, cut_scene, off_centre

_LEAST_PIXELS = 30
_SAMPLES_PER_SCENE = 4
_CUTOUTS = 64
_LEAST_PIXELS_TO_HIDE = 400


@dataclass(frozen=True)
class Mix:
    """The shares of scenes and samples of each kind."""

    proposals: float = 0.3
    micrographs: float = 0.08
    drawings: float = 0.02
    pasted: float = 0.08
    hard: float = 0.0
    boxes: float = 0.4


@dataclass(frozen=True)
class Sample:
    """`sides` holds the true box's left, right, top and bottom, in the view's unit square."""

    truth: Bits
    view: View
    iou: float
    sides: tuple[float, ...] = (0, 0, 0, 0)

    def record(self) -> tuple[Plane, tuple[float, ...]]:
        """The view's planes and the true mask; then its facts, the IoU and the true sides."""
        truth = warp(self.truth * np.uint8(255), self.view.placement)
        planes = np.concatenate([self.view.planes, [truth & self.view.planes[4]]])
        return planes, (*self.view.facts, self.iou, *self.sides)


def samples(random: Random, pictures: Sequence[Picture], mix: Mix) -> Iterator[Sample]:
    """Endless samples, a few from each scene."""
    for scene in _scenes(random, pictures, mix):
        if np.count_nonzero(scene.truth) >= _LEAST_PIXELS:
            people = Annotators(random, scene)
            for _ in range(_SAMPLES_PER_SCENE):
                is_box = random.random() < mix.boxes
                if sample := _box_sample(random, people) if is_box else _outline_sample(people):
                    yield sample


def _outline_sample(people: Annotators) -> Sample | None:
    drawn, truth = people.outline(), people.careful
    if np.count_nonzero(drawn) < _LEAST_PIXELS / 2:
        return None
    left, top, columns, rows = cv2.boundingRect(drawn.view(np.uint8))
    bits = drawn[top : top + rows, left : left + columns]
    view = outline_view(people.scene.pixels, bits, Window(left, top, columns, rows))
    shared, either = np.count_nonzero(drawn & truth), np.count_nonzero(drawn | truth)
    return Sample(truth, view, shared / either)


def _box_sample(random: Random, people: Annotators) -> Sample | None:
    """A box, measured against the tightest one at the same angle."""
    rotation = random.uniform(-90, 90) if random.random() < 0.2 else 0.0
    twin = people.scene.twin if random.random() < 0.4 else None
    box, true = people.box(rotation, twin), extent(people.careful, rotation)
    visible = box.bounds.clipped(people.careful.shape[::-1])
    if min(visible.width, visible.height) < 2:
        return None
    view = box_view(people.scene.pixels, box)
    inverse = np.linalg.inv(view.placement)
    sides = Bounds.of(box_from(true, rotation).outline @ inverse[:2, :2].T + inverse[:2, 2])
    iou = bounds_iou(sides, Bounds(MARGIN, MARGIN, 1 - MARGIN, 1 - MARGIN))
    return Sample(people.careful, view, iou, (sides.left, sides.right, sides.top, sides.bottom))


def _scenes(random: Random, pictures: Sequence[Picture], mix: Mix) -> Iterator[Scene]:
    labelled = [(picture, mask) for picture in pictures for mask in picture.masks]
    proposed = [(picture, mask) for picture in pictures for mask in picture.proposals] or labelled
    pools = [(pool, np.cumsum([_weight(*each) for each in pool])) for pool in (labelled, proposed)]
    cutouts: deque[Cutout] = deque(maxlen=_CUTOUTS)
    while True:
        kind = random.random()
        if kind < mix.micrographs:
            yield off_centre(random, micrograph(random))
        elif kind < mix.micrographs + mix.drawings:
            yield off_centre(random, drawing(random))
        else:
            pool, weights = pools[random.random() < mix.proposals]
            picture, mask = pool[weights.searchsorted(random.uniform(0, weights[-1]))]
            ground = pictures[int(random.integers(len(pictures)))]
            is_hard = random.random() < mix.hard
            scene = cut_scene(random, picture, mask, roomy=is_hard)
            if np.count_nonzero(scene.truth) < _LEAST_PIXELS:
                continue
            cutouts.append(Cutout.of(scene))
            if is_hard:
                yield _hardened(random, scene, ground, cutouts)
            else:
                yield pasted(random, scene, ground) if random.random() < mix.pasted else scene


def _hardened(random: Random, scene: Scene, ground: Picture, cutouts: Sequence[Cutout]) -> Scene:
    """Most often among its like, and perhaps among other things or behind them."""
    if random.random() < (0.55 if scene.twin is None else 0.2):
        scene = transformed(random, scene, ground)
    if random.random() < 0.2:
        scene = cluttered(random, scene, cutouts)
    if random.random() < (0.7 if scene.twin is None else 0.2):
        scene = twinned(random, scene)
    if random.random() < 0.25 and np.count_nonzero(scene.truth) > _LEAST_PIXELS_TO_HIDE:
        scene = occluded(random, scene, cutouts)
    return compressed(random, scene)


def _weight(picture: Picture, mask: Area) -> float:
    """How often a mask is used. People rarely label specks, or the backdrop."""
    size = math.pow(min(mask.bounds.width + mask.bounds.height, 300), 1.5)
    return size * 0.15 if picture.is_backdrop(mask) else size
