"""Numbers as spreadsheets show them: with decimal commas, or with their thousands set apart."""

import math
import re
import unicodedata
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

_LARGEST = 1e100
_ONE_THOUSAND = re.compile(r"-?[1-9],\d{3}")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_POINT_OF_THOUSANDS = re.compile(r"(?<=^[1-9])\.(?=\d{3}(?!\d))")
_GAP = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")


def as_numbers(*columns: Sequence[str]) -> Numbers:
    """(rows, columns), with NaN for a cell that is no number, or too large to add to.

    What a comma means is decided for all the cells together.

    >>> as_numbers(["1,250", "980"]).tolist(), as_numbers(["1,250", "0,5"]).tolist()
    ([[1250.0], [980.0]], [[1.25], [0.5]])
    """
    typed = set(chain(*columns))
    cells = {
        c: c if c.isdecimal() else _GAP.sub("", unicodedata.normalize("NFKC", c)) for c in typed
    }
    with_comma = [cell for cell in cells.values() if "," in cell and cell[-1].isdecimal()]
    grouping = _GROUPED if any("." in cell for cell in cells.values()) else _ONE_THOUSAND
    decimal_comma = not all(map(grouping.fullmatch, with_comma))
    if decimal_comma:
        # Then 1.250 is a thousand and more, and 1.25 a slip of the hand.
        cells = {cell: _POINT_OF_THOUSANDS.sub("", tidy) for cell, tidy in cells.items()}
    comma = "." if decimal_comma else ""
    values = {cell: _number(tidy.replace(",", comma)) for cell, tidy in cells.items()}
    return np.column_stack([np.fromiter(map(values.get, own), np.float64) for own in columns])


def _number(cell: str) -> float:
    try:
        number = float(cell)
    except ValueError:
        return math.nan
    return number if abs(number) < _LARGEST else math.nan
