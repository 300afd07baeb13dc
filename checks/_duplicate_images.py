"""Copies of an image, within a split or across two."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from annograde.core import Finding, ImageRecord, Kind

from ._copies import originals
from ._evidence import Evidence

_IDENTICAL = 0.99
_ALIKE = 0.9
# A project gets a second opinion by making a second task of an image.
_SECOND_TASK = 0.3


def duplicate_images(evidence: Evidence) -> Iterator[Finding]:
    """A finding on each copy but one: the first, or the first that is for training."""
    found = evidence.learned(_of_dataset)
    if evidence.whole:
        yield from (finding for _, finding in found)
        return
    positions = {_task(image.record): at for at, image in enumerate(evidence.images)}
    yield from (replace(f, image=positions[task]) for task, f in found if task in positions)


def _task(record: ImageRecord) -> tuple[str | None, str]:
    return record.link, record.name


def _of_dataset(evidence: Evidence) -> list[tuple[tuple[str | None, str], Finding]]:
    groups: defaultdict[int, list[int]] = defaultdict(list)
    for position, original in sorted(evidence.learned(originals).items()):
        groups[original].append(position)
    records = evidence.dataset.images
    found = []
    for group in groups.values():
        kept = min(group, key=lambda at: (records[at].split != "train", not records[at].split))
        found += [(_task(records[at]), _copy(evidence, at, kept)) for at in group if at != kept]
    return found


def _copy(evidence: Evidence, position: int, kept: int) -> Finding:
    copy, original = evidence.measured[position], evidence.measured[kept]
    identical = copy.digest == original.digest
    detail = f"{'identical to' if identical else 'a near copy of'} {original.record.name}"
    kind: Kind = "duplicate_image"
    confidence = _IDENTICAL if identical else _ALIKE
    if copy.record.split not in (None, original.record.split):
        kind, detail = "leak", f"in {copy.record.split}, but {detail} in {original.record.split}"
    elif copy.record.link and identical and copy.record.name == original.record.name:
        confidence, detail = _SECOND_TASK, "another task shows the same file"
    return Finding(kind, confidence, detail, position)
