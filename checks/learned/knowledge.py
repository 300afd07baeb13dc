"""What a dataset's classes look like, how large they are, and which appear together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Array, closeness, ious, most, proportions, unit
from .classifier import Classifier, Opinion
from .projection import Projection
from .scene import STRAY, Scene
from .sighting import Sighting

MOST_EXAMPLES = 4500
"""A classifier's memory grows as the square of its examples, and its time as the cube."""
RIDGE = 0.1
CLOSE_UP_COMPONENTS = 256

_MOST_BACKGROUND = 2000
_BACKGROUND_PER_IMAGE = 5
_CLEAR_IOU = 0.15
_RIDGE_WITH_BACKGROUND = 0.3
# How much each part of a region's description weighs in the distance between two.
_CLOSE_UP, _IN_CONTEXT, _PROPORTIONS = 0.95, 0.77, 0.28
_LOOK_ALONE = 1.4
_SHAPE_PRECISION = 3.0


@dataclass(frozen=True, slots=True)
class Knowledge:
    """`of_regions` sees close-ups. `of_places` needs none, and its last class is the background.

    `company` says which classes each of the `groups` holds. Every answer leaves out the labels of
    the scene that it is about.
    """

    shorten: Projection
    of_regions: Classifier
    of_places: Classifier
    company: Array
    groups: Array

    @classmethod
    def learn(
        cls, scenes: Sequence[Scene], sightings: Sequence[Sighting], classes: int
    ) -> Knowledge:
        pairs = list(zip(scenes, sightings, strict=True))
        groups = np.array([scene.group for scene in scenes])
        labels = np.concatenate([scene.labels for scene in scenes])
        used = balanced(labels, MOST_EXAMPLES)
        owners = groups.repeat([len(scene.labels) for scene in scenes])[used]
        close_ups = np.vstack([scene.close_ups for scene in scenes])[used]
        shorten = Projection.learn(close_ups, CLOSE_UP_COMPONENTS)
        regions = np.vstack([_described(scene, seen, shorten) for scene, seen in pairs])[used]
        one_hot = labels[used, None] == np.arange(classes + 1)
        of_regions = Classifier.learn(regions, one_hot[:, :-1], owners, ridge=RIDGE)
        of_regions = of_regions.without_doubts(ridge=RIDGE)

        clear = [_background(scene, seen) for scene, seen in pairs]
        some = np.random.default_rng(0).permutation(sum(map(len, clear)))[:_MOST_BACKGROUND]
        objects = np.vstack([seen.looks[: len(scene.labels)] for scene, seen in pairs])[used]
        of_places = Classifier.learn(
            np.vstack([objects, np.vstack(clear)[some]]) * _LOOK_ALONE,
            np.vstack([one_hot, np.tile(np.arange(classes + 1) == classes, (len(some), 1))]),
            np.r_[owners, groups.repeat([len(each) for each in clear])[some]],
            ridge=_RIDGE_WITH_BACKGROUND,
        )
        company = np.array([np.isin(np.arange(classes), s.labels) for s in scenes], np.float32)
        return cls(shorten, of_regions, of_places, company, groups)

    def regions(self, scene: Scene, seen: Sighting) -> tuple[Opinion, Array]:
        """The classes of the scene's objects, and how alike each two of them are."""
        described = _described(scene, seen, self.shorten)
        return self.of_regions(described, scene.group), closeness(described, described)

    def places(self, scene: Scene, looks: Array) -> Opinion:
        return self.of_places(looks * _LOOK_ALONE, scene.group)

    def usual_shapes(self, scene: Scene, boxes: Array) -> Array:
        """(boxes, classes): the log density of each box's size and proportions in each class."""
        others = self.of_regions.groups != scene.group
        known = self.of_regions.features[others, -2:] / _PROPORTIONS
        near = closeness(proportions(boxes) * _SHAPE_PRECISION, known * _SHAPE_PRECISION)
        classes = self.of_regions.classes[others]
        density = (near @ classes + 2 * near.mean(axis=1, keepdims=True)) / (
            classes.sum(axis=0) + 2
        )
        return np.asarray(np.log(density + 1e-3))

    def usual_company(self, scene: Scene) -> Array:
        """(objects, classes): the log of how much likelier the other objects make each class."""
        company = self.company[self.groups != scene.group]
        present, kind, counts = np.unique(scene.labels, return_inverse=True, return_counts=True)
        usual = (company.sum(axis=0) + 0.5) / len(company)
        together = company[:, present].T @ company + 3 * usual
        lifts = np.log(together / (company[:, present].sum(axis=0)[:, None] + 3) / usual)
        lifts[np.arange(len(present)), present] = 0
        beside = counts > (kind[:, None] == np.arange(len(present)))
        return np.asarray(beside @ lifts / beside.sum(axis=1, keepdims=True).clip(1))


def balanced(labels: Array, count: int) -> Array:
    """Positions of at most `count` labels, taken from each class in turn."""
    order = np.random.default_rng(0).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    turns = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return np.sort(order[np.argsort(turns, kind="stable")[:count]])


def _described(scene: Scene, seen: Sighting, shorten: Projection) -> Array:
    parts = [
        unit(shorten(scene.close_ups)) * _CLOSE_UP,
        seen.looks[: len(scene.labels)] * _IN_CONTEXT,
        proportions(scene.boxes) * _PROPORTIONS,
    ]
    return np.hstack(parts, dtype=np.float32)


def _background(scene: Scene, seen: Sighting) -> Array:
    """The looks of the stray decoys, and of some of the best proposals that nobody drew."""
    taken = np.vstack([scene.boxes, scene.crowds])
    clear = np.flatnonzero(most(ious(seen.proposals.boxes[:, None], taken)) < _CLEAR_IOU)
    some = np.random.default_rng(scene.group).permutation(clear[:12])[:_BACKGROUND_PER_IMAGE]
    return np.vstack([seen.proposals.looks[some], seen.looks[scene.candidates.kinds == STRAY]])
