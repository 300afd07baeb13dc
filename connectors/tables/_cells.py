"""What a cell holds: a name, keywords, or nothing."""

import ast
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from annograde.core import Keyword

MISSING = frozenset({"NA", "#N/A", "NaN", "nan", "NULL", "<NA>"})
"""What R, pandas, databases and spreadsheets write where there is no value."""

_MOST_LIST_CHARACTERS = 20_000
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
_GUARDED_FORMULA = re.compile(r"'\s*[=+@-]")
_LEVEL = re.compile(r"(?<=[^\s<=>-])\s*-?>\s*(?=[^\s=>])")
_SEPARATOR = re.compile(r"[,;|\n]")


def plain(cell: str) -> str:
    """Undo what spreadsheets and pandas do to text: 12.0 for 12, an apostrophe before a formula."""
    if whole := _WHOLE_NUMBER.fullmatch(cell):
        return whole[1]
    return unicodedata.normalize("NFC", cell[1:] if _GUARDED_FORMULA.match(cell) else cell)


def as_names(cells: Sequence[str]) -> Sequence[str]:
    """The cells as `plain` gives them, and empty where they are missing."""
    return _respelled(cells, {cell: "" if cell in MISSING else plain(cell) for cell in set(cells)})


def in_one_spelling(cells: Sequence[str]) -> Sequence[str]:
    """The cells, with names that differ only as typing does in their commonest spelling."""
    commonest: dict[str, str] = {}
    counts = Counter(cells).most_common()
    spelling = {cell: commonest.setdefault(caseless(cell), plain(cell)) for cell, _ in counts}
    return _respelled(cells, spelling)


def caseless(name: str) -> str:
    """What two names share if they differ only as typing does."""
    return " ".join(unicodedata.normalize("NFKC", plain(name)).casefold().split()).rstrip(".")


def _respelled(cells: Sequence[str], spelling: dict[str, str]) -> Sequence[str]:
    if all(map(str.__eq__, spelling, spelling.values(), strict=True)):
        return cells
    return list(map(spelling.__getitem__, cells))


def as_keyword(text: str) -> Keyword:
    """A keyword, with `>` between the levels of a hierarchy.

    >>> as_keyword("animal > dog"), as_keyword("age > 5"), as_keyword(">5")
    (('animal', 'dog'), ('age > 5',), ('>5',))
    """
    levels = _LEVEL.split(plain(text))
    is_comparison = len(levels) == 2 and levels[1][0].isdigit()
    return (plain(text),) if is_comparison else tuple(levels)


def keywords_by_cell(cells: Collection[str], *, plural: bool) -> dict[str, tuple[Keyword, ...]]:
    """Read a column's different cells, each a keyword, a bracketed list or a separated list.

    Class names hold commas too, as in "tench, Tinca tinca". So cells are cut at separators only
    under a `plural` header, or where most such cells have a part that is a whole cell elsewhere.
    """
    found = {cell: listed for cell in cells if (listed := _bracketed(cell)) is not None}
    parts = {
        cell: [part for part in map(str.strip, _SEPARATOR.split(cell)) if part]
        for cell in cells
        if cell not in found and _SEPARATOR.search(cell)
    }
    recurring = sum(any(part in cells for part in cut) for cut in parts.values())
    if plural or 2 * recurring >= len(parts):
        found |= {cell: tuple(map(as_keyword, cut)) for cell, cut in parts.items()}
    return {
        cell: (as_keyword(cell),) if cell else () for cell in cells if cell not in found
    } | found


def _bracketed(cell: str) -> tuple[Keyword, ...] | None:
    """The keywords of a Python or JSON list, in which an inner list is a path."""
    if not (cell.startswith("[") and cell.endswith("]")) or len(cell) > _MOST_LIST_CHARACTERS:
        return None
    try:
        entries = ast.literal_eval(cell)
    except ValueError, TypeError, SyntaxError, RecursionError, MemoryError:
        return None
    return tuple(
        tuple(map(str, entry)) if isinstance(entry, list) else as_keyword(str(entry).strip())
        for entry in entries
        if entry not in ([], "", None)
    )
