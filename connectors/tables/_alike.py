"""The evidence that columns are several people's answers to one question."""

import operator
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from math import comb

from ._cells import MISSING, keywords_by_cell
from ._headers import ANNOTATOR
from ._rows import column_key

NO_ANSWER = MISSING | {"", "N/A"}
"""In an annotator's own column, these say that they never saw the image."""

_NUMBER = re.compile(r"-?\d*[.,]?\d+")
_MOST_LEVELS = 11
_LEAST_SHARE = 0.2
_LEAST_SHARE_OF_ALL = 0.5
_LEAST_AGREEMENT = 0.1
_PERSON = re.compile(rf"({'|'.join(ANNOTATOR)}|expert|reader|ann|[a-z])\d+|annotator.*")


def are_numbered_people(headers: Iterable[str]) -> bool:
    """Whether headers are such as `rater_1` and `rater_2`."""
    return all(_PERSON.fullmatch(column_key(header)) for header in headers)


def columns_alike(columns: Mapping[str, Sequence[str]]) -> list[str]:
    """The columns that give keywords which others give too, unless they are measurements."""
    answers = {
        header: Counter(cell for cell in cells if cell not in NO_ANSWER)
        for header, cells in columns.items()
    }
    keywords = keywords_by_cell(set().union(*answers.values()), plural=False)
    words = {cell: {path[-1].casefold() for path in paths} for cell, paths in keywords.items()}
    users = Counter(w for given in answers.values() for w in {w for c in given for w in words[c]})
    shared = {cell for cell, own in words.items() if any(users[word] > 1 for word in own)}

    def share(given: Counter[str]) -> float:
        worded = sum(count for cell, count in given.items() if words[cell])
        return sum(count for cell, count in given.items() if cell in shared) / max(worded, 1)

    numeric = {header for header, given in answers.items() if all(map(_NUMBER.fullmatch, given))}
    found = [
        header
        for header, given in answers.items()
        if share(given) > _LEAST_SHARE
        and not (header in numeric and _is_measurement(header, given, columns))
    ]
    if are_numbered_people(found):
        return found
    pooled = Counter(chain.from_iterable(answers[header].elements() for header in found))
    if numeric.issuperset(found):
        return found if _above_chance([columns[header] for header in found], pooled) else []
    return found if share(pooled) >= _LEAST_SHARE_OF_ALL else []


def _above_chance(columns: Sequence[Sequence[str]], pooled: Counter[str]) -> bool:
    """Counts and coordinates share numbers too, but not in the same row."""
    rows = (Counter(filter(pooled.__contains__, row)) for row in zip(*columns, strict=True))
    equal, pairs = map(sum, zip(*map(_pairs, rows), strict=True))
    by_chance, of_all = _pairs(pooled)
    return bool(equal * of_all > by_chance * pairs and equal > _LEAST_AGREEMENT * pairs)


def _pairs(answers: Counter[str]) -> tuple[int, int]:
    """How many pairs of the answers are equal, and how many pairs there are."""
    return sum(comb(count, 2) for count in answers.values()), comb(answers.total(), 2)


def _is_measurement(header: str, given: Counter[str], columns: Mapping[str, Sequence[str]]) -> bool:
    """More numbers than a scale has, which seldom recur in their own row as class ids would."""
    if len(given) <= _MOST_LEVELS:
        return False
    rows = [row for row, cell in enumerate(columns[header]) if cell in given]
    own = operator.itemgetter(*rows)
    others = (cells for other, cells in columns.items() if other != header)
    alike = sum(
        sum(map(operator.eq, own(columns[header]), own(cells), strict=True)) for cells in others
    )
    return alike <= _LEAST_SHARE * len(rows)
