"""Knowing a name again after a spreadsheet, or a typist, has had it."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from functools import cached_property

from annograde.connectors.tables import caseless, plain

_NUMBER = re.compile(r"[+-]?\d{1,60}([.,]\d{1,60})?(e[+-]?\d{1,2})?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,.' \u00a0\u202f]\d{3})+([.,]0{1,2})?")
_DIGITS_KEPT = 15
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(rf"\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d+([-/.:]\d+){{2}}( [\d:]+)?")
_TAKEN_FOR_DATE = re.compile(rf"\d+([-/.:]\d+)+|{_MONTH}[a-z]*[ -]?\d+")
_FORMULA_ERROR = re.compile(r"#\w+[?!]|err:\d+")


def is_lost(cell: str) -> bool:
    """Whether a spreadsheet may have put a date, an error or question marks in place of text."""
    text = cell.lower()
    return "?" in text or bool(_DATE.fullmatch(text) or _FORMULA_ERROR.fullmatch(text))


class Names:
    """The names that a column may hold.

    >>> ids = Names(["007", "Cat", "=a", "123456789012345"])
    >>> [ids.meant(cell) for cell in ("7", "cat", "'=a", "1.23457E+14", "8")]
    [['007'], ['Cat'], ['=a'], ['123456789012345'], []]
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)

    def meant(self, cell: str) -> list[str]:
        """Those that the cell can stand for, by the strictest reading under which any can."""
        for text in (cell, plain(cell)):
            if text in self._names:
                return [text]
        loose = caseless(_as_written(cell))
        return self._by_loose.get(loose) or self._as_numbers(loose) or self._lost(loose)

    @cached_property
    def _by_loose(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self._names:
            found[caseless(name)].append(name)
        return found

    @cached_property
    def _numbers(self) -> list[tuple[Decimal, str]]:
        return sorted((n, name) for name in self._names if (n := _number(name)) is not None)

    def _as_numbers(self, cell: str) -> list[str]:
        if grouped := _THOUSANDS.fullmatch(cell):
            cell = re.sub(r"\D", "", cell.removesuffix(grouped[2] or ""))
        if (number := _number(cell)) is None:
            return []
        digits = len(number.as_tuple().digits)
        rounded = "e" in cell or digits > _DIGITS_KEPT
        doubt = Decimal(10) ** (number.adjusted() + 1 - min(digits, _DIGITS_KEPT)) if rounded else 0
        start = bisect_left(self._numbers, number - doubt, key=lambda pair: pair[0])
        end = bisect_right(self._numbers, number + doubt, key=lambda pair: pair[0])
        return [name for _, name in self._numbers[start:end]]

    def _lost(self, cell: str) -> list[str]:
        if _FORMULA_ERROR.fullmatch(cell):
            return [name for name in self._names if name.startswith(tuple("=+-@"))]
        dates = self._names if _DATE.fullmatch(cell) else ()
        return [name for name in dates if _TAKEN_FOR_DATE.fullmatch(name.lower())]


def _as_written(cell: str) -> str:
    """Excel opens our UTF-8 as Windows-1252, and may then save what it shows."""
    with suppress(UnicodeError):
        return b"".join(c.encode("cp1252", "ignore") or c.encode("latin-1") for c in cell).decode()
    return cell


def _number(text: str) -> Decimal | None:
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text.lower()) else None
