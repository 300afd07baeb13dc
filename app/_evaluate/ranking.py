"""How well one ranking follows another.

The correlations take (values, samples) `weights`: how often each value occurs in each sample. So
one pass gives them for a whole block of bootstrap samples.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Values = NDArray[np.float64]

_RESAMPLES = 1000
_BLOCK_WEIGHTS = 200_000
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
    ranks = _dense(x), _dense(y)
    owner = _dense(objects)
    count = int(owner.max()) + 1
    rho, tau = _correlations(*ranks, np.ones((len(x), 1)))[:, 0].tolist()
    if count < _FEWEST_OBJECTS or math.isnan(rho):
        return Estimate(rho), Estimate(tau)
    random = np.random.default_rng(0)
    block = min(max(_BLOCK_WEIGHTS // len(x), 8), _RESAMPLES)
    samples = []
    for start in range(0, _RESAMPLES, block):
        drawn = random.integers(count, size=(min(block, _RESAMPLES - start), count))
        times = np.column_stack([np.bincount(row, minlength=count) for row in drawn])
        samples.append(_correlations(*ranks, times[owner].astype(float)))
    low, high = np.nanpercentile(np.hstack(samples), [2.5, 97.5], axis=1).tolist()
    # Resampling adds ties, which can carry the whole interval past a nearly perfect correlation.
    return (
        Estimate(rho, min(low[0], rho), max(high[0], rho)),
        Estimate(tau, min(low[1], tau), max(high[1], tau)),
    )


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
        return np.where(tied, float((count - below.sum()) / tied.sum()), below).astype(float)

    return float(chance(x) @ chance(y))


def _dense(values: ArrayLike) -> NDArray[np.intp]:
    """Each value's place among the distinct values, from 0."""
    return np.unique(values, return_inverse=True)[1]


def _correlations(x: NDArray[np.intp], y: NDArray[np.intp], weights: Values) -> Values:
    """A row of rho and a row of tau, from dense ranks."""
    total = weights.sum(axis=0)
    ties_x, ties_y = _weight_of_each(x, weights), _weight_of_each(y, weights)
    a, b = (ties.cumsum(axis=0) - (ties + total) / 2 for ties in (ties_x, ties_y))
    covariance = (weights * a[x] * b[y]).sum(axis=0)
    variances = (ties_x * a * a).sum(axis=0) * (ties_y * b * b).sum(axis=0)

    # Pairs are counted in both orders.
    both = _dense(x * len(y) + y)
    untied_x, untied_y, untied_either = (
        total**2 - (ties**2).sum(axis=0)
        for ties in (ties_x, ties_y, _weight_of_each(both, weights))
    )
    order = np.argsort(both)
    balance = untied_x + untied_y - untied_either - 4 * _inversions(y[order], weights[order])
    with np.errstate(invalid="ignore"):
        return np.array([covariance / np.sqrt(variances), balance / np.sqrt(untied_x * untied_y)])


def _weight_of_each(ranks: NDArray[np.intp], weights: Values) -> Values:
    order = np.argsort(ranks)
    return np.add.reduceat(weights[order], np.flatnonzero(np.diff(ranks[order], prepend=-1)))


def _inversions(ranks: NDArray[np.intp], weights: Values) -> Values:
    """The weight of pairs in falling order, each found at the top bit where its ranks differ."""
    found = np.zeros(weights.shape[1])
    for bit in range(int(ranks.max()).bit_length()):
        order = np.argsort(ranks >> (bit + 1), kind="stable")
        prefix, is_high = np.divmod(ranks[order] >> bit, 2)
        high, low = np.flatnonzero(is_high), np.flatnonzero(is_high == 0)
        so_far = np.zeros((len(high) + 1, weights.shape[1]))
        np.cumsum(weights[order[high]], axis=0, out=so_far[1:])
        first, last = prefix[high].searchsorted(prefix[low]), high.searchsorted(low)
        found += np.einsum("ij,ij->j", weights[order[low]], so_far[last] - so_far[first])
    return found
