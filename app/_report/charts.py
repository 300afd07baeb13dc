"""Charts as plain geometry, which the templates draw as SVG. Every value runs from 0 to 1."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from annograde.core import GRADES, RegionResult

_BINS = 25
_CURVE_STEPS = 100


@dataclass(frozen=True, slots=True)
class Bar:
    """One grade's part of a histogram's column. Heights are shares of the tallest column."""

    left: float
    width: float
    bottom: float
    height: float
    grade: str
    count: int


@dataclass(frozen=True, slots=True)
class Histogram:
    bars: list[Bar]
    tallest: int


@dataclass(frozen=True, slots=True)
class Curve:
    """A cumulative distribution: for each value, the share of the sample at or below it."""

    name: str
    points: list[tuple[float, float]]


def quality_histogram(regions: Iterable[RegionResult]) -> Histogram:
    """Columns of quality, stacked by grade. An unusable region counts as 0."""
    counts = Counter(
        (min(int(region.worth * _BINS), _BINS - 1), region.grade)
        for region in regions
        if region.worth is not None
    )
    stacks = [[counts[at, grade] for grade in GRADES[::-1]] for at in range(_BINS)]
    tallest = max(map(sum, stacks))
    bars = [
        Bar(at / _BINS, 1 / _BINS, sum(stack[:i]) / tallest, stack[i] / tallest, grade, stack[i])
        for at, stack in enumerate(stacks)
        for i, grade in enumerate(GRADES[::-1])
        if stack[i]
    ]
    return Histogram(bars, tallest)


def cumulative(samples: Mapping[str, pd.Series | None]) -> list[Curve]:
    """A stepped curve for each sample that has any values."""
    grid = np.linspace(0, 1, _CURVE_STEPS + 1)
    curves = []
    for name, sample in samples.items():
        if sample is not None and sample.notna().any():
            values = np.sort(sample.dropna().to_numpy(float))
            shares = np.searchsorted(values, grid + 1e-9) / len(values)
            curves.append(Curve(name, _steps(grid.tolist(), shares.tolist())))
    return curves


def _steps(x: Sequence[float], y: Sequence[float]) -> list[tuple[float, float]]:
    corners = [(0.0, 0.0)]
    for at, share in zip(x, y, strict=True):
        if share != corners[-1][1]:
            corners += [(at, corners[-1][1]), (at, share)]
    return [*corners, (1.0, 1.0)]
