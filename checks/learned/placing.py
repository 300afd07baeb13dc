"""Evidence that a region is misplaced, or lies on no object."""

import numpy as np
from scipy.special import expit

from .arrays import Array, areas, ious, most, outward, proportions, shared
from .detected import class_support, support
from .knowledge import Knowledge
from .odds import Examples
from .scene import STRAY, Scene
from .sighting import Sighting


def placing(scene: Scene, seen: Sighting, knowledge: Knowledge, usual: Array) -> Examples:
    """A row for each candidate. `usual` holds each class's mean `fit` and mean grade."""
    candidates, proposals = scene.candidates, seen.proposals
    boxes, better, fitted = candidates.boxes, seen.second.better, candidates.fitted
    labels = scene.labels[candidates.sources]
    each = np.arange(len(boxes)), labels
    # A misplaced decoy takes its source's place, and a stray one is added beside it.
    others = candidates.sources[:, None] != np.arange(len(scene.labels))
    others |= candidates.kinds[:, None] == STRAY
    fellows = others & (labels[:, None] == scene.labels)
    opinion = knowledge.places(scene, seen.looks)
    proposed = ious(boxes[:, None], proposals.boxes)
    ours, theirs = (outward(boxes, target).clip(-0.5, 0.5) for target in (better, fitted))
    columns = [
        # How it frames, and whether the networks would move it.
        *(seen.first.grades, expit(seen.first.grades), seen.second.grades, usual[labels, 1]),
        *(ious(boxes, seen.first.better), ious(boxes, better)),
        *(most(proposed), most(proposed * proposals.worth)),
        most((proposed > 0.25) * proposals.worth),
        # What it holds.
        *(opinion.scores[:, -1], opinion.scores[each], most(opinion.scores[:, :-1])),
        *(opinion.near[:, -1], most(opinion.near[:, :-1])),
        *(proportions(boxes)[:, 0], knowledge.usual_shapes(scene, boxes)[each]),
        # The image's other regions.
        most(ious(boxes[:, None], scene.boxes) * others),
        most(ious(better[:, None], scene.boxes) * others),
        most(shared(boxes[:, None], scene.boxes) * others) / areas(boxes),
        most(seen.looks @ seen.looks[: len(scene.labels)].T * fellows),
        fellows.any(axis=1),
        # Opinions that owe nothing to this dataset's labels.
        *(candidates.fits, candidates.fits - usual[labels, 0]),
        *(ious(fitted, boxes), ious(fitted, better), (ours * theirs).sum(axis=1)),
        support(boxes, scene.detected),
        class_support(boxes, scene.detected, len(usual))[each],
    ]
    return Examples(np.column_stack(columns), candidates.kinds)
