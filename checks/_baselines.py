"""What `fit` usually gives regions of a class and a size, in this dataset."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from annograde.core import Area, Box, RegionResult
from annograde.scorers import FIT, side_of

from ._evidence import Evidence

FEWEST_IN_DATASET = 100
FEWEST_IN_CLASS = 20
_PER_BAND = 60
_MOST_BANDS = 8
_DEVIATIONS_PER_MAD = 1.4826
_LEAST_SPREAD = 0.02

Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Baseline:
    """The median and the robust deviation of the scores in each band of sizes."""

    log_sides: Floats
    medians: Floats
    spreads: Floats

    @classmethod
    def of(cls, log_sides: Floats, scores: Floats) -> "Baseline":
        """Bands hold about equally many regions, and equal sizes share one."""
        count = min(max(len(scores) // _PER_BAND, 1), _MOST_BANDS)
        edges = np.quantile(log_sides, np.arange(1, count) / count)
        band = edges.searchsorted(log_sides)
        rows = []
        for members in (band == number for number in np.unique(band)):
            median = np.median(scores[members])
            spread = _DEVIATIONS_PER_MAD * np.median(np.abs(scores[members] - median))
            rows.append((np.median(log_sides[members]), median, max(spread, _LEAST_SPREAD)))
        return cls(*np.array(rows).T)

    def deviations_under(self, log_side: float, score: float) -> float:
        median = np.interp(log_side, self.log_sides, self.medians)
        return float((median - score) / np.interp(log_side, self.log_sides, self.spreads))


@dataclass(frozen=True, slots=True)
class Baselines:
    """Boxes and outlines apart: one for each common class, and one of `everything` for the rest."""

    of_class: Mapping[tuple[bool, str | None], Baseline]
    everything: Mapping[bool, Baseline]

    def deviations_under(self, result: RegionResult, shape: Area) -> float | None:
        """How far a region's `fit` lies under that of comparable ones, if there are enough."""
        is_box = isinstance(shape, Box)
        baseline = self.of_class.get((is_box, result.region.label)) or self.everything.get(is_box)
        return baseline.deviations_under(_log_side(shape), result.scores[FIT]) if baseline else None


def baselines(evidence: Evidence) -> Baselines:
    """A small dataset has none."""
    found: dict[bool, defaultdict[str | None, list[tuple[float, float]]]] = {}
    for _, result in evidence.regions():
        if (shape := result.region.scorable) and FIT in result.scores:
            classes = found.setdefault(isinstance(shape, Box), defaultdict(list))
            classes[result.region.label].append((_log_side(shape), result.scores[FIT]))
    of_class, everything = {}, {}
    for is_box, classes in found.items():
        if len(pooled := np.concatenate(list(classes.values()))) >= FEWEST_IN_DATASET:
            everything[is_box] = Baseline.of(*pooled.T)
            for label, rows in classes.items():
                if len(rows) >= FEWEST_IN_CLASS:
                    of_class[is_box, label] = Baseline.of(*np.array(rows).T)
    return Baselines(of_class, everything)


def _log_side(shape: Area) -> float:
    return math.log1p(side_of(shape))
