"""A table held by columns, and the headers that people give them."""

import sys
from array import array
from collections.abc import Iterable, MutableSequence, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from pathlib import Path

from annograde.core import InputError, Problem

from ._rows import Row, column_key, read_rows, tidy_rows

# Each list is in order of preference, and in the form that `column_key` gives.
IMAGE = (
    *("image", "imagename", "imagefile", "imagepath", "filename", "file", "filepath", "path"),
    *("imageurl", "url", "img", "photo", "picture", "imageid", "imgid", "item", "itemid", "task"),
    *("taskid", "sample", "sampleid", "subject", "subjectid", "unit", "unitid", "id", "question"),
)
ANNOTATOR = (
    *("annotator", "annotatorname", "annotatorid", "worker", "workerid", "rater", "raterid"),
    *("coder", "coderid", "labeler", "labelerid", "labeller", "labellerid", "user", "username"),
    *("userid", "completedby", "judge", "reviewer", "performer", "participant", "author"),
)
PLURAL = ("keywords", "labels", "tags", "classes", "categories", "choices", "answers")
KEYWORD = (
    *("keyword", "label", "tag", "class", "category", "choice", "answer"),
    *(*PLURAL, "annotation", "response", "rating", "classname", "term"),
)
GOLD = ("gold", "goldlabel", "truth", "groundtruth", "truelabel")
QUESTION = ("question", "questionid", "fromname")
METHOD = ("method", "annotationmethod")
SECONDS = (
    *("seconds", "secs", "leadtime", "duration", "durations", "durationseconds", "timetaken"),
    *("timespent", "times", "timeseconds", "worktimeinseconds", "time"),
)

_CHUNK_ROWS = 2_000


@dataclass(frozen=True, slots=True)
class Columns:
    """The cells of each named column. `take` removes a column, so that what remains is unknown."""

    path: Path
    header: tuple[str, ...]
    cells: dict[str, list[str]]
    lines: MutableSequence[int]
    problems: list[Problem]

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

    def refusal(self, why: str) -> InputError:
        shown = ", ".join(name[:40] for name in self.header[:20] if name)
        return InputError(f"{self.path}: {why} (the header has: {shown})")


def read_columns(path: Path, names: Iterable[str]) -> Columns:
    """Read a whole table. A row with more cells than the header is a problem, and is left out."""
    table = read_rows(path, names=tuple(names))
    header = table.header
    named = {name: header.index(name) for name in header if name}
    columns = Columns(path, header, {name: [] for name in named}, array("q"), [])
    if twice := next((n for at, n in enumerate(header) if n and named[n] != at), None):
        raise columns.refusal(f"two columns are named '{twice}'")
    while chunk := list(islice(table.raw_rows, _CHUNK_ROWS)):
        lines, cells = _transposed(chunk)
        # Nearly every chunk is all plain rows, and then none needs to be looked at by itself.
        if len(cells) != len(header) or not {"", header[0]}.isdisjoint(cells[0]):
            lines, cells = _transposed(_answers(chunk, columns))
        columns.lines.extend(lines)
        for name, at in named.items() if cells else ():
            columns.cells[name] += cells[at]
    return columns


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
