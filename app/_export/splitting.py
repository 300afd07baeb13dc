"""Which split each image goes to."""

import hashlib
import re
from collections.abc import Sequence
from itertools import accumulate

from annograde.connectors import SPLITS, Sample, split_named
from annograde.core import ImageRecord, ImageResult, InputError

Shares = str | Sequence[float]
"""The parts for training, validation and testing: `"80/10/10"` or `(0.8, 0.2)`."""


def as_shares(split: Shares) -> tuple[float, ...]:
    """Up to three fractions that add up to 1."""
    try:
        words = (
            re.split(r"[/,:\s]+", split.replace("%", "").strip())
            if isinstance(split, str)
            else split
        )
        parts = [float(word) for word in words]
    except ValueError:
        parts = []
    total = round(sum(parts), 6)
    if total not in (1, 100) or len(parts) > len(SPLITS) or min(parts) < 0:
        raise InputError(f"--split takes parts that add up to 100, such as 80/10/10, not {split}")
    return tuple(part / total for part in parts)


def existing_splits(records: Sequence[ImageRecord]) -> list[str | None]:
    """The split that the source gives each record."""
    return [split_named(record.split or "") for record in records]


def is_divided(records: Sequence[ImageRecord]) -> bool:
    """Whether the source holds some images out from others. A lone file named val does not."""
    pairs = zip(records, existing_splits(records), strict=True)
    splits = {split for record, split in pairs if split or record.annotations}
    return len(splits) > 1 and not splits.isdisjoint(SPLITS[1:])


def held_out(records: Sequence[ImageRecord]) -> list[bool]:
    """Whether each record is in the source's own val or test."""
    divided = is_divided(records)
    return [divided and split in SPLITS[1:] for split in existing_splits(records)]


def assign_splits(
    images: Sequence[ImageResult], shares: Sequence[float], seed: int
) -> list[str | None]:
    """Keep the splits of a divided source, and share out the other labelled images.

    Copies of one picture go together. The draw knows nothing of the filters or of the records'
    order, so that no image moves from testing to training between two exports.
    """
    records = [image.record for image in images]
    given = existing_splits(records) if is_divided(records) else [None] * len(records)
    pictures = _pictures(images)
    places = {picture: split for picture, split in zip(pictures, given, strict=True) if split}
    free = {p for p, r in zip(pictures, records, strict=True) if r.annotations} - places.keys()
    order = sorted(free, key=lambda name: hashlib.blake2b(f"{seed} {name}".encode()).digest())
    for split, count in zip(SPLITS, _counts(len(order), shares), strict=False):
        places |= dict.fromkeys(order[:count], split)
        del order[:count]
    return [split or places.get(picture) for picture, split in zip(pictures, given, strict=True)]


def count_leaks(samples: Sequence[Sample]) -> int:
    """How many images of val and test have a copy in train."""
    trained = {sample.image.original for sample in samples if sample.split == SPLITS[0]} - {None}
    return sum(s.split in SPLITS[1:] and s.image.original in trained for s in samples)


def _pictures(images: Sequence[ImageResult]) -> list[str]:
    """For each image, the first name in the alphabet among its copies."""
    first: dict[int | None, str] = {}
    for image in images:
        if image.original is not None:
            first[image.original] = min(
                first.get(image.original, image.record.name), image.record.name
            )
    return [first.get(image.original, image.record.name) for image in images]


def _counts(total: int, shares: Sequence[float]) -> list[int]:
    """Whole numbers in these shares. A split that was asked for gets an image if one is spare."""
    ends = [round(total * end) for end in accumulate(shares)]
    counts = [end - start for start, end in zip([0, *ends], ends, strict=False)]
    for at, share in enumerate(shares):
        if share and not counts[at] and max(counts) > 1:
            counts[counts.index(max(counts))] -= 1
            counts[at] = 1
    return counts
