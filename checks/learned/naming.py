"""Evidence that an object has the wrong class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .classifier import Opinion
from .detected import class_support
from .knowledge import Knowledge
from .odds import Examples
from .scene import Scene
from .sighting import Sighting

FEWEST_EXAMPLES = 5
"""Of a class, in other images, before anyone is accused about it."""

_DECOYS_PER_LABEL = 3
_SHARE_SIMILAR = 0.2
_DOUBTED_MARGIN = 0.5
_CLEAR_LEAD = 0.25


@dataclass(frozen=True, slots=True)
class Guesses:
    """The likeliest class for each of some things, and whether it is `clear` of the next."""

    labels: Array
    clear: Array

    @classmethod
    def of(cls, scores: Array, allowed: Array) -> Guesses:
        """A label is -1 where no class is `allowed`."""
        table = np.pad(np.where(allowed, scores, -np.inf), ((0, 0), (1, 0)), constant_values=-9)
        second, first = np.sort(table, axis=1)[:, -2:].T
        return cls(table.argmax(axis=1) - 1, first - second.clip(0) > _CLEAR_LEAD)


@dataclass(frozen=True, slots=True)
class Naming:
    """`guesses` are of another class than the given one. Only `known` objects may be accused."""

    examples: Examples
    guesses: Guesses
    known: Array


def naming(scene: Scene, seen: Sighting, knowledge: Knowledge, *, decoys: bool) -> Naming:
    opinion, alike = knowledge.regions(scene, seen)
    count, classes = opinion.scores.shape
    given = scene.labels[:, None] == np.arange(classes)
    np.fill_diagonal(alike, 0)
    alike_here = np.zeros((count, classes))
    for label in np.unique(scene.labels):
        alike_here[:, label] = alike[:, scene.labels == label].max(axis=1)
    fellows = given.sum(axis=0) - given
    detected = class_support(scene.boxes, scene.detected, classes)
    shapes = knowledge.usual_shapes(scene, scene.boxes)

    objects, labels = np.arange(count), scene.labels
    if decoys:
        spoiled, wrong = swapped(opinion, given, _SHARE_SIMILAR, seed=scene.group)
        objects, labels = np.r_[objects, spoiled], np.r_[labels, wrong]
    own = fellows[objects, labels]
    columns = [
        *against_the_rest([opinion.scores, opinion.near], objects, labels),
        np.sqrt(opinion.scores[objects, labels].clip(0)),
        np.log1p(opinion.counts[labels]),
        *against_the_rest([alike_here, detected], objects, labels),
        *(own > 0, np.log1p(own), np.log1p(count - 1 - own)),
        shapes[objects, labels] - shapes.max(axis=1)[objects],
        knowledge.usual_company(scene)[objects, labels],
    ]
    enough = opinion.counts >= FEWEST_EXAMPLES
    return Naming(
        Examples(np.column_stack(columns), (np.arange(len(objects)) >= count).astype(int)),
        Guesses.of(opinion.scores + detected + alike_here / 4, enough & ~given),
        enough[scene.labels],
    )


def against_the_rest(tables: Sequence[Array], items: Array, labels: Array) -> list[Array]:
    """From each (items, classes) table: the label's value, the best other one, and the lead."""
    columns = []
    for table in tables:
        others = np.where(labels[:, None] == np.arange(table.shape[1]), -1, table[items])
        own, rival = table[items, labels], others.max(axis=1)
        columns += [own, rival, own - rival]
    return columns


def swapped(
    opinion: Opinion, given: Array, share_similar: float, *, seed: int
) -> tuple[Array, Array]:
    """Decoys: items, each with a class that it was not `given`. Doubtful items give none.

    A slip of the hand gives any class, as often as it is used, and one of the eye a similar one.
    """
    random = np.random.default_rng(seed)
    scores, allowed = opinion.scores, ~given & (opinion.counts > 0)
    trusted = scores.max(axis=1) - (scores * given).max(axis=1) < _DOUBTED_MARGIN
    items = np.flatnonzero(trusted & allowed.any(axis=1)).repeat(_DECOYS_PER_LABEL)
    similar = random.random((len(items), 1)) < share_similar
    weights = np.where(similar, scores[items].clip(1e-3) ** 2, opinion.counts) * allowed[items]
    return items, (weights / random.exponential(size=weights.shape)).argmax(axis=1)
