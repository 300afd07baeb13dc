"""Keyword tables, into records."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import repeat

from annograde.core import Dataset, InputError, Method, ReadOptions

from ._cells import in_one_spelling, plain
from ._columns import Columns
from ._gather import Entry, Gatherer
from ._headers import METHOD, QUESTION, SECONDS
from ._layouts import AnswerColumn, answer_columns
from ._row_keys import take_seconds
from ._rows import column_key

_METHODS: dict[str, Method] = {
    **dict.fromkeys(("voc", "lex", "con", "fix", "lis", "cho", "pic"), "vocabulary"),
    **dict.fromkeys(("hie", "tax", "tre", "ont"), "hierarchy"),
    **dict.fromkeys(("fre", "tex", "typ", "ope"), "free"),
}
"""By the first letters of what people write: "Vocabulary", "taxonomy", "free text"."""


def read_keywords(columns: Columns, images: Sequence[str], options: ReadOptions) -> Dataset:
    """Read a table with a row for each answer, or with a column for each annotator or class.

    The rows of one image and annotator are one answer. Other columns become the image's fields.
    """
    chosen = {column_key(name or "") for name in (options.keyword_column, options.annotator_column)}
    question, method, time = (
        columns.find(name for name in names if name not in chosen)
        for names in (QUESTION, METHOD, SECONDS)
    )
    questions, methods = columns.take(question), columns.take(method)
    asked = in_one_spelling(questions) if questions else None
    gathered = Gatherer(images, take_seconds(columns, time))
    free = {column_key(name) for name in options.free_text}
    for column in answer_columns(columns, images, options):
        entries = list(_entries(column, asked, _methods(methods, columns), free))
        for row in gathered.add(column.annotators, entries):
            columns.problem(row, f"the row names no {'annotator' if images[row] else 'image'}")
    return columns.dataset(gathered.records(image_fields(columns, images)))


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

    return map(entry, questions or repeat(""), methods, column.cells, strict=False)


def image_fields(columns: Columns, images: Sequence[str]) -> dict[str, dict[str, str]]:
    """For each image, the value that its rows give most often in each remaining column."""
    fields: defaultdict[str, dict[str, str]] = defaultdict(dict)
    count = len(set(images)) if columns.cells else 0
    for header, cells in columns.cells.items():
        if len(set(cells)) <= max(count, 100):
            for (image, cell), _ in Counter(zip(images, cells, strict=True)).most_common():
                if cell:
                    fields[image].setdefault(header, plain(cell))
    return fields
