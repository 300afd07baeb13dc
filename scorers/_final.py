"""The paper's combined score."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def final(edge: Sequence[float | None], matting: Sequence[float | None]) -> list[float | None]:
    """The mean of each region's `edge` and `matting` ranks, from 0 (worst) to 1 (best).

    Vittayakorn and Hays (2011), section 5. Ranks are among the regions that have both scores, so
    the result changes with the dataset. Tied scores share their mean rank.

    >>> final([0.2, 0.9, None, 0.5], [0.1, 0.4, 0.3, 0.8])
    [0.0, 0.75, None, 0.75]
    """
    scores = np.array([edge, matting], dtype=float)
    scored = ~np.isnan(scores).any(axis=0)
    means = iter(((_ranks(scores[0, scored]) + _ranks(scores[1, scored])) / 2).tolist())
    return [next(means) if is_scored else None for is_scored in scored]


def _ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    if len(values) == 1:
        return np.array([0.5])
    from scipy.stats import rankdata  # Slow to import, and `final` is seldom asked for.

    return np.asarray((rankdata(values) - 1) / (len(values) - 1), np.float64)
