"""Telling what a table holds, and handing it to the reader of that layout."""

from dataclasses import replace
from pathlib import Path

from annograde.core import Dataset, InputError, ReadOptions, collector_paused

from ._box_columns import find_boxes, geometry_headers
from ._boxes import read_boxes
from ._columns import Columns, NotAnnotationsError, read_columns, shown
from ._headers import ANNOTATOR, GOLD, IMAGE, KEYWORD, QUESTION
from ._keywords import read_keywords
from ._row_keys import take_images
from ._rows import column_key
from ._turk import is_batch, read_batch

# Tables that are known by these columns, and not read.
_REFUSED = (
    (
        {"classificationid", "workflowid", "annotations"},
        InputError,
        "is a Zooniverse export, which is not read; extract its answers into a table with a row "
        "for each keyword or box",
    ),
    (
        {"regionshapeattributes"},
        InputError,
        "is a table of the VGG Image Annotator (VIA), which is not read; export it as JSON",
    ),
    *(
        ({"image", "regionid", "annotator", *own}, NotAnnotationsError, f"is annograde's {what}")
        for own, what in [
            (("shape", "grade"), "table of scores; name the annotations that were scored"),
            (("kind", "decision"), "table of findings; name the annotations that were audited"),
        ]
    ),
)


def read_table(path: Path, options: ReadOptions) -> Dataset:
    """Read a table or workbook of keywords or boxes, or a Mechanical Turk batch.

    Each column is read, or named in a note. No image is sought.
    """
    with collector_paused():
        columns = _read_columns(path, options)
        keys = set(map(column_key, columns.cells))
        for telltales, kind, why in _REFUSED:
            if telltales <= keys:
                raise kind(f"{path}: {why}")
        if is_batch(columns) and not options.keyword_column:
            return read_batch(columns, options)
        images = take_images(columns, options.image_column)
        if boxes := find_boxes(columns):
            return read_boxes(columns, images, boxes, options)
        if not options.keyword_column and (drawn := geometry_headers(columns)):
            raise columns.refusal(
                f"{shown(drawn)}: this geometry is not read, only boxes are, such as xmin, ymin, "
                "xmax, ymax; to read the keywords alone, name them with --keyword-column"
            )
        return read_keywords(columns, images, options)


def read_gold(path: Path, options: ReadOptions) -> Dataset:
    """Read `image,keyword`, or boxes. Options that name a source's columns apply where they can."""
    with collector_paused():
        columns = _read_columns(path, options)
        image = columns.find([options.image_column or "image"])
        if boxes := find_boxes(columns):
            return read_boxes(columns, take_images(columns, image), boxes, ReadOptions())
        keyword = columns.find([*GOLD, options.keyword_column or "keyword", *KEYWORD, "expert"])
        if keyword is None:
            raise columns.refusal("a gold file needs the columns image and keyword")
        images = take_images(columns, image)
        kept = {keyword, columns.find(QUESTION)}
        columns = replace(columns, cells={h: c for h, c in columns.cells.items() if h in kept})
        return read_keywords(columns, images, ReadOptions(keyword_column=keyword))


def _read_columns(path: Path, options: ReadOptions) -> Columns:
    return read_columns(path, (*IMAGE, *ANNOTATOR, options.image_column or "image"))
