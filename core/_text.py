"""Keeping users' text as text."""

import re

# A lone minus before letters and digits is left: region ids look so, and it can call nothing.
_FORMULA = re.compile(r"(?!-[\w.-]*\Z)([\t\r]|\s*[=+@-])")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def spreadsheet_safe(cell: object) -> str:
    """The cell as text, behind an apostrophe if a spreadsheet would run it as a formula."""
    text = str(cell)
    return f"'{text}" if _FORMULA.match(text) else text


def one_line(text: object) -> str:
    """The text with control characters spelled out, so it cannot steer a terminal or a log."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 image", "2,000 images"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
