"""How well one ranking follows another."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import stats

Values = NDArray[np.float64]

_RESAMPLES = 1000
# Each takes ten times as long as one of rho.
_RESAMPLES_OF_TAU = 200
_FEWEST_OBJECTS = 5
_FEWEST_IN_OBJECT = 3


class Estimate(NamedTuple):
    """A correlation and its 95% interval. NaN stands where the data do not define one."""

    value: float
    low: float = math.nan
    high: float = math.nan


def rank_correlations(x: Values, y: Values, objects: ArrayLike) -> tuple[Estimate, Estimate]:
    """Spearman's rho and Kendall's tau-b, with seeded percentile-bootstrap intervals.

    Outlines of one object are not independent, so whole objects are resampled. Fewer than five
    give no interval.
    """
    if not (np.ptp(x) and np.ptp(y)):
        return Estimate(math.nan), Estimate(math.nan)
    rho, tau = float(stats.spearmanr(x, y).statistic), _tau(x, y)
    owner = _dense(objects)
    if (count := int(owner.max()) + 1) < _FEWEST_OBJECTS:
        return Estimate(rho), Estimate(tau)
    random = np.random.default_rng(0)
    ranks = _dense(x), _dense(y)
    rhos, taus = [], []
    for number in range(_RESAMPLES):
        times = np.bincount(random.integers(count, size=count), minlength=count)[owner]
        first, second = (_mean_ranks(dense, times).repeat(times) for dense in ranks)
        if first.any() and second.any():
            rhos.append(float(first @ second) / math.sqrt((first @ first) * (second @ second)))
            if number < _RESAMPLES_OF_TAU:
                taus.append(_tau(first, second))
    return _with_interval(rho, rhos), _with_interval(tau, taus)


def _mean_ranks(dense: NDArray[np.intp], times: NDArray[np.intp]) -> Values:
    """Each value's rank about the middle, in a sample that holds it so many `times`."""
    ties = np.bincount(dense, times)
    return np.asarray((ties.cumsum() - (ties + times.sum()) / 2)[dense])


def _tau(x: Values, y: Values) -> float:
    return float(stats.kendalltau(x, y, method="asymptotic" if len(x) > 2 else "exact").statistic)


def _with_interval(value: float, resampled: list[float]) -> Estimate:
    low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
    # Resampling adds ties, which can carry the whole interval past a nearly perfect correlation.
    return Estimate(value, min(low, value), max(high, value))


def spearman_within(x: Values, y: Values, objects: ArrayLike) -> float:
    """The mean Spearman's rho among the values of each object that has three or more.

    Where `x` is the same throughout an object and `y` is not, that object counts as 0.
    """
    owner = _dense(objects)
    sizes = np.bincount(owner)
    ranks = pd.DataFrame({"x": x, "y": y}).groupby(owner).rank().to_numpy()
    a, b = ranks.T - (sizes[owner] + 1) / 2
    ab, aa, bb = (np.bincount(owner, product) for product in (a * b, a * a, b * b))
    counts = (sizes >= _FEWEST_IN_OBJECT) & (bb > 0)
    rhos = np.divide(ab, np.sqrt(aa * bb), out=np.zeros(len(ab)), where=aa * bb > 0)
    return float(rhos[counts].mean()) if counts.any() else math.nan


def worst_found(x: Values, y: Values, count: int) -> float:
    """How many of the `count` lowest by `y` are among the `count` lowest by `x`.

    Ties at the cut share the places that are left, as a random order would on average.
    """

    def chance(values: Values) -> Values:
        cut = np.partition(values, count - 1)[count - 1]
        below, tied = values < cut, values == cut
        return np.asarray(np.where(tied, (count - below.sum()) / tied.sum(), below), np.float64)

    return float(chance(x) @ chance(y))


def _dense(values: ArrayLike) -> NDArray[np.intp]:
    """Each value's place among the distinct values, from 0."""
    return np.unique(values, return_inverse=True)[1]
