"""Which careful region each drawn region is an attempt at."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from annograde.agreement import match_regions
from annograde.connectors import match_images
from annograde.core import Annotation, ImageRecord, Region

_TRUTH_ID = "truth_id"


def pair_images(
    records: Sequence[ImageRecord], truths: Sequence[ImageRecord]
) -> list[tuple[ImageRecord, ImageRecord]]:
    """Each record that has a truth, with it."""
    return [(records[at], truths[truth]) for at, truth in match_images(records, truths).items()]


def pair_regions(record: ImageRecord, careful: Sequence[Region]) -> Iterator[int | None]:
    """For each of `record.regions()`, the position of its truth among `careful`, if it has one.

    A region with a `truth_id` names it. Each annotator's other regions are matched one to one by
    overlap, whatever their labels.
    """
    by_id = {region.id: at for at, region in enumerate(careful)}
    truth = Annotation("truth", tuple(replace(region, label=None) for region in careful))
    for work in record.annotations:
        named = [_truth_id(region) for region in work.regions]
        loose = [at for at, name in enumerate(named) if not name]
        drawn = Annotation("drawn", tuple(replace(work.regions[at], label=None) for at in loose))
        objects = (
            match_regions(replace(record, annotations=(drawn, truth))).objects if loose else []
        )
        matched = {loose[pair[0]]: pair[1] - len(loose) for pair in objects if len(pair) == 2}
        yield from (by_id.get(name) if name else matched.get(at) for at, name in enumerate(named))


def _truth_id(region: Region) -> str:
    value = region.attributes.get(_TRUTH_ID)
    # A table that had an empty cell writes its whole numbers as 7.0.
    return "" if value is None else str(value).strip().removesuffix(".0")
