"""A table held by columns, which readers take from it one by one."""

import sys
from array import array
from collections.abc import Iterable, MutableSequence, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from pathlib import Path

from annograde.connectors.common.names import suffix_of
from annograde.core import IMAGE_SUFFIXES, Dataset, ImageRecord, InputError, Problem

from ._cells import plain
from ._rows import Row, column_key, is_total, read_rows, tidy_rows

INDEX = "Unnamed: 0"
"""A first column without a header, as pandas calls it. pandas and R write their row names there."""

_MOST_SHOWN = 20
_CHUNK_ROWS = 2_000


class NotAnnotationsError(InputError):
    """A table that holds no annotations. Within a folder, it is passed over."""


@dataclass(frozen=True, slots=True)
class Columns:
    """The cells of each named column. `take` removes a column, so that what remains is unknown."""

    path: Path
    header: tuple[str, ...]
    cells: dict[str, list[str]]
    lines: MutableSequence[int]
    problems: list[Problem]
    notes: list[str]

    def find(self, names: Iterable[str]) -> str | None:
        """The header of the first of these columns that remains."""
        headers = {column_key(name): name for name in reversed(self.cells)}
        return next((headers[key] for key in map(column_key, names) if key in headers), None)

    def named(self, name: str, option: str) -> str:
        """The header of a column that the user named."""
        header = name if name in self.cells else self.find([name])
        if header is None:
            raise self.refusal(f"{option} names '{name}', which is not a column")
        return header

    def take(self, header: str | None) -> list[str] | None:
        return None if header is None else self.cells.pop(header)

    def chosen(self, name: str | None, option: str, usual: Iterable[str]) -> str | None:
        """The header of the column that the user named, or else of the first usual one."""
        return self.named(name, option) if name else self.find(usual)

    def holds_images(self, header: str) -> bool:
        """Whether a column's first cells are names or addresses of image files."""
        first = list(islice(filter(None, self.cells[header]), _MOST_SHOWN))
        return 2 * sum(map(is_image_name, first)) > len(first)

    def note(self, text: str) -> None:
        self.notes.append(f"{self.path.name}: {text}")

    def problem(self, row: int, why: str) -> None:
        self.problems.append(Problem(f"{self.path}: line {self.lines[row]}", why))

    def refusal(self, why: str, kind: type[InputError] = InputError) -> InputError:
        return kind(f"{self.path}: {why} (the header has: {shown(filter(None, self.header))})")

    def dataset(self, records: Iterable[ImageRecord]) -> Dataset:
        """The records, with all that came up while the table was read."""
        problems, notes = tuple(dict.fromkeys(self.problems)), tuple(self.notes)
        return Dataset(tuple(records), problems=problems, notes=notes, files=(self.path,))


def shown(headers: Iterable[str]) -> str:
    """Headers for a message, which stays one line."""
    names = [name[:60] for name in headers]
    more = f" and {len(names) - _MOST_SHOWN:,} more" if len(names) > _MOST_SHOWN else ""
    return ", ".join(names[:_MOST_SHOWN]) + more


def is_image_name(cell: str) -> bool:
    """Whether a cell is the name or address of an image file."""
    return suffix_of(cell.partition("?")[0]) in IMAGE_SUFFIXES


def read_columns(path: Path, names: Iterable[str]) -> Columns:
    """Read a whole table. A row with more cells than the header is a problem, and is left out."""
    table = read_rows(path, names=tuple(names))
    header = table.header
    called = [plain(name) or f"Unnamed: {at}" for at, name in enumerate(header)]
    named = {name: at for at, name in enumerate(called)}
    columns = Columns(path, header, {name: [] for name in named}, array("q"), [], [*table.notes])
    if twice := next((name for at, name in enumerate(called) if named[name] != at), None):
        raise columns.refusal(f"two columns are named '{twice}'")
    while chunk := list(islice(table.raw_rows, _CHUNK_ROWS)):
        lines, cells = _transposed(chunk)
        # Nearly every chunk is all plain rows, and then none needs to be looked at by itself.
        if len(cells) != len(header) or not {"", header[0]}.isdisjoint(cells[0]):
            lines, cells = _transposed(_answers(chunk, columns))
        columns.lines.extend(lines)
        for name, at in named.items() if cells else ():
            columns.cells[name] += cells[at]
    _drop_totals(columns)
    for name, at in named.items():
        if not header[at] and not any(columns.cells[name]):
            del columns.cells[name]
    return columns


def _drop_totals(columns: Columns) -> None:
    """Drop the summaries below a table. A word that its column holds higher up is an answer."""
    while columns.lines and is_total(last := [cells[-1] for cells in columns.cells.values()]):
        word = next(filter(None, last))
        if not is_total([word]) or any(c.count(word) > 1 for c in columns.cells.values()):
            return
        columns.note(f"passed over line {columns.lines.pop()}, a row of totals")
        for cells in columns.cells.values():
            cells.pop()


def _transposed(rows: Sequence[Row]) -> tuple[list[int], list[list[str]]]:
    """Line numbers, and stripped columns if the rows are equally long. Equal cells are shared."""
    lines, cells = (list(map(itemgetter(at), rows)) for at in (0, 1))
    if len(set(map(len, cells))) != 1:
        return lines, []
    return lines, [list(map(sys.intern, map(str.strip, c))) for c in zip(*cells, strict=True)]


def _answers(rows: Iterable[Row], columns: Columns) -> list[Row]:
    width = len(columns.header)
    kept = []
    for line, cells in tidy_rows(rows, width):
        if any(cells[width:]):
            why = "more cells than the header has; put quotes around text with a separator"
            columns.problems.append(Problem(f"{columns.path}: line {line}", why))
        elif tuple(cells) != columns.header:  # Files that were joined end to end repeat it.
            kept.append((line, cells[:width]))
    return kept
