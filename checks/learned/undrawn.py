"""Evidence that a proposal is an object that nobody drew.

A proposal that does match a region is a decoy: it is described as if that region had been left out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .arrays import Array, areas, covered, ious, most, proportions, shared
from .detected import class_support, support
from .framing import is_close
from .knowledge import Knowledge
from .naming import FEWEST_EXAMPLES, Guesses
from .odds import Examples
from .scene import Scene
from .sighting import Sighting

_MATCHING_IOU = 0.4
_TAKEN_IOU = 0.45
_CLEAR_IOU = 0.3


@dataclass(frozen=True, slots=True)
class Undrawn:
    """`boxes`, whether they are `close`, and `guesses` follow the examples that are no decoys."""

    examples: Examples
    boxes: Array
    close: Array
    guesses: Guesses


def undrawn(scene: Scene, seen: Sighting, knowledge: Knowledge) -> Undrawn:
    found, count = seen.proposals, len(scene.labels)
    boxes, area, shape = found.boxes, areas(found.boxes), proportions(found.boxes)
    overlaps = ious(boxes[:, None], scene.boxes)
    drawn = _still_drawn(overlaps)
    opinion = knowledge.places(scene, found.looks)
    classes = opinion.scores.shape[1] - 1
    detected = class_support(boxes, scene.detected, classes)
    scores = opinion.scores[:, :-1] + detected
    labels = scores.argmax(axis=1)
    fellows = drawn & (labels[:, None] == scene.labels)
    inside = shared(boxes[:, None], scene.boxes) * drawn
    alike = found.looks @ seen.looks[:count].T
    unlike_in_shape = np.abs(shape[:, None] - proportions(scene.boxes)).sum(axis=2)
    another = ~np.eye(len(boxes), dtype=bool)
    passed_over = another * (most(overlaps) < _CLEAR_IOU) * found.worth
    columns = [
        # The proposal itself.
        *(found.grades, expit(found.grades), found.strengths, found.worth, found.steadiness),
        *(opinion.scores[:, -1], most(opinion.scores[:, :-1])),
        *(opinion.near[:, -1], most(opinion.near[:, :-1]), np.log1p(opinion.counts[labels])),
        *(shape[:, 0], np.minimum(boxes[:, :2], scene.size - boxes[:, 2:]).min(axis=1).clip(max=1)),
        *(support(boxes, scene.detected), most(detected)),
        # Whether it is a part of a region, a group of them, or the object of a misplaced one.
        most(overlaps * drawn),
        most(ious(boxes[:, None], seen.second.better[:count]) * drawn),
        *(most(inside) / area, most(inside * fellows) / area),
        ((inside * fellows).sum(axis=1) / area).clip(max=1.5),
        *(most(inside / areas(scene.boxes)), most(inside * fellows / areas(scene.boxes))),
        most(shared(boxes[:, None], boxes) * (found.worth > found.worth[:, None])) / area,
        # Whether things like it were drawn in this image, or passed over.
        *(most(alike * drawn), most(alike * fellows), fellows.any(axis=1)),
        np.log1p(drawn.sum(axis=1)),
        np.where(fellows, unlike_in_shape, 2).min(axis=1, initial=2),
        np.log1p(3 * ((found.looks @ found.looks.T).clip(0) ** 2 * passed_over).sum(axis=1)),
    ]
    is_decoy = np.asarray(~drawn.all(axis=1))
    used = (most(overlaps * drawn) < _TAKEN_IOU) & (covered(boxes, scene.crowds) < 0.5)
    used &= opinion.counts[labels] >= FEWEST_EXAMPLES
    return Undrawn(
        Examples(np.column_stack(columns)[used], is_decoy[used].astype(int)),
        boxes[used & ~is_decoy],
        is_close(found.grades[used & ~is_decoy]),
        Guesses.of(scores[used & ~is_decoy], opinion.counts[:-1] >= FEWEST_EXAMPLES),
    )


def _still_drawn(overlaps: Array) -> Array:
    """(proposals, objects): false for each object at the first proposal that matches it."""
    matches = (overlaps > _MATCHING_IOU) & (overlaps == most(overlaps)[:, None])
    return np.asarray(~(matches & (matches.cumsum(axis=0) == 1)))
