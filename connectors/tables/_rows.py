"""The one reader of delimited text, as people and spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from annograde.core import InputError

Row = tuple[int, list[str]]
"""A line number, from 1, and the cells of the row that ends there."""

MAX_CELL_CHARACTERS = 1 << 27
_SEPARATORS = ",\t;|"
_SAMPLE_ROWS = 60
_NOT_A_ROW = re.compile(r"```\w*|sep=.?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Table:
    """A header as it was written, and the rows below it, which are read once, as asked for."""

    path: Path
    header: tuple[str, ...]
    raw_rows: Iterator[Row]

    @property
    def rows(self) -> Iterator[Row]:
        """With cells stripped, blank rows left out, and no row shorter than the header."""
        return tidy_rows(self.raw_rows, len(self.header))


def column_key(name: str) -> str:
    """A header's name without its letter case, spaces and punctuation.

    >>> column_key(" Worker_ID")
    'workerid'
    """
    return re.sub(r"[\W_]+", "", name.casefold())


def read_rows(path: Path, *, names: Collection[str] = ()) -> Table:
    """Open a UTF-8 table, whatever its separator and whatever stands above its header.

    The header is the first row that fills the columns in common use; a row with one of `names`
    goes before others. Raises `InputError`, also while the rows are read.
    """
    rows = raw_rows(path)
    sample = list(islice(tidy_rows(rows), _SAMPLE_ROWS))
    if not sample:
        raise InputError(f"{path}: the file is empty")
    start = _header_position([cells for _, cells in sample], {column_key(name) for name in names})
    return Table(path, tuple(sample[start][1]), chain(sample[start + 1 :], rows))


def raw_rows(path: Path) -> Iterator[Row]:
    """Every row as it stands."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    line = 0
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            sample = list(islice(file, _SAMPLE_ROWS))
            separator = max(_SEPARATORS, key=lambda separator: _evidence(sample, separator))
            reader = csv.reader(
                chain(sample, file), delimiter=separator, skipinitialspace=True, strict=True
            )
            for cells in reader:
                yield (line := reader.line_num), cells
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: the text is not UTF-8; save it as 'CSV UTF-8'") from error
    except csv.Error as error:
        raise InputError(
            f"{path}: line {line + 1}: a quotation mark is misplaced or never closed ({error})"
        ) from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error


def tidy_rows(rows: Iterable[Row], width: int = 0) -> Iterator[Row]:
    """The rows that are not blank, with their cells stripped and padded to `width`."""
    for line, row in rows:
        cells = list(map(str.strip, row))
        if any(cells) and not _is_decoration(cells):
            yield line, cells + [""] * (width - len(cells))


def _is_decoration(cells: list[str]) -> bool:
    """A code fence, or the line that tells Excel the separator."""
    return not any(cells[1:]) and _NOT_A_ROW.fullmatch(cells[0]) is not None


def _evidence(lines: list[str], separator: str) -> int:
    """How many rows the separator cuts into the same number of cells, if it cuts enough rows."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            widths[len(row)] += any(map(str.strip, row))
    uncut = widths.pop(1, 0)
    cut = sum(widths.values())
    return cut + max(widths.values()) if 3 * cut >= uncut and cut else 0


def _header_position(rows: list[list[str]], names: set[str]) -> int:
    filled = [{column for column, cell in enumerate(cells) if cell} for cells in rows]
    uses = Counter(chain.from_iterable(filled))
    common = {column for column, count in uses.items() if 2 * count > len(rows)}

    def rank(at: int) -> tuple[bool, int]:
        # One gap is let off, since pandas leaves its index unnamed.
        gaps = len(common - filled[at])
        named = gaps <= 1 and not names.isdisjoint(map(column_key, rows[at]))
        return not named, gaps if named else len(common - {0} - filled[at])

    return min((at for at, columns in enumerate(filled) if len(columns) > 1), key=rank, default=0)
