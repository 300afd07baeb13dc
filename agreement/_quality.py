"""One estimate of a region's IoU with the truth, from its `fit` and its overlap with its peers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_TYPICAL_FIT = 0.8
_PEER_WEIGHT = 0.6
_ROUNDS = 3


def combined_quality(fits: Sequence[float | None], ious: NDArray[np.float64]) -> list[float | None]:
    """Qualities of one object's regions, given the (n, n) IoU of each two. None without a fit."""
    prior = 1.02 - np.array([_TYPICAL_FIT if fit is None else fit for fit in fits])
    error = prior
    others = 1 - np.eye(len(fits))
    for _ in range(_ROUNDS):
        blame = error[:, None] / np.hypot(error[:, None], error)
        weights = others / error
        seen = (weights * blame * (1 - ious)).sum(axis=1) / weights.sum(axis=1)
        error = (1 - _PEER_WEIGHT) * prior + _PEER_WEIGHT * seen
    quality = np.clip(1 - error, 0, 1).tolist()
    return [None if fit is None else value for fit, value in zip(fits, quality, strict=True)]


def stray_quality(fit: float) -> float:
    """The quality of a region that was probably drawn around the wrong thing."""
    return fit * 0.4
