"""Which careful region each drawn region is an attempt at."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from annograde.agreement import match_regions
from annograde.connectors import path_steps, without_upload_prefix
from annograde.core import Annotation, ImageRecord, Region

_TRUTH_ID = "truth_id"


def pair_images(
    records: Sequence[ImageRecord], truths: Sequence[ImageRecord]
) -> list[tuple[ImageRecord, ImageRecord]]:
    """Each record that has a truth, with it: by name, or else by file name where that is unique."""
    found: dict[int, int] = {}
    for key in (_whole_name, _file_name, _stem):
        taken = set(found.values())
        mine, theirs = _by(key, records), _by(key, truths)
        for name, positions in mine.items():
            matches = theirs.get(name, [])
            one_image = len({records[at].name for at in positions}) == 1
            if one_image and len(matches) == 1 and matches[0] not in taken:
                found.update({at: matches[0] for at in positions if at not in found})
    return [(records[at], truths[found[at]]) for at in sorted(found)]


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


def _by(key: Callable[[ImageRecord], str], records: Sequence[ImageRecord]) -> dict[str, list[int]]:
    positions = defaultdict(list)
    for at, record in enumerate(records):
        positions[key(record)].append(at)
    return positions


def _whole_name(record: ImageRecord) -> str:
    return record.name


def _file_name(record: ImageRecord) -> str:
    return without_upload_prefix("".join(path_steps(record.name)[-1:])).casefold()


def _stem(record: ImageRecord) -> str:
    return PurePosixPath(_file_name(record)).stem
