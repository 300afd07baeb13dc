"""Trying whether some mistake, once undone, makes a sample of regions fit their images."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from annograde.core import Annotation, Bounds, Box, ImageRecord, Region
from annograde.scorers import FIT, SKETCH, share_inside

from .._evidence import Evidence, Measured
from ._contrast import Contrast, Floats
from ._mistakes import Mistake, Placed, mistakes

# In standard errors. Thousands of placements are tried, so chance alone reaches about 3.5.
_ABOVE_CHANCE = 5.0
_ABOVE_DRAWN = 3.0
_FAR_ABOVE_DRAWN = 6.0
_FITS_BETTER = 2.5
_NO_BETTER_THAN_CHANCE = 2.0

_LEAST_GAIN_IN_FIT = 0.04
_FAR_TIMES_DRAWN = 1.5
_FEWEST_TO_RULE_OUT = 60
_FITTED = 80
_DECOYS = 8
_FURTHEST = 1e6
# A search can nearly imitate a mistake that has no parameters.
_HEAD_START = 1.1

_SURE = 0.95
_LIKELY = 0.7


class Trial:
    """The boxes around some regions, on their `records`."""

    def __init__(
        self, evidence: Evidence, records: Sequence[ImageRecord], boxes: Sequence[Sequence[Bounds]]
    ) -> None:
        bare = [replace(record, annotations=(Annotation(),)) for record in records]
        sketches = [image.of_image.get(SKETCH) for image in evidence.measure(bare, [SKETCH])]
        seen = [at for at, sketch in enumerate(sketches) if sketch]
        self._evidence = evidence
        self._records = [bare[at] for at in seen]
        self._sketches = list(filter(None, sketches))
        self._drawn = Placed(
            np.array([box for at in seen for box in boxes[at]]),
            np.repeat(np.arange(len(seen)), [len(boxes[at]) for at in seen]),
            np.array([records[at].size for at in seen], float),
        )

    def verdict(self) -> tuple[str, float] | None:
        """What is wrong and how surely, if anything is."""
        if len(self._records) < 2:
            return None
        contrast = Contrast(self._sketches)
        as_drawn = self._above_chance(self._drawn, contrast)
        tried = [
            (self._above_chance(m.undone, contrast), m) for m in mistakes(self._drawn, contrast)
        ]
        undone, mistake = max(
            tried, key=lambda t: t[0].mean() * (1 if t[1].searched else _HEAD_START)
        )
        if _errors(undone) > _ABOVE_CHANCE and self._is_better(mistake, undone, as_drawn):
            return mistake.detail, _SURE
        if self._is_no_better_than_chance(as_drawn):
            return "on the wrong images: the regions fit others as well as their own", _LIKELY
        return None

    def _is_better(self, mistake: Mistake, undone: Floats, as_drawn: Floats) -> bool:
        """A large gain in contrast is enough. A small one needs `fit`, which had no part in it."""
        gain = _errors(undone - as_drawn)
        if gain > _FAR_ABOVE_DRAWN and undone.mean() > _FAR_TIMES_DRAWN * as_drawn.mean():
            return True
        if gain <= _ABOVE_DRAWN:
            return False
        fits = self._fits(mistake.undone) - self._fits(self._drawn)
        return bool(fits.mean() > _LEAST_GAIN_IN_FIT) and _errors(fits) > _FITS_BETTER

    def _is_no_better_than_chance(self, as_drawn: Floats) -> bool:
        if len(as_drawn) < _FEWEST_TO_RULE_OUT or _errors(as_drawn) >= _NO_BETTER_THAN_CHANCE:
            return False
        elsewhere = self._on_others(self._drawn, len(self._records) // 2)
        return _errors(self._fits(self._drawn) - self._fits(elsewhere)) < _NO_BETTER_THAN_CHANCE

    def _on_others(self, placed: Placed, step: int) -> Placed:
        return placed.on((placed.images + step) % len(self._records))

    def _above_chance(self, placed: Placed, contrast: Contrast) -> Floats:
        """Each box's contrast, less what its size and place give on other images."""
        steps = np.unique(np.linspace(1, len(self._records) - 1, _DECOYS).round().astype(int))
        elsewhere = [self._on_others(placed, step).contrast(contrast) for step in steps]
        return np.subtract(placed.contrast(contrast), np.mean(elsewhere, axis=0))

    def _fits(self, placed: Placed) -> Floats:
        """The quality of the same few boxes each time; 0 for one that cannot be scored."""
        chosen = np.unique(np.linspace(0, len(placed.boxes) - 1, _FITTED).astype(int))
        corners = placed.boxes[chosen].round().clip(-_FURTHEST, _FURTHEST)
        corners[:, 2:] = np.maximum(corners[:, 2:], corners[:, :2])
        regions: defaultdict[int, list[Region]] = defaultdict(list)
        for at, row in zip(chosen.tolist(), corners.tolist(), strict=True):
            regions[placed.images[at]].append(Region(str(at), Box.from_bounds(Bounds(*row))))
        records = [
            replace(self._records[image], annotations=(Annotation(regions=tuple(own)),))
            for image, own in regions.items()
        ]
        return np.array(
            [fit for image in self._evidence.measure(records, []) for fit in _of(image)]
        )


def _of(image: Measured) -> Iterator[float]:
    for (_, region), found in zip(image.record.regions(), image.regions, strict=True):
        fit, shape, size = found.scores.get(FIT), region.scorable, image.record.size
        yield fit * share_inside(shape, size) if fit and shape and size else 0.0


def _errors(values: Floats) -> float:
    """How many standard errors the mean lies above 0."""
    return float(values.mean() * np.sqrt(len(values)) / (values.std() + 1e-9))
