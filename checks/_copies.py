"""Which images are copies of each other: identical, resized or re-encoded."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from annograde.scorers import FINGERPRINT, GREY_SIDE

from ._evidence import Evidence, Measured

# In grey levels, after smoothing. Resampling changes a small image's cells more than a large one's.
# Frames of one clip, or boards of one design, differ by several times as much.
_SLACK = 2.0
_SLACK_TIMES_SIDE = 500.0
_LEAST_SIDE = 50
_SHARP_SLACK = 4
_COLOUR_SLACK = 3
_LEAST_CONTRAST = 1.0
_REACH = 30.0
_COARSE_SIDE = 4
_NEIGHBOURS = 6
_PAIRS_AT_ONCE = 2048

Prints = NDArray[np.uint8]


def originals(evidence: Evidence) -> dict[int, int]:
    """For each image that has a copy, the position of the first among them, be it its own."""
    return originals_among(evidence.measured)


def originals_among(measured: Sequence[Measured]) -> dict[int, int]:
    """As `originals`, with no need for other evidence."""
    first: dict[bytes | None, int] = {}
    links = [
        (first.setdefault(image.digest, position), position)
        for position, image in enumerate(measured)
        if FINGERPRINT in image.of_image
    ]
    files = list(first.values())
    images = [measured[position] for position in files]
    prints = [image.of_image[FINGERPRINT] for image in images]
    sides = [min(image.record.size or (1, 1)) for image in images]
    links += [(files[one], files[other]) for one, other in alike(prints, sides)]
    return _first_of_each_group([link for link in links if link[0] != link[1]])


def alike(fingerprints: Sequence[bytes], sides: Sequence[int]) -> list[list[int]]:
    """Pairs of positions whose fingerprints are of one picture; enough to join each group.

    `sides` are the images' shorter sides. Each is compared only with the few that are nearest in
    4 by 4 cells, so the time follows their number. A picture that is blank is like no other.
    """
    if len(fingerprints) < 2:
        return []
    prints = np.frombuffer(b"".join(fingerprints), np.uint8).reshape(len(fingerprints), -1)
    # A search tree cannot part equal points, so only the first of them enters it.
    first: dict[tuple[bytes, int], int] = {}
    keys = enumerate(zip(fingerprints, sides, strict=True))
    twins = np.array([(at, first.setdefault(key, at)) for at, key in keys])
    distinct = np.fromiter(first.values(), int)
    pairs = np.concatenate([twins, distinct[_neighbours(prints[distinct])]])
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    batches = (pairs[at : at + _PAIRS_AT_ONCE] for at in range(0, len(pairs), _PAIRS_AT_ONCE))
    shorter = np.asarray(sides, float)
    return [
        [one, other]
        for some in batches
        for one, other in some[
            _same(prints[some[:, 0]], prints[some[:, 1]], shorter[some].min(axis=1))
        ].tolist()
    ]


def _neighbours(prints: Prints) -> NDArray[np.intp]:
    from scipy.spatial import KDTree

    step = GREY_SIDE // _COARSE_SIDE
    blocks = prints[:, : GREY_SIDE**2].reshape(-1, _COARSE_SIDE, step, _COARSE_SIDE, step)
    coarse = blocks.mean(axis=(2, 4)).reshape(len(prints), -1)
    _, near = KDTree(coarse).query(coarse, _NEIGHBOURS, eps=2, distance_upper_bound=_REACH)
    pairs = np.column_stack([np.arange(len(prints)).repeat(_NEIGHBOURS), near.ravel()])
    return pairs[pairs[:, 1] < len(prints)]


def _same(ones: Prints, others: Prints, sides: NDArray[np.float64]) -> NDArray[np.bool_]:
    from scipy.ndimage import gaussian_filter

    slack = _SLACK + _SLACK_TIMES_SIDE / np.maximum(sides, _LEAST_SIDE)
    grey, colour = np.split(ones.astype(np.int16) - others, [GREY_SIDE**2], axis=1)
    same: NDArray[np.bool_] = np.abs(grey).max(axis=1) <= _SHARP_SLACK * slack
    same &= np.abs(colour).max(axis=1) <= _COLOUR_SLACK * slack
    # Few pairs come as far as the costlier test.
    cells = grey[same].astype(np.float32).reshape(-1, GREY_SIDE, GREY_SIDE)
    apart = np.abs(gaussian_filter(cells, (0, 1, 1))).max(axis=(1, 2))
    contrast = np.minimum(*(prints[same, : GREY_SIDE**2].std(axis=1) for prints in (ones, others)))
    same[same] = (contrast > _LEAST_CONTRAST) & (apart <= np.minimum(slack[same], contrast / 2))
    return same


def _first_of_each_group(links: list[tuple[int, int]]) -> dict[int, int]:
    if not links:
        return {}
    from scipy.cluster.hierarchy import DisjointSet

    groups = DisjointSet(position for link in links for position in link)
    for one, other in links:
        groups.merge(one, other)
    firsts = ((group, min(group)) for group in groups.subsets())
    return {position: first for group, first in firsts for position in group}
