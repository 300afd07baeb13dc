"""The evidence that columns are several people's answers to one question."""

import operator
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from ._cells import MISSING, keywords_by_cell

NO_ANSWER = MISSING | {"", "N/A"}
"""In an annotator's own column, these say that they never saw the image."""

_NUMBER = re.compile(r"-?\d*[.,]?\d+")
_MOST_LEVELS = 11
_LEAST_SHARE = 0.2


def columns_alike(columns: Mapping[str, Sequence[str]]) -> list[str]:
    """The columns that often give keywords which others give too, and are no measurements."""
    answers = {
        header: Counter(cell for cell in cells if cell not in NO_ANSWER)
        for header, cells in columns.items()
    }
    keywords = keywords_by_cell(set().union(*answers.values()), plural=False)
    words = {cell: {path[-1].casefold() for path in paths} for cell, paths in keywords.items()}
    users = Counter(w for given in answers.values() for w in {w for c in given for w in words[c]})
    shared = {cell for cell, own in words.items() if any(users[word] > 1 for word in own)}
    return [
        header
        for header, given in answers.items()
        if sum(count for cell, count in given.items() if cell in shared)
        > _LEAST_SHARE * sum(count for cell, count in given.items() if words[cell])
        and not _is_measurement(header, given, columns)
    ]


def _is_measurement(header: str, given: Counter[str], columns: Mapping[str, Sequence[str]]) -> bool:
    """More numbers than a scale has, which seldom recur in their own row as class ids would."""
    if len(given) <= _MOST_LEVELS or not all(map(_NUMBER.fullmatch, given)):
        return False
    rows = [row for row, cell in enumerate(columns[header]) if cell in given]
    own = operator.itemgetter(*rows)
    others = (cells for other, cells in columns.items() if other != header)
    alike = sum(sum(map(operator.eq, own(columns[header]), own(cells))) for cells in others)
    return alike <= _LEAST_SHARE * len(rows)
