"""The annotations of a COCO file, sorted by image.

A large file lists them in no order, and fetching each one's parts from all over memory takes longer
than parsing them did. So entries that are only a box are sorted as rows of numbers.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count, islice

import numpy as np

from annograde.connectors.files._values import as_text
from annograde.core import Box, Region, read_shape

from .shapes import Entry

REGION_KEYS = frozenset(
    {"id", "image_id", "category_id", "segmentation", "bbox", "area", "iscrowd"}
)

# Whether the entry is only a box; then its id, its category's id and its `bbox`.
_ROW = struct.Struct("?2q4d")
_NO_BOX = bytes(_ROW.size)


def by_image(
    entries: list[Entry],
    listed: Iterable[str],
    labels: Mapping[str, str],
    annotator_key: str | None,
) -> dict[str, list[Region | Entry]]:
    """Each image id's entries, in order, and the mere boxes among them as regions.

    The `listed` ids come first. An entry without an id gets its position. The entries are used up,
    to free their memory.
    """
    free = count()
    numbers = defaultdict(free.__next__, zip(listed, free, strict=False))
    images = np.array([numbers[as_text(entry.get("image_id"))] for entry in entries], int)
    plain_keys = REGION_KEYS - {annotator_key}
    rows, others = bytearray(), {}
    entries.reverse()
    for at in range(len(entries)):
        entry = entries.pop()
        entry.setdefault("id", at + 1)
        rows += (row := _row(entry, plain_keys))
        if row is _NO_BOX:
            others[at] = entry
    order = images.argsort(kind="stable")
    sorted_rows = _ROW.iter_unpack(np.frombuffer(rows, f"V{_ROW.size}")[order].tobytes())
    in_order = (
        Region(str(number), read_shape(Box, x, y, width, height), labels[str(category)])
        if is_box
        else others[at]
        for at, (is_box, number, category, x, y, width, height) in zip(
            order.tolist(), sorted_rows, strict=True
        )
    )
    sizes = zip(numbers, np.bincount(images, minlength=len(numbers)).tolist(), strict=True)
    return {image_id: list(islice(in_order, size)) for image_id, size in sizes}


def _row(entry: Entry, plain_keys: frozenset[str]) -> bytes:
    number, category = entry["id"], entry.get("category_id")
    plain = plain_keys.issuperset(entry) and not (entry.get("segmentation") or entry.get("iscrowd"))
    if not (plain and type(number) is type(category) is int):
        return _NO_BOX
    try:
        x, y, width, height = entry["bbox"]
        return _ROW.pack(True, number, category, x, y, width, height)
    except struct.error, KeyError, TypeError, ValueError, OverflowError:
        return _NO_BOX
