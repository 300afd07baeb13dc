"""What several annotators' regions on one image say about each other."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean

import numpy as np

from annograde.core import ImageRecord, Region

from .._arrays import Floats
from ._assignments import drawers_questions, drawing_annotators
from ._matching import Matching, match_regions
from ._quality import combined_quality, stray_quality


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
    object with its label, and so has probably outlined the wrong thing.
    """
    regions = [region for _, region in record.regions()]
    count = len(regions)
    peer: list[float | None] = [None] * count
    quality = list(fits)
    if len(record.annotations) < 2 and len({region.layer for region in regions}) < 2:
        return RegionComparison(peer, quality, range(count), [True] * count)
    matching = match_regions(record)
    for members, ious in _rivals(matching, regions):
        means = ((ious.sum(axis=1) - 1) / (len(members) - 1)).tolist()
        combined = combined_quality([fits[at] for at in members], ious)
        for at, mean, value in zip(members, means, combined, strict=True):
            peer[at], quality[at] = mean, value
    for at, instead in _strays(matching, regions):
        peer[at] = 0.0
        if instead and (fit := fits[at]) is not None:
            quality[at] = stray_quality(fit)

    def merit(at: int) -> tuple[float, ...]:
        scored = -1.0 if (value := quality[at]) is None else value
        return at not in matching.placeless, regions[at].accepted, scored, peer[at] or 0.0

    object_index, best = [0] * count, [False] * count
    for index, members in enumerate(matching.objects):
        best[max(members, key=merit)] = True
        for at in members:
            object_index[at] = index
    for copy, original in matching.copies.items():
        object_index[copy] = object_index[original]
    pairs = _matched_ious(record, matching)
    agreement = fmean(pairs.values()) if pairs else None
    return RegionComparison(peer, quality, object_index, best, agreement, pairs)


def _comparable(matching: Matching, regions: Sequence[Region], at: int) -> bool:
    region = regions[at]
    return region.scorable is not None and at not in matching.placeless


def _rivals(matching: Matching, regions: Sequence[Region]) -> Iterator[tuple[list[int], Floats]]:
    """For each object that several people outlined, their regions and the IoU of each two."""
    for group in matching.objects:
        members = [at for at in group if _comparable(matching, regions, at)]
        if len(members) > 1:
            rows = [[matching.ious[a].get(b, float(a == b)) for b in members] for a in members]
            yield members, np.array(rows)


def _strays(matching: Matching, regions: Sequence[Region]) -> Iterator[tuple[int, bool]]:
    """Regions that only one drew while others agree, and whether it stands in for one of theirs."""
    shared = [group for group in matching.objects if len(group) > 1]
    drew = Counter(matching.owners[at] for group in shared for at in group)
    labelled = [(group, {regions[at].label for at in group}) for group in shared]
    of_label = Counter(label for _, labels in labelled for label in labels)
    drew_of_label = Counter(
        (matching.owners[at], label)
        for group, labels in labelled
        for at in group
        for label in labels
    )
    any_trio = any(len(group) > 2 for group in shared)
    for at, *others in matching.objects:
        lacks = drew[matching.owners[at]] < len(shared)
        if not others and (lacks or any_trio) and _comparable(matching, regions, at):
            label = regions[at].label
            yield at, drew_of_label[matching.owners[at], label] < of_label[label]


def _matched_ious(record: ImageRecord, matching: Matching) -> dict[tuple[str, str], float]:
    """For each two annotators, the mean IoU over the objects that either drew; a miss counts 0."""
    if not matching.owners and any(work.keyword_sets for work in record.annotations):
        return {}
    totals: defaultdict[tuple[int, int], float] = defaultdict(float)
    both: Counter[tuple[int, int]] = Counter()
    drew: Counter[int] = Counter()
    for members in matching.objects:
        drew.update(matching.owners[at] for at in members)
        for first, second in combinations(members, 2):
            pair = matching.owners[first], matching.owners[second]
            totals[pair] += matching.ious[first].get(second, 0.0)
            both[pair] += 1
    drawing = {work.annotator for work in drawing_annotators(record, drawers_questions([record]))}
    names = [(at, w.annotator) for at, w in enumerate(record.annotations) if w.annotator in drawing]
    pairs = {}
    for (a, one), (b, other) in combinations(names, 2):
        objects = drew[a] + drew[b] - both[a, b]
        pairs[one, other] = totals[a, b] / objects if objects else 1.0
    return pairs
