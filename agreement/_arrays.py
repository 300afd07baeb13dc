"""Sums and shares over integer-coded arrays. A figure that does not exist is NaN inside this
package, and becomes an empty cell in its tables."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def total(groups: Ints, values: ArrayLike, count: int) -> Floats:
    """The sum of the values in each of `count` groups."""
    weights = np.broadcast_to(np.asarray(values, dtype=np.float64), groups.shape)
    return np.bincount(groups, weights, count).astype(np.float64, copy=False)


def share(part: ArrayLike, whole: ArrayLike) -> Floats:
    """`part / whole`, and NaN where `whole` is not positive."""
    quotient: Floats = np.divide(part, np.where(np.asarray(whole) > 0, whole, np.nan))
    return quotient


def mean(groups: Ints, values: Floats, count: int) -> Floats:
    """The mean of each group's values that exist."""
    exists = ~np.isnan(values)
    return share(total(groups[exists], values[exists], count), total(groups, exists, count))
