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

# A well-drawn region of the wrong class has a high quality.
_WORTH_WHEN_FLAGGED = 0.5


class ScoredRegions(NamedTuple):
    """`count` like regions of one annotator, with the `total` and the `squares` of their quality.

    `size` is the share of its image that one covers, of which only `floor(log4(size))` matters.
    An unusable region and a missed object have no size, and a quality of 0.
    """

    annotator: str
    label: str | None
    outline: bool
    size: float | None
    flagged: bool
    count: int  # type: ignore[assignment]
    total: float
    squares: float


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
            yield _drawn(region, region.worth or 0.0, flagged=region.flagged)
    if len(works := result.record.annotations) == 1:
        missing = (f for f in result.findings if f.kind == "missing" and f.flagged)
        yield from (_missed(works[0].annotator, finding.suggested_label) for finding in missing)
    for dispute in find_disputes(result, assignments):
        # Nobody is blamed for leaving out what one colleague drew badly, or only imagined.
        shown = dispute.region
        real = shown.grade and (dispute.opponents > 1 or not shown.flagged)
        if dispute.kind == "missed" and real and not shown.region.hidden:
            yield _missed(dispute.annotator, shown.region.label)


def _compared(result: ImageResult, assignments: Assignments) -> Iterator[ScoredRegions]:
    disputed = {id(d.region) for d in find_disputes(result, assignments) if d.kind != "missed"}
    for found in assignments.objects(result):
        members = [r for r in found.members.values() if r.region.scorable and not r.region.hidden]
        if len(members) > 1 or (members and found.absent):
            for region in members:
                yield _drawn(region, region.scores.get("peer", 0.0), flagged=id(region) in disputed)
            for name in () if found.outvoted else found.absent:
                yield _missed(name, members[0].region.label)


def _drawn(result: RegionResult, quality: float, *, flagged: bool) -> ScoredRegions:
    region, size = result.region, result.scores.get("size")
    outline = not isinstance(region.shape, Box)
    name = result.annotation.annotator
    return ScoredRegions(name, region.label, outline, size, flagged, 1, quality, quality**2)


def _missed(annotator: str, label: str | None) -> ScoredRegions:
    return ScoredRegions(annotator, label, False, None, True, 1, 0.0, 0.0)


def _standings(groups: Sequence[ScoredRegions], images: Mapping[str, int]) -> dict[str, Standing]:
    """What has no size is compared with the commonest regions of its class, not with its like."""
    bands = [(g.outline, math.floor(math.log2(g.size) / 2)) if g.size else None for g in groups]
    of_class: defaultdict[str | None, Counter[tuple[bool, int]]] = defaultdict(Counter)
    for group, band in zip(groups, bands, strict=True):
        if band:
            of_class[group.label][band] += group.count
    usual: dict[str | None, Hashable] = {name: _commonest(c) for name, c in of_class.items()}
    anywhere = _commonest(sum(of_class.values(), Counter()))
    marks = []
    for group, band in zip(groups, bands, strict=True):
        worth = _WORTH_WHEN_FLAGGED if group.flagged else 1.0
        sums = (group.count, worth * group.total, worth**2 * group.squares)
        among = band or usual.get(group.label, anywhere)
        marks.append(Marks(group.annotator, group.label, among, *sums))
    return standings(marks, images)


def _commonest(bands: Counter[tuple[bool, int]]) -> Hashable:
    return max(sorted(bands), key=bands.__getitem__, default=None)
