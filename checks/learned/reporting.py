"""From the verdicts on a scene to findings on its image."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from annograde.core import LISTED_FROM, Area, Bounds, Box, Finding, ImageResult, bounds_iou

from .arrays import Array, outward
from .auditor import Verdicts
from .decoys import moved
from .subjects import Subject

SUREST = 0.999
ODDS_FOR_EACH_ALLY = 0.1
"""What becomes of the odds of an error for each further annotator who says the same."""

_CLEAR_SHARE = 0.75
_OFF = 0.1
_SAME_PLACE_IOU = 0.8


def findings_of(
    subject: Subject,
    image: ImageResult,
    cells: Array,
    verdicts: Verdicts,
    names: Sequence[str | None],
) -> Iterator[Finding]:
    """What is found on an object is said of every region that draws it with that label."""
    to_pixels = np.tile(subject.size / cells, 2)
    alike = defaultdict(list)
    for at, result in enumerate(image.regions):
        alike[result.object_index, result.region.label].append(at)
    for index in np.flatnonzero(verdicts.known).tolist():
        best = image.regions[subject.objects[index]]
        regions = alike[best.object_index, best.region.label]
        allies = len({image.regions[at].annotation.annotator for at in regions}) - 1
        for finding in _on_object(subject, index, verdicts, to_pixels, names):
            if finding.kind != "misplaced" or "peer" not in best.scores:
                chance = despite(finding.confidence, allies)
                yield from (replace(finding, confidence=chance, region=at) for at in regions)
    if subject.complete:
        yield from _missing(subject, verdicts, to_pixels, names)


def despite(chance: float, allies: int) -> float:
    weighed = chance * ODDS_FOR_EACH_ALLY**allies
    return SUREST * weighed / max(weighed + 1 - chance, 1e-12)


def _on_object(
    subject: Subject, index: int, verdicts: Verdicts, to_pixels: Array, names: Sequence[str | None]
) -> Iterator[Finding]:
    """The likeliest kind carries the chance that anything is wrong with the region."""
    misplaced = 0.0 if verdicts.misplaced is None else float(verdicts.misplaced[index])
    stray, guess = float(verdicts.no_object[index]), verdicts.other_class.labels[index]
    wrong = float(verdicts.wrong_class[index]) if guess >= 0 else 0.0
    anything = 1 - (1 - wrong) * (1 - misplaced - stray)
    if anything < LISTED_FROM:
        return
    shape, position = subject.shapes[index], subject.position
    better = _bounds(verdicts.better[index] * to_pixels)
    # A faint object that is smaller than a cell may be there, though the encoder cannot see it.
    tiny = bool(shape.bounds.width * shape.bounds.height < to_pixels[0] * to_pixels[1])
    kinds = [
        Finding("no_object", stray, "looks like background", position, rough=tiny),
        Finding(
            "misplaced",
            misplaced,
            _fault(shape.bounds, better),
            position,
            suggestion=_redrawn(subject, index, better),
            rough=not (isinstance(shape, Box) and shape.upright and verdicts.better_is_close[index])
            or bounds_iou(shape.bounds, better) > _SAME_PLACE_IOU,
        ),
        Finding(
            "wrong_class",
            wrong * (1 - stray),
            f"looks like {names[guess] or 'an object with no label'}",
            position,
            suggested_label=names[guess],
            rough=not verdicts.other_class.clear[index],
        ),
    ]
    first, *others = sorted(kinds, key=lambda finding: -finding.confidence)
    unclear = first.confidence < _CLEAR_SHARE * anything
    yield replace(first, confidence=anything, rough=first.rough or unclear)
    yield from (other for other in others if other.confidence >= LISTED_FROM)


def _missing(
    subject: Subject, verdicts: Verdicts, to_pixels: Array, names: Sequence[str | None]
) -> Iterator[Finding]:
    works = subject.measured.record.annotations
    for index in np.flatnonzero(verdicts.missing >= LISTED_FROM):
        label = names[verdicts.missing_class.labels[index]]
        yield Finding(
            "missing",
            despite(float(verdicts.missing[index]), len(works) - 1),
            f"looks like {label or 'an object'}, but is not drawn",
            subject.position,
            annotator=works[0].annotator if len(works) == 1 else None,
            suggested_label=label,
            suggestion=Box.from_bounds(_bounds(verdicts.missing_boxes[index] * to_pixels)),
            rough=not (verdicts.missing_class.clear[index] and verdicts.missing_is_close[index]),
        )


def _redrawn(subject: Subject, index: int, better: Bounds) -> Area:
    """We learn only bounds, so `fit` knows better where an outline or a turned box belongs."""
    shape = subject.shapes[index]
    if isinstance(shape, Box) and shape.upright:
        return Box.from_bounds(better)
    return subject.measured.regions[subject.objects[index]].suggestion or moved(shape, better)


def _fault(drawn: Bounds, better: Bounds) -> str:
    moves = outward(np.array(drawn), np.array(better))
    tight, loose = moves.max() > _OFF, moves.min() < -_OFF
    if tight == loose:
        return "shifted" if tight else "fits badly"
    return "too tight" if tight else "too loose"


def _bounds(box: Array) -> Bounds:
    return Bounds(*(round(float(side), 1) for side in box))
