"""What several annotators' regions on one image say about each other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean

import numpy as np

from annograde.core import Area, ImageRecord, Invalid, Region

from ._matching import Matching, drawing_annotators, match_regions
from ._quality import combined_quality


@dataclass(frozen=True, slots=True)
class RegionComparison:
    """Lists in the order of `record.regions()`, and the annotators' agreement on the image.

    `peer` is the mean IoU with the other regions of the same object. `best` marks one region of
    each object. `pairs` is the matched IoU of each two annotators, and `agreement` its mean.
    """

    peer: Sequence[float | None]
    quality: Sequence[float | None]
    object_index: Sequence[int]
    best: Sequence[bool]
    agreement: float | None = None
    pairs: Mapping[tuple[str, str], float] = field(default_factory=dict)


def compare_regions(record: ImageRecord, fits: Sequence[float | None]) -> RegionComparison:
    """Match the image's regions into objects, and fold each one's `peer` into its `fit`.

    No pixels are read. A region that nobody else drew has a `peer` of 0 where the others agree on
    some object, and otherwise none. It loses quality only if its annotator also lacks such an
    object, and so has probably outlined the wrong thing.
    """
    count = len(fits)
    if len(record.annotations) < 2:
        return RegionComparison([None] * count, list(fits), range(count), [True] * count)
    regions = [region for _, region in record.regions()]
    matching = match_regions(record)
    peer: list[float | None] = [None] * count
    quality = list(fits)
    for members, ious in _rivals(matching, regions):
        means = (ious.sum(axis=1) - 1) / (len(members) - 1)
        for at, mean in zip(members, means.tolist(), strict=True):
            peer[at] = mean
        for at, value in zip(
            members, combined_quality([fits[m] for m in members], ious), strict=True
        ):
            quality[at] = value
    for at, instead in _strays(matching, regions):
        peer[at] = 0.0
        if instead:
            quality[at] = combined_quality([fits[at], None, None], _STRAY)[0]

    object_index, best = [0] * count, [False] * count
    for index, members in enumerate(matching.objects):
        for at in members:
            object_index[at] = index
        best[max(members, key=lambda at: _merit(regions[at], quality[at], peer[at]))] = True
    pairs = _matched_ious(record, matching)
    agreement = fmean(pairs.values()) if pairs else None
    return RegionComparison(peer, quality, object_index, best, agreement, pairs)


_STRAY = np.array([[1.0, 0.0, 0.0], [0.0, 1.0, 0.8], [0.0, 0.8, 1.0]])


def _scorable(region: Region) -> bool:
    return isinstance(region.shape, Area) and not region.crowd


def _rivals(matching, regions):
    """For each object that several people outlined, their regions and the IoU of each two."""
    for group in matching.objects:
        members = [at for at in group if matching.ious[at] and _scorable(regions[at])]
        if len(members) > 1:
            rows = [[matching.ious[a].get(b, float(a == b)) for b in members] for a in members]
            yield members, np.array(rows)


def _strays(matching, regions):
    """Regions that nobody else drew, and whether each may stand in for an object that others did."""
    shared = [{matching.owners[at] for at in group} for group in matching.objects if len(group) > 1]
    for at, *others in matching.objects:
        if not others and _scorable(regions[at]):
            owner = matching.owners[at]
            if any(len(owners - {owner}) > 1 for owners in shared):
                yield at, any(owner not in owners for owners in shared)


def _merit(region: Region, quality: float | None, peer: float | None) -> tuple[float, ...]:
    readable = not isinstance(region.shape, Invalid)
    return readable, region.accepted, -1 if quality is None else quality, peer or 0


def _matched_ious(record: ImageRecord, matching: Matching) -> dict[tuple[str, str], float]:
    """For each two annotators, the mean IoU over the objects that either drew; a miss counts 0."""
    if not matching.owners:
        return {}
    totals: defaultdict[tuple[int, int], float] = defaultdict(float)
    both: defaultdict[tuple[int, int], int] = defaultdict(int)
    for members in matching.objects:
        for first, second in combinations(members, 2):
            pair = matching.owners[first], matching.owners[second]
            totals[pair] += matching.ious[first].get(second, 0.0)
            both[pair] += 1
    drawing = {id(work) for work in drawing_annotators(record)}
    works = [(at, work) for at, work in enumerate(record.annotations) if id(work) in drawing]
    pairs = {}
    for (a, first_work), (b, second_work) in combinations(works, 2):
        objects = len(first_work.regions) + len(second_work.regions) - both[a, b]
        pairs[first_work.annotator, second_work.annotator] = (
            totals[a, b] / objects if objects else 1.0
        )
    return pairs
