"""Which columns of a keyword table hold what: a row an answer, or a column an annotator."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from annograde.core import UNNAMED_ANNOTATOR, Keyword, ReadOptions

from ._cells import keywords_by_cell
from ._columns import ANNOTATOR, GOLD, KEYWORD, PLURAL, Columns
from ._rows import column_key

DEFAULT_QUESTION = "keyword"
"""The question of a table that names none."""

_NOT_AN_ANNOTATOR = re.compile(
    r"consensus|majority|agree|^final|^unnamed|^index$|^notes?$|^comments?$|^" + "$|^".join(GOLD)
)
# What R, pandas and spreadsheets put where an annotator's column has no answer.
_MISSING = frozenset({"", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "<NA>"})


@dataclass(frozen=True, slots=True)
class AnswerColumn:
    """A column of keywords, with each row's annotator. A cell not in `keywords` is no answer."""

    question: str
    annotators: Sequence[str]
    cells: Sequence[str]
    keywords: dict[str, tuple[Keyword, ...]]
    free: bool = False


def answer_columns(
    columns: Columns, images: Sequence[str], options: ReadOptions, notes: list[str]
) -> list[AnswerColumn]:
    """Take the annotators' and keywords' columns out of `columns`."""
    if options.annotator_column:
        annotators = columns.take(columns.named(options.annotator_column, "--annotator-column"))
    else:
        annotators = columns.take(columns.find(ANNOTATOR))
    headers = _keyword_headers(columns, options)
    if options.annotator_fields or (annotators is None and not headers):
        return _wide(columns, options, notes)
    free = {column_key(name) for name in options.free_text}
    typed = [h for h in columns.cells if column_key(h) in free and h not in headers]
    if not headers and not typed:
        raise columns.refusal("no column of keywords was found; name it with --keyword-column")
    found = []
    people = annotators or [UNNAMED_ANNOTATOR] * len(images)
    for header in (*headers, *typed):
        cells = columns.cells.pop(header)
        question = DEFAULT_QUESTION if headers == [header] else header
        keywords = keywords_by_cell(set(cells), plural=column_key(header) in PLURAL)
        found.append(AnswerColumn(question, people, cells, keywords, column_key(header) in free))
    if annotators is None:
        _refuse_unnamed_annotators(columns, images)
    return found


def _keyword_headers(columns: Columns, options: ReadOptions) -> list[str]:
    if name := options.keyword_column:
        names = [name] if columns.find([name]) else name.split(",")
        return list(dict.fromkeys(columns.named(n, "--keyword-column") for n in names))
    header = columns.find(KEYWORD)
    return [header] if header else []


def _refuse_unnamed_annotators(columns: Columns, images: Sequence[str]) -> None:
    """Taking several people for one would hide all their disagreement."""
    count = len(set(images))
    for header, cells in columns.cells.items():
        varies = len(set(zip(images, cells, strict=True))) > count
        if varies and column_key(header) not in ("confidence", "score"):
            raise columns.refusal(
                f"no column of annotators was found; if it is '{header}', name it with "
                "--annotator-column, and otherwise remove that column"
            )


def _wide(columns: Columns, options: ReadOptions, notes: list[str]) -> list[AnswerColumn]:
    """A column an annotator: those named, or those that share a keyword with another column."""
    named = [columns.named(name, "--annotator-fields") for name in options.annotator_fields]
    headers = named or [h for h in columns.cells if not _NOT_AN_ANNOTATOR.search(column_key(h))]
    answers = {header: set(columns.cells[header]) - _MISSING for header in headers}
    keywords = keywords_by_cell(set().union(*answers.values()), plural=False)
    if not named:
        used = {
            header: {k[-1].casefold() for cell in cells for k in keywords[cell]}
            for header, cells in answers.items()
        }
        users = Counter(word for words in used.values() for word in words)
        headers = [h for h, words in used.items() if any(users[word] > 1 for word in words)]
        if len(headers) < 2:
            raise columns.refusal(
                "no columns of annotators and keywords were found; name them with "
                "--annotator-column and --keyword-column"
            )
        others = ", ".join(header for header in columns.cells if header not in headers)
        notes.append(
            f"{columns.path.name} has a column for each annotator: {', '.join(headers[:20])}"
            + (f" (not {others}; --annotator-fields names them)" if others else "")
        )
    rows = len(columns.lines)
    return [
        AnswerColumn(DEFAULT_QUESTION, [header] * rows, columns.cells.pop(header), keywords)
        for header in dict.fromkeys(headers)
    ]
