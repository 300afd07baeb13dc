"""One estimate of a region's IoU with the truth, from its `fit` and its overlap with its peers."""

from collections.abc import Sequence

import numpy as np

from .._arrays import Floats

TYPICAL_QUALITY = 0.8
"""What is assumed of a region that has no score."""

_PEERS_WORTH_A_FIT = 2.0
_MOST_TRUST = 0.85
_SMALLEST_ERROR = 0.03
_COPY_IOU = 0.999
_ROUNDS = 2
_STRAY_SHARE = 0.4


def combined_quality(fits: Sequence[float | None], ious: Floats) -> list[float | None]:
    """The qualities of one object's regions, given the (n, n) IoU of each two. None without a fit.

    A region's error is the geometric mean of what its fit and its peers say, and peers count for
    more when they agree with each other. Where two regions differ, the one that seems worse takes
    more of the blame. A peer counts for more if it seems good. Among few it also counts for more if
    it is close, since two people rarely make the same mistake; in a crowd, some always do. An exact
    copy, such as a prediction that two people left as it was, confirms nothing.

    >>> ious = np.array([[1, 0.9, 0.5], [0.9, 1, 0.5], [0.5, 0.5, 1]])
    >>> [round(quality, 2) for quality in combined_quality([0.9, 0.9, 0.9], ious)]
    [0.89, 0.89, 0.68]
    """
    peers = len(fits) - 1
    trust = np.minimum(peers / (peers + _PEERS_WORTH_A_FIT * _discord(ious)), _MOST_TRUST)
    own = 1 - np.array([TYPICAL_QUALITY if fit is None else fit for fit in fits])
    closeness = (1 - np.eye(len(fits))) / (1 - ious + _SMALLEST_ERROR) ** min(2 / peers, 1)
    apart = np.where(ious < _COPY_IOU, 1 - ious, own[:, None])
    error = own
    for _ in range(_ROUNDS):
        doubt = error + _SMALLEST_ERROR
        blame = (2 * doubt[:, None] / (doubt[:, None] + doubt)) ** (1 / peers)
        seen = np.average(blame * apart, axis=1, weights=closeness / np.sqrt(doubt))
        error = (own + _SMALLEST_ERROR) ** (1 - trust) * (seen + _SMALLEST_ERROR) ** trust
        error -= _SMALLEST_ERROR
    quality = np.clip(1 - error, 0, 1).tolist()
    return [None if fit is None else value for fit, value in zip(fits, quality, strict=True)]


def _discord(ious: Floats) -> Floats:
    """For each region, how far its peers are from each other, where 1 is usual."""
    peers = len(ious) - 1
    if peers < 2:
        return np.ones(len(ious))
    apart = (1 - ious).sum(axis=1)
    among_peers = (apart.sum() - 2 * apart) / (peers * (peers - 1))
    return np.asarray((among_peers + _SMALLEST_ERROR) / (1 - TYPICAL_QUALITY + _SMALLEST_ERROR))


def stray_quality(fit: float) -> float:
    """The quality of a region that was probably drawn around the wrong thing."""
    return _STRAY_SHARE * fit
