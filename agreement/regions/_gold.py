"""Each annotator's regions against the right ones, on the images that have them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from annograde.core import Annotation, Area, Bounds, ImageRecord, Region

from .._gold import GoldTally
from .._standing import Marks
from ._assignments import drawers_questions, drawing_annotators
from ._matching import match_regions

_FOUND_IOU = 0.5


def expert_regions(records: Sequence[ImageRecord], expert: str) -> dict[int, Sequence[Region]]:
    """What one annotator drew on each image where that was their job, by its position."""
    questions = drawers_questions(records)
    return {
        position: work.regions
        for position, record in enumerate(records)
        for work in drawing_annotators(record, questions)
        if work.annotator == expert
    }


def gold_tallies(
    records: Sequence[ImageRecord], gold: Mapping[int, Sequence[Region]], expert: str | None = None
) -> dict[str, GoldTally]:
    """`gold` has the right regions of some records, by position, in their frames.

    Gold with no region at all says nothing of regions.
    """
    if not any(gold.values()):
        return {}
    questions = drawers_questions(records)
    parts: defaultdict[str, list[GoldTally]] = defaultdict(list)
    for position, right in gold.items():
        for work in drawing_annotators(records[position], questions):
            if work.annotator != expert:
                parts[work.annotator].append(_tally(position, records[position], work, right))
    return {name: GoldTally.of(own) for name, own in parts.items()}


def _tally(
    position: int, record: ImageRecord, work: Annotation, right: Sequence[Region]
) -> GoldTally:
    """A mark is a right region's IoU. One that is wrong, stray or missed has half a mark of 0."""
    tally = GoldTally({position})
    for given, wanted, iou in _paired(record, work, right):
        tally.given += given is not None
        tally.wanted += wanted is not None
        if given and wanted:
            tally.found += 1
            tally.overlap += iou
            if wanted.label is None or (given.label or "").casefold() == wanted.label.casefold():
                tally.right += 1
                tally.marks.append(Marks(work.annotator, wanted.label, None, 1, iou, iou**2))
                continue
        # Whatever class was given, the work was as hard as the right one.
        if subject := wanted or given:
            count = 1 if given and wanted else 0.5
            tally.marks.append(Marks(work.annotator, subject.label, None, count, 0, 0))
    return tally


def _paired(
    record: ImageRecord, work: Annotation, right: Sequence[Region]
) -> Iterator[tuple[Region | None, Region | None, float]]:
    """Each given region with its right one and their IoU, and those of either that have none.

    Crowds are neither given nor wanted, and what is drawn within a gold crowd is no stray.
    """
    crowds = [r.shape.bounds for r in right if r.crowd and isinstance(r.shape, Area)]
    given, wanted = (tuple(r for r in side if not r.crowd) for side in (work.regions, right))
    regions = (*given, *wanted)
    matching = match_regions(
        replace(record, annotations=(Annotation("given", given), Annotation("right", wanted)))
    )
    for members in matching.objects:
        iou = matching.ious[members[0]].get(members[-1], 0.0)
        if iou >= _FOUND_IOU:
            yield regions[members[0]], regions[members[-1]], iou
            continue
        for at in members:
            if at < len(given):
                if at in matching.placeless or not _within(regions[at], crowds):
                    yield regions[at], None, 0.0
            elif at not in matching.placeless:
                yield None, regions[at], 0.0


def _within(region: Region, crowds: Sequence[Bounds]) -> bool:
    if not (crowds and region.scorable):
        return False
    bounds = region.scorable.bounds
    x, y = bounds.left + bounds.width / 2, bounds.top + bounds.height / 2
    return any(c.left <= x <= c.right and c.top <= y <= c.bottom for c in crowds)
