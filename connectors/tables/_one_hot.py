"""Columns of ticks, such as 0 and 1: one for each class, unless they are annotators'."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from annograde.core import Keyword

from ._alike import are_numbered_people
from ._cells import MISSING, as_keyword
from ._columns import Columns, shown

_YES = frozenset({"1", "1.0", "1,0", "true", "yes", "x"})
_NO = frozenset({"0", "0.0", "0,0", "-1", "-1.0", "false", "no"})
_BLANK = frozenset({"", *map(str.lower, MISSING)})
# Mean correlations. Annotators tick the same images, and classes seldom do.
_MOST_FOR_CLASSES = 0.15
_LEAST_FOR_PEOPLE = 0.4


def tick_headers(columns: Columns) -> list[str]:
    """The columns that hold nothing but ticks and their absence."""
    allowed = _YES | _NO | _BLANK
    return [
        header
        for header, cells in columns.cells.items()
        if all(cell.lower() in allowed for cell in cells[:100])
        and {cell.lower() for cell in set(cells)} <= allowed
        and any(cells)
    ]


def are_classes(columns: Columns, headers: Sequence[str]) -> bool:
    """Whether columns of ticks are classes and not people. Refuses where they could be either."""
    if columns.path.name == "_classes.csv":  # Roboflow's.
        return True
    if are_numbered_people(headers):
        return False
    yes, no = (_marks([columns.cells[h] for h in headers], marks) for marks in (_YES, _NO))
    # Where "no" is written out, a blank is no answer, and is put at the column's mean.
    given = yes | no if no.any() else np.ones_like(yes)
    means = yes.sum(axis=1, keepdims=True) / np.maximum(given.sum(axis=1, keepdims=True), 1)
    centred = (yes - means) * given
    lengths = np.linalg.norm(centred, axis=1)
    varying = lengths > 0
    units, overlap = centred[varying] / lengths[varying, None], given[varying]
    shares = overlap / np.sqrt(overlap.sum(axis=1, keepdims=True))
    alike, most = (np.square(v.sum(axis=0)).sum() - len(v) for v in (units, shares))
    if len(units) > 1 and not _MOST_FOR_CLASSES * most <= alike < _LEAST_FOR_PEOPLE * most:
        return bool(alike < _MOST_FOR_CLASSES * most)
    if len(units) <= 1 and (yes.sum(axis=0) == 1).all():
        return True
    raise columns.refusal(
        f"{shown(headers)} could be classes or annotators; name them as classes with "
        "--keyword-column A,B, or as annotators with --annotator-fields A,B"
    )


def ticked(
    cells: Mapping[str, Sequence[str]],
) -> tuple[list[str], dict[str, tuple[Keyword, ...]]]:
    """One cell for each row, and its keywords. Where "no" is written out, a blank row has none."""
    classes = [as_keyword(header) for header in cells]
    yes, no = (_marks(list(cells.values()), marks) for marks in (_YES, _NO))
    answered = np.logical_or((yes | no).any(axis=0), not no.any())
    bits = np.packbits(yes.T, axis=1)
    rows = [row.tobytes().hex() if seen else "" for row, seen in zip(bits, answered, strict=True)]
    first = dict(zip(rows, range(len(rows)), strict=True))
    return rows, {
        cell: tuple(classes[at] for at in np.flatnonzero(yes[:, row]))
        for cell, row in first.items()
        if cell
    }


def _marks(columns: Sequence[Sequence[str]], marks: frozenset[str]) -> NDArray[np.bool_]:
    """(columns, rows), true where a cell is one of the marks."""
    found = []
    for cells in columns:
        spellings = {cell for cell in set(cells) if cell.lower() in marks}
        found.append(np.fromiter(map(spellings.__contains__, cells), bool, len(cells)))
    return np.array(found)
