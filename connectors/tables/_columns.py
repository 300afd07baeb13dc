"""A table held by columns, and the headers that people give them."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from annograde.core import InputError, Problem

from ._rows import column_key, read_rows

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

_CHUNK_ROWS = 20_000


@dataclass(frozen=True, slots=True)
class Columns:
    """The cells of each named column. `take` removes a column, so that what remains is unknown."""

    path: Path
    header: tuple[str, ...]
    cells: dict[str, list[str]]
    lines: list[int]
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
    header = list(table.header)
    width = len(header)
    named = {name: header.index(name) for name in header if name}
    columns = Columns(path, table.header, {name: [] for name in named}, [], [])
    if twice := next((n for at, n in enumerate(header) if n and named[n] != at), None):
        raise columns.refusal(f"two columns are named '{twice}'")
    while chunk := list(islice(table.rows, _CHUNK_ROWS)):
        kept = []
        for line, cells in chunk:
            if len(cells) > width and any(cells[width:]):
                why = "more cells than the header has; put quotes around text with a separator"
                columns.problems.append(Problem(f"{path}: line {line}", why))
            elif cells != header:  # Files that were joined end to end repeat it.
                kept.append(cells)
                columns.lines.append(line)
        for name, at in named.items():
            columns.cells[name].extend([sys.intern(cells[at]) for cells in kept])
    return columns
