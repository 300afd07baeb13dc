"""Which split each image goes to."""

import hashlib
import re
from collections.abc import Sequence
from itertools import accumulate

from annograde.connectors import SPLITS, split_named
from annograde.core import ImageRecord, InputError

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


def assign_splits(
    records: Sequence[ImageRecord], shares: Sequence[float], seed: int
) -> list[str | None]:
    """Keep the source's splits, if it has several, and share out the other labelled images.

    The draw knows nothing of the filters or of the records' order, so that no image moves from
    testing to training between two exports.
    """
    splits = existing_splits(records)
    if len(set(splits) - {None}) < 2:
        splits = [None] * len(records)
    free = {r.name for r, split in zip(records, splits, strict=True) if r.annotations and not split}
    order = sorted(free, key=lambda name: hashlib.blake2b(f"{seed} {name}".encode()).digest())
    drawn: dict[str, str] = {}
    for split, count in zip(SPLITS, _counts(len(order), shares), strict=False):
        drawn |= dict.fromkeys(order[len(drawn) : len(drawn) + count], split)
    return [split or drawn.get(r.name) for r, split in zip(records, splits, strict=True)]


def _counts(total: int, shares: Sequence[float]) -> list[int]:
    """Whole numbers in these shares. A split that was asked for gets an image if one is spare."""
    ends = [round(total * end) for end in accumulate(shares)]
    counts = [end - start for start, end in zip([0, *ends], ends, strict=False)]
    for at, share in enumerate(shares):
        if share and not counts[at] and max(counts) > 1:
            counts[counts.index(max(counts))] -= 1
            counts[at] = 1
    return counts
