"""What is usual, in this dataset, for regions of a class and a size."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from annograde.core import Area, Box, RegionResult
from annograde.scorers import FIT, side_of

from ._evidence import Evidence

_FEWEST_IN_DATASET = 100
_FEWEST_IN_CLASS = 3
COMMON_CLASS = 20
"""From so many regions, a class has habits of its own."""
_DATASET_WORTH_REGIONS = 10
_PER_BAND = 60
_MOST_BANDS = 8
_DEVIATIONS_PER_MAD = 1.4826
_LEAST_SPREAD = 0.04
# Scores crowd towards 1, and a logarithm from here evens out their spread.
_CEILING = 1.4
_USUAL_ODDNESS = 0.8
_MOST_ODDNESS = 4.0

Floats = NDArray[np.float64]


class _Sample(NamedTuple):
    """The logarithms of a region's side, of its lack of `fit`, and of its proportions."""

    side: float
    lack: float
    aspect: float

    @classmethod
    def of(cls, shape: Area, fit: float) -> _Sample:
        sides = shape if isinstance(shape, Box) else shape.bounds
        aspect = math.log1p(sides.width) - math.log1p(sides.height)
        return cls(math.log1p(side_of(shape)), math.log(_CEILING - fit), aspect)


@dataclass(frozen=True, slots=True)
class _Baseline:
    """Medians and robust deviations: of the lack in each band of sizes, and of the aspect."""

    count: int
    bands: Floats
    aspect: tuple[float, float]

    @classmethod
    def of(cls, samples: list[_Sample]) -> _Baseline:
        """Bands hold about equally many regions, and equal sizes share one."""
        sides, lacks, aspects = np.array(samples).T
        count = min(max(len(sides) // _PER_BAND, 1), _MOST_BANDS)
        band = np.quantile(sides, np.arange(1, count) / count).searchsorted(sides)
        members = (band == number for number in np.unique(band))
        bands = [(np.median(sides[own]), *_usual(lacks[own])) for own in members]
        return cls(len(sides), np.array(bands).T.copy(), _usual(aspects))

    def lack_at(self, side: float) -> tuple[float, float]:
        sides, medians, spreads = self.bands
        return float(np.interp(side, sides, medians)), float(np.interp(side, sides, spreads))


@dataclass(frozen=True, slots=True)
class Baselines:
    """One for each class, and one of `everything`; each for boxes (True) and outlines apart."""

    of_class: Mapping[tuple[bool, str | None], _Baseline]
    everything: Mapping[bool, _Baseline]

    def judges(self, shape: Area) -> bool:
        """Whether the dataset has enough shapes of this kind to compare one with."""
        return isinstance(shape, Box) in self.everything

    def deviations_under(self, result: RegionResult, shape: Area) -> float:
        """How far a region's `fit` lies under that of its class and size, in robust deviations.

        A class of few regions leans on the whole dataset.
        """
        sample, is_box = _Sample.of(shape, result.scores[FIT]), isinstance(shape, Box)
        median, spread = self.everything[is_box].lack_at(sample.side)
        if own := self.of_class.get((is_box, result.region.label)):
            weight = own.count / (own.count + _DATASET_WORTH_REGIONS)
            own_median, own_spread = own.lack_at(sample.side)
            median += weight * (own_median - median)
            spread += weight * (own_spread - spread)
        return (sample.lack - median) / spread

    def oddness(self, result: RegionResult, shape: Area) -> float:
        """How unusual a region's proportions are in its class: about 0 as a rule, and up to 3.2."""
        own = self.of_class.get((isinstance(shape, Box), result.region.label))
        if own is None or own.count < COMMON_CLASS:
            return 0.0
        median, spread = own.aspect
        apart = abs(_Sample.of(shape, result.scores[FIT]).aspect - median) / spread
        return min(apart, _MOST_ODDNESS) - _USUAL_ODDNESS


def baselines(evidence: Evidence) -> Baselines:
    """A small dataset has none."""
    found: defaultdict[bool, defaultdict[str | None, list[_Sample]]]
    found = defaultdict(lambda: defaultdict(list))
    for _, result in evidence.regions():
        if (shape := result.region.scorable) and FIT in result.scores:
            sample = _Sample.of(shape, result.scores[FIT])
            found[isinstance(shape, Box)][result.region.label].append(sample)
    of_class, everything = {}, {}
    for is_box, classes in found.items():
        pooled = [sample for samples in classes.values() for sample in samples]
        if len(pooled) >= _FEWEST_IN_DATASET:
            everything[is_box] = _Baseline.of(pooled)
            for label, samples in classes.items():
                if len(samples) >= _FEWEST_IN_CLASS:
                    of_class[is_box, label] = _Baseline.of(samples)
    return Baselines(of_class, everything)


def _usual(values: Floats) -> tuple[float, float]:
    median = float(np.median(values))
    spread = _DEVIATIONS_PER_MAD * float(np.median(np.abs(values - median)))
    return median, max(spread, _LEAST_SPREAD)
