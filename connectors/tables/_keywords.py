"""Keyword tables, into records."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import repeat
from pathlib import Path

from annograde.core import (
    Annotation,
    Dataset,
    ImageRecord,
    InputError,
    Keyword,
    KeywordSet,
    Method,
    Problem,
    ReadOptions,
    collector_paused,
)

from ._cells import plain
from ._columns import GOLD, IMAGE, KEYWORD, METHOD, QUESTION, SECONDS, Columns, read_columns
from ._layouts import AnswerColumn, answer_columns
from ._rows import column_key

_METHODS: dict[str, Method] = {
    **dict.fromkeys(("voc", "lex", "con", "fix", "lis", "cho", "pic"), "vocabulary"),
    **dict.fromkeys(("hie", "tax", "tre", "ont"), "hierarchy"),
    **dict.fromkeys(("fre", "tex", "typ", "ope"), "free"),
}
"""By the first letters of what people write: "Vocabulary", "taxonomy", "free text"."""


@dataclass(frozen=True, slots=True, eq=False)
class _Entry:
    """What one cell says. Equal cells share one entry, so entries are compared by identity."""

    question: str
    method: Method
    keywords: tuple[Keyword, ...]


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
    images = _one_spelling(columns.cells.pop(header), plain)
    notes: list[str] = []
    chosen = {column_key(name or "") for name in (options.keyword_column, options.annotator_column)}
    questions, methods, times = (
        columns.take(columns.find(name for name in names if name not in chosen))
        for names in (QUESTION, METHOD, SECONDS)
    )
    asked = _one_spelling(questions, _caseless) if questions else None
    seconds = _seconds(times, columns, notes)
    free = {column_key(name) for name in options.free_text}
    given: defaultdict[str, dict[str, list[_Entry]]] = defaultdict(dict)
    taken: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for column in answer_columns(columns, images, options, notes):
        annotators = _one_spelling(column.annotators, _caseless)
        entries = _entries(column, asked, _methods(methods, columns), free)
        rows = zip(columns.lines, images, annotators, entries, seconds, strict=False)
        for line, image, annotator, entry, time in rows:
            if entry is None:
                continue
            if not image or not annotator:
                why = f"the row names no {'annotator' if image else 'image'}"
                columns.problems.append(Problem(f"{columns.path}: line {line}", why))
                continue
            given[image].setdefault(annotator, []).append(entry)
            if time is not None:
                taken[image][annotator] = max(time, taken[image].get(annotator, 0.0))
    records = _records(images, given, taken, _image_fields(columns, images))
    return Dataset(records, problems=tuple(dict.fromkeys(columns.problems)), notes=tuple(notes))


def _caseless(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", plain(name)).casefold().split()).rstrip(".")


def _one_spelling(cells: Sequence[str], key: Callable[[str], str]) -> Sequence[str]:
    """The cells, with each name in its commonest spelling."""
    commonest: dict[str, str] = {}
    counts = Counter(cells).most_common()
    spelling = {cell: commonest.setdefault(key(cell), plain(cell)) for cell, _ in counts}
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


def _seconds(cells: list[str] | None, columns: Columns, notes: list[str]) -> Sequence[float | None]:
    if cells is None:
        return [None] * len(columns.lines)
    numbers = {cell: _duration(cell) for cell in dict.fromkeys(cells)}
    if unread := next((cell for cell, time in numbers.items() if cell and time is None), None):
        notes.append(
            f"{columns.path.name}: times such as '{unread}' are not seconds, so are unused"
        )
    return list(map(numbers.__getitem__, cells))


def _duration(cell: str) -> float | None:
    try:
        seconds = float(cell.replace(",", "."))
    except ValueError:
        return None
    # Anything over a year is a date, counted from 1970.
    return seconds if math.isfinite(seconds) and 0 <= seconds < 3e7 else None


def _entries(
    column: AnswerColumn,
    questions: Sequence[str] | None,
    methods: Iterable[Method | None],
    free: set[str],
) -> Iterable[_Entry | None]:
    @cache
    def entry(asked: str, method: Method | None, cell: str) -> _Entry | None:
        if (keywords := column.keywords.get(cell)) is None:
            return None
        question = asked or column.question
        if column.free or (free and column_key(question) in free):
            method = "free"
        elif method == "hierarchy":
            keywords = tuple(k if len(k) > 1 else tuple(k[0].split("/")) for k in keywords)
        return _Entry(question, method or "vocabulary", keywords)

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


def _records(
    images: Sequence[str],
    given: dict[str, dict[str, list[_Entry]]],
    taken: dict[str, dict[str, float]],
    fields: dict[str, dict[str, str]],
) -> tuple[ImageRecord, ...]:
    """Equal answers share their objects, which keeps a million labels small and quick."""

    @cache
    def keyword_sets(*entries: _Entry) -> tuple[KeywordSet, ...]:
        merged: dict[tuple[str, Method], list[Keyword]] = {}
        for entry in entries:
            merged.setdefault((entry.question, entry.method), []).extend(entry.keywords)
        return tuple(KeywordSet(q, frozenset(found), m) for (q, m), found in merged.items())

    records = []
    for image in filter(None, dict.fromkeys(images)):
        times, answers = taken.pop(image, {}), given.pop(image, {}).items()
        works = [Annotation(n, (), keyword_sets(*entries), times.get(n)) for n, entries in answers]
        records.append(ImageRecord(image, tuple(works), fields=fields.get(image, {})))
    return tuple(records)
