"""Keyword tables, into records."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from annograde.core import (
    Dataset,
    InputError,
    Method,
    Problem,
    ReadOptions,
    collector_paused,
)

from ._cells import plain
from ._columns import GOLD, IMAGE, KEYWORD, METHOD, QUESTION, SECONDS, Columns, read_columns
from ._gather import Entry, Gatherer
from ._layouts import AnswerColumn, answer_columns
from ._rows import column_key

_METHODS: dict[str, Method] = {
    **dict.fromkeys(("voc", "lex", "con", "fix", "lis", "cho", "pic"), "vocabulary"),
    **dict.fromkeys(("hie", "tax", "tre", "ont"), "hierarchy"),
    **dict.fromkeys(("fre", "tex", "typ", "ope"), "free"),
}
"""By the first letters of what people write: "Vocabulary", "taxonomy", "free text"."""


def read_keyword_table(path: Path, options: ReadOptions) -> Dataset:
    """Read a table with a row for each answer, or with a column for each annotator.

    The rows of one image and annotator are one answer. Other columns become the image's fields.
    """
    with collector_paused():
        columns = read_columns(path, (*IMAGE, options.image_column or "image"))
        return _dataset(columns, options)


def read_gold(path: Path, options: ReadOptions) -> Dataset:
    """Read `image,keyword`. The options that name a source's columns apply where they can."""
    with collector_paused():
        columns = read_columns(path, (*IMAGE, options.image_column or "image"))
        image = columns.find([options.image_column or "image", *IMAGE])
        keyword = columns.find([*GOLD, options.keyword_column or "keyword", *KEYWORD, "expert"])
        if image is None or keyword is None:
            raise columns.refusal("a gold file needs the columns image and keyword")
        kept = {image, keyword, columns.find(QUESTION)}
        columns = replace(columns, cells={h: c for h, c in columns.cells.items() if h in kept})
        return _dataset(columns, ReadOptions(image_column=image, keyword_column=keyword))


def _dataset(columns: Columns, options: ReadOptions) -> Dataset:
    if options.image_column:
        header: str | None = columns.named(options.image_column, "--image-column")
    else:
        header = columns.find(IMAGE)
    if header is None:
        raise columns.refusal("no column of images was found; name it with --image-column")
    if not columns.lines and not columns.problems:
        raise InputError(f"{columns.path}: the table has no rows below its header")
    written = columns.cells.pop(header)
    images = _respelled(written, {cell: plain(cell) for cell in dict.fromkeys(written)})
    notes: list[str] = []
    chosen = {column_key(name or "") for name in (options.keyword_column, options.annotator_column)}
    questions, methods, times = (
        columns.take(columns.find(name for name in names if name not in chosen))
        for names in (QUESTION, METHOD, SECONDS)
    )
    asked = _one_spelling(questions) if questions else None
    seconds = _seconds(times, columns, notes)
    free = {column_key(name) for name in options.free_text}
    gathered = Gatherer(images, seconds)
    for column in answer_columns(columns, images, options, notes):
        annotators = _one_spelling(column.annotators)
        entries = list(_entries(column, asked, _methods(methods, columns), free))
        for row in gathered.add(annotators, entries):
            why = f"the row names no {'annotator' if images[row] else 'image'}"
            columns.problems.append(Problem(f"{columns.path}: line {columns.lines[row]}", why))
    records = gathered.records(_image_fields(columns, images))
    return Dataset(records, problems=tuple(dict.fromkeys(columns.problems)), notes=tuple(notes))


def _caseless(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", plain(name)).casefold().split()).rstrip(".")


def _one_spelling(cells: Sequence[str]) -> Sequence[str]:
    """The cells, with names that differ only as typing does in their commonest spelling."""
    commonest: dict[str, str] = {}
    counts = Counter(cells).most_common()
    spelling = {cell: commonest.setdefault(_caseless(cell), plain(cell)) for cell, _ in counts}
    return _respelled(cells, spelling)


def _respelled(cells: Sequence[str], spelling: dict[str, str]) -> Sequence[str]:
    if all(map(str.__eq__, spelling, spelling.values())):
        return cells
    return list(map(spelling.__getitem__, cells))


def _methods(cells: list[str] | None, columns: Columns) -> Iterable[Method | None]:
    if cells is None:
        return repeat(None)
    known = {cell: _METHODS.get(cell[:3].lower()) for cell in dict.fromkeys(cells)}
    if unknown := next((cell for cell, method in known.items() if cell and not method), None):
        raise InputError(
            f"{columns.path}: line {columns.lines[cells.index(unknown)]}: the method "
            f"'{unknown}' is none of vocabulary, hierarchy and free"
        )
    return map(known.__getitem__, cells)


def _seconds(cells: list[str] | None, columns: Columns, notes: list[str]) -> NDArray[np.float64]:
    """Each row's time, or NaN."""
    if cells is None:
        return np.full(len(columns.lines), np.nan)
    seconds = np.fromiter(map(_duration, cells), np.float64)
    if unread := next(filter(None, compress(cells, np.isnan(seconds))), None):
        notes.append(
            f"{columns.path.name}: times such as '{unread}' are not seconds, so are unused"
        )
    return seconds


def _duration(cell: str) -> float:
    try:
        seconds = float(cell.replace(",", "."))
    except ValueError:
        return math.nan
    # Anything over a year is a date, counted from 1970.
    return seconds if 0 <= seconds < 3e7 else math.nan


def _entries(
    column: AnswerColumn,
    questions: Sequence[str] | None,
    methods: Iterable[Method | None],
    free: set[str],
) -> Iterable[Entry | None]:
    @cache
    def entry(asked: str, method: Method | None, cell: str) -> Entry | None:
        if (keywords := column.keywords.get(cell)) is None:
            return None
        question = asked or column.question
        if column.free or (free and column_key(question) in free):
            method = "free"
        elif method == "hierarchy":
            keywords = tuple(k if len(k) > 1 else tuple(k[0].split("/")) for k in keywords)
        return Entry(question, method or "vocabulary", keywords)

    return map(entry, questions or repeat(""), methods, column.cells)


def _image_fields(columns: Columns, images: Sequence[str]) -> dict[str, dict[str, str]]:
    """For each image, the value that its rows give most often in each remaining column."""
    fields: defaultdict[str, dict[str, str]] = defaultdict(dict)
    count = len(set(images)) if columns.cells else 0
    for header, cells in columns.cells.items():
        if len(set(cells)) <= max(count, 100):
            for (image, cell), _ in Counter(zip(images, cells, strict=True)).most_common():
                if cell:
                    fields[image].setdefault(header, plain(cell))
    return fields
