"""Vocabulary and synonyms files. Either may have a header, and needs none."""

from collections.abc import Iterable
from pathlib import Path

from annograde.core import InputError, Keyword

from ._cells import as_keyword, plain
from ._headers import KEYWORD, QUESTION
from ._rows import Row, column_key, raw_sheets, tidy_rows

_LISTED = (*KEYWORD, "vocabulary", "name", "word", "path")
_VARIANT = (
    "variant",
    "variants",
    "synonym",
    "synonyms",
    "alias",
    "from",
    "spelling",
    "misspelling",
)
_TARGET = ("canonical", "to", "preferred", "replacement", "correct", "target", *_LISTED)
_MOST_TITLE_ROWS = 10


def read_vocabulary(path: Path) -> dict[str, tuple[Keyword, ...]]:
    """Keywords by question, one a line. The question is "" where the file has no such column.

    A hierarchy is written `animal > dog`, or with a column `parent`.
    """
    header, rows = _header_and_rows(path, _LISTED)
    at, question_at = _position(header, _LISTED) or 0, _position(header, QUESTION)
    parent_at = _position(header, ("parent",))
    found: dict[str, dict[str, str]] = {}
    for line, cells in rows:
        if not header and any(cells[1:]):
            raise InputError(
                f"{path}: line {line} has several cells; give one keyword a line, in quotes if "
                "it holds a separator, or add a header with a column 'keyword'"
            )
        if keyword := _cell(cells, at):
            found.setdefault(_cell(cells, question_at), {})[keyword] = _cell(cells, parent_at)
    if not found:
        raise InputError(f"{path}: the vocabulary has no keywords")
    return {
        question: tuple(_path(keyword, parents, path) for keyword in parents)
        for question, parents in found.items()
    }


def read_synonyms(path: Path) -> dict[str, str]:
    """What each variant is to be counted as, from lines of `variant,keyword`."""
    header, rows = _header_and_rows(path, (*_VARIANT, *_TARGET), least=2)
    target_at = _position(header, _TARGET)
    variant_at = _position(header, _VARIANT)
    if target_at is None:
        target_at = 0 if variant_at == 1 else 1
    if variant_at is None:
        variant_at = 1 if target_at == 0 else 0
    synonyms: dict[str, str] = {}
    for line, cells in rows:
        variant, target = plain(_cell(cells, variant_at)), plain(_cell(cells, target_at))
        if not variant or not target or (not header and any(cells[2:])):
            raise InputError(
                f"{path}: line {line} should be a variant and its keyword: 'wien,wine'"
            )
        if synonyms.setdefault(variant, target) != target:
            raise InputError(
                f"{path}: line {line}: '{variant}' is already a variant of '{synonyms[variant]}'; "
                "the variant comes first, then its keyword"
            )
    return synonyms


def _header_and_rows(
    path: Path, names: tuple[str, ...], least: int = 1
) -> tuple[list[str], list[Row]]:
    """Split at the header. A keyword such as "label" further down a plain list is not one."""
    first: Iterable[Row] = next(iter(raw_sheets(path)[0].values()), ())
    rows = [row for row in tidy_rows(first) if not row[1][0].startswith("# ")]
    for at, (_, cells) in enumerate(rows[:_MOST_TITLE_ROWS]):
        header = [column_key(cell) for cell in cells]
        known = sum(key in names for key in header)
        if known >= least and (at == 0 or sum(map(bool, header)) > 1 or header[0] == "keyword"):
            return header, rows[at + 1 :]
    return [], rows


def _position(header: list[str], names: tuple[str, ...]) -> int | None:
    return next((header.index(name) for name in names if name in header), None)


def _cell(cells: list[str], at: int | None) -> str:
    return cells[at] if at is not None and at < len(cells) else ""


def _path(keyword: str, parents: dict[str, str], file: Path) -> Keyword:
    steps = [keyword]
    while parent := parents.get(steps[0]):
        if parent in steps:
            raise InputError(f"{file}: '{parent}' is its own ancestor")
        steps.insert(0, parent)
    return tuple(level for step in steps for level in as_keyword(step))
