"""Tables with a row for each box, into records."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from annograde.connectors.common.splits import split_named
from annograde.core import (
    FIELD_PREFIX,
    RELATIVE_FRAME,
    UNNAMED_ANNOTATOR,
    Annotation,
    Box,
    Dataset,
    ImageRecord,
    ReadOptions,
    Region,
    Size,
    read_shape,
)

from ._box_columns import Boxes
from ._cells import as_names
from ._columns import Columns, shown
from ._headers import CONFIDENCE, SECONDS
from ._numbers import as_numbers
from ._row_keys import take_annotators, take_seconds
from ._rows import column_key

_CLASS_ID = ("classid", "categoryid", "labelid", "cls")
_CLASS = (
    *("classname", "labelname", "categoryname", "class", "label", "category", "classes", "labels"),
    *("name", "object", "objectname", "tag", "annotationtag", "keyword", *_CLASS_ID),
)
_REGION_ID = ("regionid", "annotationid", "boxid")
_CROWD = ("iscrowd", "isgroupof")
_SPLIT = ("split", "set", "subset")


def read_boxes(
    columns: Columns, images: Sequence[str], boxes: Boxes, options: ReadOptions
) -> Dataset:
    """A record for each image. A region's id is its line, and other columns are its attributes."""
    compounds = [key for key in map(column_key, columns.cells) if key.endswith(("label", "class"))]
    label_header = columns.chosen(options.keyword_column, "--keyword-column", (*_CLASS, *compounds))
    labels = as_names(columns.take(label_header) or [""] * len(images))
    classes = _classes(labels, columns.take(columns.find(_CLASS_ID)) or labels, boxes)
    people = take_annotators(columns, options.annotator_column) or [UNNAMED_ANNOTATOR] * len(images)
    seconds = take_seconds(columns, columns.find(SECONDS)).tolist()
    splits = columns.take(columns.find(_SPLIT))
    regions = _regions(columns, boxes, labels)
    rows: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, (image, person) in enumerate(zip(images, people, strict=True)):
        if image and person:
            rows[image][person].append(row)
        else:
            columns.problem(row, f"the row names no {'annotator' if image else 'image'}")
    records = []
    for image, by_person in rows.items():
        works = tuple(
            Annotation(
                person,
                tuple(filter(None, map(regions.__getitem__, own))),
                seconds=max((seconds[row] for row in own if seconds[row] >= 0), default=None),
            )
            for person, own in by_person.items()
        )
        first = next(iter(by_person.values()))[0]
        size = as_size(*boxes.image_sizes[first].tolist())
        split = split_named(splits[first]) if splits else None
        record = ImageRecord(image, works, None, size, boxes.unit != "pixels", split)
        records.append(record.fitted(size) if size else record)
    return replace(columns.dataset(records), classes=classes)


def _regions(columns: Columns, boxes: Boxes, labels: Sequence[str]) -> list[Region | None]:
    """Each row's region, or None."""
    numbers = boxes.numbers
    if boxes.unit != "pixels":
        numbers = numbers * np.tile(RELATIVE_FRAME, 2) / (1 if boxes.unit == "shares" else 100)
    ids, crowds, scores = (
        columns.take(columns.find(names)) or [""] * len(labels)
        for names in (_REGION_ID, _CROWD, CONFIDENCE)
    )
    others = {h: cells for h, cells in columns.cells.items() if not h.startswith(FIELD_PREFIX)}
    if others:
        columns.note(
            f"passed over {shown(others)}; --keyword-column names the column of classes, and "
            "--annotator-column that of annotators"
        )
    regions: list[Region | None] = [None] * len(labels)
    for row, (box, own_id, crowd, score) in enumerate(
        zip(numbers.tolist(), ids, crowds, as_numbers(scores).ravel().tolist(), strict=True)
    ):
        if not boxes.blank[row]:
            attributes: dict[str, Any] = {h: c[row] for h, c in others.items() if c[row]}
            regions[row] = Region(
                own_id or str(columns.lines[row]),
                read_shape(Box, *box),
                labels[row] or None,
                crowd.lower() in ("1", "1.0", "true"),
                attributes=attributes,
                confidence=None if math.isnan(score) else score,
            )
    return regions


def _classes(labels: Sequence[str], ids: Sequence[str], boxes: Boxes) -> dict[str, int]:
    """Each class's id, if the table gives every class one of its own."""
    drawn = zip(labels, as_names(ids), boxes.blank.tolist(), strict=True)
    pairs = {(label, number) for label, number, blank in drawn if label and not blank}
    found = {label: int(n) for label, n in pairs if n.isdecimal() and len(n) < 10}
    if len(set(found.values())) < len(pairs):
        return {}
    return dict(sorted(found.items(), key=lambda pair: pair[1]))


def as_size(width: float, height: float) -> Size | None:
    """An image's size, unless a side is missing or nonsense."""
    return (round(width), round(height)) if 1 <= width < 1 << 31 > height >= 1 else None
