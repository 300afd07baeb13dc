"""Which columns of a keyword table hold answers: one, one an annotator, or one a class."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from annograde.core import UNNAMED_ANNOTATOR, Keyword, ReadOptions, counted

from ._alike import NO_ANSWER, columns_alike
from ._cells import MISSING, in_one_spelling, keywords_by_cell
from ._columns import Columns, shown
from ._headers import ANNOTATOR, CONFIDENCE, GOLD, KEYWORD, PLURAL
from ._one_hot import are_classes, tick_headers, ticked
from ._row_keys import take_annotators
from ._rows import column_key

DEFAULT_QUESTION = "keyword"
"""The question of a table that names none."""

_NO_CLASS = re.compile(rf"consensus|majority|agree|^final|^unnamed|^(fold|split|{'|'.join(GOLD)})$")
_NO_ANNOTATOR = re.compile(
    rf"{_NO_CLASS.pattern}|(width|height|count|date|timestamp)$|"
    r"^((region|annotation|label|assignment|box|object|row)?id|index|notes?|comments?|"
    rf"(created|updated)(at)?|{'|'.join(CONFIDENCE)})$"
)


@dataclass(frozen=True, slots=True)
class AnswerColumn:
    """A column of keywords, with each row's annotator. A cell not in `keywords` is no answer."""

    question: str
    annotators: Sequence[str]
    cells: Sequence[str]
    keywords: dict[str, tuple[Keyword, ...]]
    free: bool = False


def answer_columns(
    columns: Columns, images: Sequence[str], options: ReadOptions
) -> list[AnswerColumn]:
    """Take the annotators' and keywords' columns out of `columns`, and name those that remain."""
    if options.annotator_fields:
        named = [columns.named(name, "--annotator-fields") for name in options.annotator_fields]
        found, option = _wide(columns, named), "--annotator-fields"
    else:
        found, option = _recognised(columns, images, options)
    if columns.cells:
        columns.note(f"passed over {shown(columns.cells)}; {option} A,B names the columns to read")
    return found


def _recognised(
    columns: Columns, images: Sequence[str], options: ReadOptions
) -> tuple[list[AnswerColumn], str]:
    """The answers, and the option by which others could be named."""
    headers = _keyword_headers(columns, options)
    ticks = [h for h in tick_headers(columns) if not _NO_CLASS.search(column_key(h))]
    # With one row an image, a column of ticks that is called "worker" is a class.
    nobody = columns.find(ANNOTATOR) in ticks and len(set(images)) == len(images) and not headers
    annotators = None if nobody else take_annotators(columns, options.annotator_column)
    ticks = [header for header in ticks if header in columns.cells]
    if annotators is None and not headers and (named := _annotator_headers(columns, ticks)):
        columns.note(f"read a column for each annotator: {shown(named)}")
        return _wide(columns, named), "--annotator-fields"
    people = annotators or [UNNAMED_ANNOTATOR] * len(images)
    if not headers and len(ticks) > 1:
        found = _one_hot(columns, ticks, people)
    elif annotators is None and len(headers) > 1 and set(headers) <= set(ticks):
        found = _one_hot(columns, headers, people)
    else:
        found = _long(columns, headers, people, options)
    if annotators is None:
        _refuse_unnamed_annotators(columns, images)
    return found, "--keyword-column"


def _is_bookkeeping(header: str) -> bool:
    return _NO_ANNOTATOR.search(column_key(header)) is not None


def _keyword_headers(columns: Columns, options: ReadOptions) -> list[str]:
    if name := options.keyword_column:
        names = [name] if columns.find([name]) else name.split(",")
        return list(dict.fromkeys(columns.named(n, "--keyword-column") for n in names))
    header = columns.find(KEYWORD)
    return [header] if header else []


def _long(
    columns: Columns, headers: list[str], people: Sequence[str], options: ReadOptions
) -> list[AnswerColumn]:
    free = {column_key(name) for name in options.free_text}
    typed = [h for h in columns.cells if column_key(h) in free and h not in headers]
    if not headers and not typed:
        raise columns.refusal("no column of keywords was found; name it with --keyword-column")
    found = []
    for header in (*headers, *typed):
        cells = columns.cells.pop(header)
        given = set(cells)
        if missing := sorted(given & MISSING):
            rows = counted(sum(map(cells.count, missing)), "row")
            columns.note(f"{rows} with {shown(missing)} under '{header}' gave no answer")
        question = DEFAULT_QUESTION if headers == [header] else header
        keywords = keywords_by_cell(given - MISSING, plural=column_key(header) in PLURAL)
        found.append(AnswerColumn(question, people, cells, keywords, column_key(header) in free))
    return found


def _one_hot(columns: Columns, headers: list[str], people: Sequence[str]) -> list[AnswerColumn]:
    columns.note(f"read a column for each class: {shown(headers)}")
    cells, keywords = ticked({header: columns.cells.pop(header) for header in headers})
    return [AnswerColumn(DEFAULT_QUESTION, people, cells, keywords)]


def _refuse_unnamed_annotators(columns: Columns, images: Sequence[str]) -> None:
    """Taking several people for one would hide all their disagreement."""
    count = len(set(images))
    for header, cells in columns.cells.items():
        if column_key(header) in KEYWORD or _is_bookkeeping(header):
            continue
        if len(set(zip(images, cells, strict=True))) > count:
            raise columns.refusal(
                f"no column of annotators was found; if it is '{header}', name it with "
                "--annotator-column, and otherwise remove that column"
            )


def _wide(columns: Columns, headers: list[str]) -> list[AnswerColumn]:
    cells = {header: columns.cells.pop(header) for header in dict.fromkeys(headers)}
    keywords = keywords_by_cell(set().union(*cells.values()) - NO_ANSWER, plural=False)
    names = in_one_spelling(list(cells))
    return [
        AnswerColumn(DEFAULT_QUESTION, [name] * len(own), own, keywords)
        for name, own in zip(names, cells.values(), strict=True)
    ]


def _annotator_headers(columns: Columns, ticks: list[str]) -> list[str]:
    """The columns of a table that has one for each annotator. None, where it has one a class."""
    possible = [header for header in columns.cells if not _is_bookkeeping(header)]
    found = columns_alike({header: columns.cells[header] for header in possible})
    worded = [header for header in found if header not in ticks]
    if len(worded) > 1:
        # Ticks beside them are their own only if they give such answers too.
        given = set().union(*(columns.cells[header] for header in worded))
        return [h for h in found if h in worded or given.issuperset(filter(None, columns.cells[h]))]
    if len(ticks) > 1 and are_classes(columns, ticks):
        return []
    if len(found) < 2:
        raise columns.refusal(
            "no columns of annotators and keywords were found; name them with --annotator-column "
            "and --keyword-column, or a column for each annotator with --annotator-fields"
        )
    return found
