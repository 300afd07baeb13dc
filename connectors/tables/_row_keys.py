"""The columns that every layout has: which image a row is about, who made it, and in what time."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from annograde.core import InputError

from ._cells import MISSING, as_names, in_one_spelling
from ._columns import INDEX, Columns, NotAnnotationsError, is_image_name
from ._headers import ANNOTATOR, IMAGE_FILE, IMAGE_ID
from ._numbers import as_numbers

_YEAR_SECONDS = 3e7


def take_images(columns: Columns, name: str | None) -> Sequence[str]:
    """Each row's image. Row numbers that pandas or R put beside them are dropped."""
    header = columns.chosen(name, "--image-column", IMAGE_FILE) or _unusual_image_header(columns)
    if not columns.lines and not columns.problems:
        raise InputError(f"{columns.path}: the table has no rows below its header")
    images = as_names(columns.cells.pop(header))
    if all(map(str.isdecimal, columns.cells.get(INDEX, ["absent"]))):
        del columns.cells[INDEX]
    return images


def take_annotators(columns: Columns, name: str | None) -> Sequence[str] | None:
    """Each row's annotator, if a column names them."""
    cells = columns.take(columns.chosen(name, "--annotator-column", ANNOTATOR))
    return None if cells is None else in_one_spelling(as_names(cells))


def take_seconds(columns: Columns, header: str | None) -> NDArray[np.float64]:
    """Each row's time, or NaN."""
    if header is None:
        return np.full(len(columns.lines), np.nan)
    cells = columns.cells.pop(header)
    seconds = as_numbers(cells).ravel()
    # Anything over a year is a date, counted from 1970.
    seconds[(seconds < 0) | (seconds >= _YEAR_SECONDS)] = np.nan
    unread = compress(cells, np.isnan(seconds))
    if first := next((cell for cell in unread if cell and cell not in MISSING), None):
        columns.note(f"times such as '{first}' are not seconds, so are unused")
    return seconds


def _unusual_image_header(columns: Columns) -> str:
    if any(map(is_image_name, columns.header)):
        raise columns.refusal("the table has no header; add a first row that names its columns")
    header = next(filter(columns.holds_images, columns.cells), None) or columns.find(IMAGE_ID)
    # Where each row has its annotator, an index that never repeats only numbers the rows.
    index = columns.cells.get(INDEX)
    if header is None and index and (len(set(index)) < len(index) or not columns.find(ANNOTATOR)):
        return INDEX
    if header is None:
        why = "no column of images was found; name it with --image-column"
        raise columns.refusal(why, NotAnnotationsError)
    return header
