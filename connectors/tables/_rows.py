"""The one reader of tables, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from annograde.connectors.common.text import Text, read_text
from annograde.core import InputError

from ._workbooks import WORKBOOK_SUFFIXES, read_sheets

Row = tuple[int, list[str]]
"""A line number, from 1, and the cells of the row that ends there."""

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", *WORKBOOK_SUFFIXES)

MAX_TABLE_BYTES = 1 << 30
MAX_CELL_CHARACTERS = 1 << 27
_SEPARATORS = ",\t;|"
_SAMPLE_ROWS = 60
_NOT_A_ROW = re.compile(r"```\w*|sep=.?", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d_]")
_TOTAL = re.compile("(grand|sub)?totals?|sum|count|average|mean|summe|gesamt|totale|totaal|合计")


@dataclass(frozen=True, slots=True)
class Table:
    """A header as it was written, and the rows below it, which are read once, as asked for."""

    path: Path
    header: tuple[str, ...]
    raw_rows: Iterator[Row]
    notes: tuple[str, ...] = ()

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


def is_total(cells: Iterable[str]) -> bool:
    """Whether a row is a spreadsheet's summary: a word such as "Total", and only numbers.

    >>> is_total(["", "Total:", "12.5"]), is_total(["total", "a.jpg", "12.5"])
    (True, False)
    """
    words = [cell for cell in cells if _LETTER.search(cell)]
    return len(words) == 1 and _TOTAL.fullmatch(column_key(words[0])) is not None


def read_rows(path: Path, *, names: Collection[str] = ()) -> Table:
    """Open a table or workbook, whatever its separator and whatever stands above its header.

    The header is the first row that fills the columns in common use; a row, or a sheet, with one
    of `names` goes before others. Raises `InputError`, also while the rows are read.
    """
    keys = {column_key(name) for name in names}
    sheets, notes = raw_sheets(path)
    tables = {name: table for name, rows in sheets.items() if (table := _table(path, rows, keys))}
    if not tables:
        raise InputError(f"{path}: the file is empty")
    main = min(tables.values(), key=lambda table: keys.isdisjoint(map(column_key, table.header)))
    alike = {name: table for name, table in tables.items() if table.header == main.header}
    if others := [name for name in tables if name not in alike]:
        notes += (f"{path.name}: passed over sheets with other columns: {', '.join(others)}",)
    if len(alike) == 1:
        return replace(main, notes=notes)
    rows = ((line, [*cells, name]) for name, table in alike.items() for line, cells in table.rows)
    return Table(path, (*main.header, "sheet"), rows, notes)


def raw_sheets(path: Path) -> tuple[dict[str, Iterator[Row]], tuple[str, ...]]:
    """Every row as it stands, by sheet, and notes on the encoding. A text file is one sheet."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return {name: enumerate(rows, 1) for name, rows in read_sheets(path).items()}, ()
    text = read_text(path, MAX_TABLE_BYTES)
    return {"": _delimited(text)}, text.notes


def _table(path: Path, rows: Iterator[Row], keys: set[str]) -> Table | None:
    sample = list(islice(tidy_rows(rows), _SAMPLE_ROWS))
    if not sample:
        return None
    start = _header_position([cells for _, cells in sample], keys)
    return Table(path, tuple(sample[start][1]), chain(sample[start + 1 :], rows))


def _delimited(text: Text) -> Iterator[Row]:
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    # `StringIO` would hold four bytes a character.
    lines = io.TextIOWrapper(io.BytesIO(text.content.encode()), "utf-8", newline="")
    sample = list(islice(lines, _SAMPLE_ROWS))
    separator = max(_SEPARATORS, key=lambda separator: _evidence(sample, separator))
    reader = csv.reader(
        chain(sample, lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = 0
    try:
        for cells in reader:
            yield (line := reader.line_num), cells
    except csv.Error as error:
        why = f"a quotation mark is misplaced or never closed ({error})"
        if "field limit" in str(error):
            why = f"a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters"
        raise InputError(f"{text.path}: line {line + 1}: {why}") from error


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
