"""Values and names as a reader should see them."""

from collections.abc import Sequence

from annograde.core import counted

_MOST_CHARACTERS = 200
_MOST_NAMES = 5

TERMS = {
    "vocabulary": "from a list",
    "hierarchy": "from a hierarchy",
    "free": "typed",
    "consistency": "consistency",
    "invalid": "invalid keywords",
    "invalid_share": "invalid keywords, by the majority",
    "invalid_expert": "invalid keywords, by the expert",
    "accuracy_expert": "accuracy of all keywords",
    "accuracy_majority": "accuracy of the majority",
    "free_share": "typed keywords",
    "majority": "by the majority",
    "expert": "by the expert",
}
"""The tables' names for methods, measures and rules."""


def shortened(text: str | None, most: int = _MOST_CHARACTERS) -> str:
    """The text, or the start of a long one."""
    text = text or ""
    return text if len(text) <= most else f"{text[:most]}…"


def cell(value: object) -> str:
    """A table's cell: two decimals, thousands apart, and nothing for None."""
    if isinstance(value, float):
        return f"{value:z.2f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else shortened(str(value))


def listed(names: Sequence[str]) -> str:
    """The first few, in the order given.

    >>> listed(list("abcdefg"))
    'a, b, c, d, e and 2 others'
    """
    shown = [shortened(name) for name in names[:_MOST_NAMES]]
    if len(names) > _MOST_NAMES:
        shown.append(counted(len(names) - _MOST_NAMES, "other"))
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))
