"""What each annotator's regions count for, when annotators are ranked."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from annograde.core import Box, ImageResult, RegionResult

from .._standing import Marks, Standing, standings
from .._verdicts import Ranked, by_standing, ranked
from ._assignments import Assignments
from ._disputes import find_disputes


class ScoredRegions(NamedTuple):
    """`count` like regions of one annotator, with the `total` and the `squares` of their quality.

    `size` is the share of its image that one covers, of which only `floor(log4(size))` matters.
    An unusable region has no size, and a quality of 0.
    """

    annotator: str
    label: str | None
    outline: bool
    size: float | None
    count: int  # type: ignore[assignment]
    total: float
    squares: float

    @classmethod
    def faults(cls, annotator: str, label: str | None, count: int = 1) -> ScoredRegions:
        """Each flagged finding on an object counts as one more region, of quality 0.

        That is not so for `misplaced`, which the region's own quality shows already.
        """
        return cls(annotator, label, False, None, count, 0.0, 0.0)


def rank_annotators(groups: Iterable[ScoredRegions], images: Mapping[str, int]) -> list[Ranked]:
    """The annotator table's order, worst first, from figures that a push writes.

    `images` is how many images each annotator's regions lie on.
    """
    return ranked(images, by_standing(_standings(list(groups), images)))


def region_standings(
    results: Sequence[ImageResult], assignments: Assignments, expert: str | None = None
) -> dict[str, Standing]:
    """By quality and findings or, where nothing was graded, by overlap and disputes."""
    graded = any(region.grade for result in results for region in result.regions)
    groups: list[ScoredRegions] = []
    images: Counter[str] = Counter()
    for result in results:
        if result.regions or result.findings:
            found = _graded(result, assignments) if graded else _compared(result, assignments)
            own = [group for group in found if group.annotator != expert]
            images.update({group.annotator for group in own})
            groups += own
    return _standings(groups, images)


def _graded(result: ImageResult, assignments: Assignments) -> Iterator[ScoredRegions]:
    for region in result.regions:
        if region.grade and not region.region.hidden:
            yield _drawn(region, region.worth or 0.0)
            if count := sum(f.flagged and f.kind != "misplaced" for f in region.findings):
                yield ScoredRegions.faults(region.annotation.annotator, region.region.label, count)
    if len(works := result.record.annotations) == 1:
        missing = (f for f in result.findings if f.kind == "missing" and f.flagged)
        yield from (ScoredRegions.faults(works[0].annotator, f.suggested_label) for f in missing)
    for dispute in find_disputes(result, assignments):
        # Nobody is blamed for leaving out what one colleague drew badly, or only imagined.
        shown = dispute.region
        real = shown.grade and (dispute.opponents > 1 or not shown.flagged)
        if dispute.kind == "missed" and real and not shown.region.hidden:
            yield ScoredRegions.faults(dispute.annotator, shown.region.label)


def _compared(result: ImageResult, assignments: Assignments) -> Iterator[ScoredRegions]:
    for dispute in find_disputes(result, assignments):
        region = dispute.region.region
        if region.scorable and not region.hidden:
            yield ScoredRegions.faults(dispute.annotator, region.label)
    for found in assignments.objects(result):
        members = [r for r in found.members.values() if r.region.scorable and not r.region.hidden]
        if len(members) > 1 or (members and found.absent):
            yield from (_drawn(member, member.scores.get("peer", 0.0)) for member in members)


def _drawn(result: RegionResult, quality: float) -> ScoredRegions:
    name, region = result.annotation.annotator, result.region
    outline, size = not isinstance(region.shape, Box), result.scores.get("size")
    return ScoredRegions(name, region.label, outline, size, 1, quality, quality**2)


def _standings(groups: Sequence[ScoredRegions], images: Mapping[str, int]) -> dict[str, Standing]:
    """What has no size is compared with the commonest regions of its class, not with its like."""
    bands = [(g.outline, math.floor(math.log2(g.size) / 2)) if g.size else None for g in groups]
    of_class: defaultdict[str | None, Counter[tuple[bool, int]]] = defaultdict(Counter)
    for group, band in zip(groups, bands, strict=True):
        if band:
            of_class[group.label][band] += group.count
    usual: dict[str | None, Hashable] = {name: _commonest(c) for name, c in of_class.items()}
    anywhere = _commonest(sum(of_class.values(), Counter()))
    marks = (
        Marks(
            g.annotator, g.label, band or usual.get(g.label, anywhere), g.count, g.total, g.squares
        )
        for g, band in zip(groups, bands, strict=True)
    )
    return standings(marks, images)


def _commonest(bands: Counter[tuple[bool, int]]) -> Hashable:
    return max(sorted(bands), key=bands.__getitem__, default=None)
