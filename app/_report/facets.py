"""What the gallery is filtered by, counted over every flagged finding and not only the cards."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from annograde.core import Finding, ImageResult, subject_of

from .words import shortened

_MOST_CHARACTERS = 40_000
_MOST_COMBINATIONS = 40_000


class Facets(NamedTuple):
    """A finding's value under each filter; empty where it has none."""

    kind: str
    reason: str
    label: str
    annotator: str

    @classmethod
    def of(cls, finding: Finding, images: Sequence[ImageResult]) -> Facets:
        subject = subject_of(finding, images)
        reason = finding.detail if finding.region is not None else None
        label = subject.label or finding.suggested_label
        return cls(finding.kind, *map(shortened, (reason, label, subject.annotator)))


@dataclass(frozen=True, slots=True)
class Filter:
    """The values on offer, commonest first with their counts, and how many are `left_out`."""

    name: str
    options: list[tuple[str, int]]
    left_out: int


@dataclass(frozen=True, slots=True)
class Filters:
    """A row of `counts` has an option's number, from 1, for each filter; then how many there are.

    Unless they are `complete`, the rarest combinations have no row.
    """

    filters: list[Filter]
    counts: list[tuple[int, ...]]
    complete: bool

    @classmethod
    def of(cls, found: Sequence[Facets]) -> Filters:
        filters = [
            _filter(n, [facets[at] for facets in found]) for at, n in enumerate(Facets._fields)
        ]
        numbers = [{value: n for n, (value, _) in enumerate(f.options, 1)} for f in filters]
        counts = Counter(
            tuple(known.get(value, 0) for known, value in zip(numbers, facets, strict=True))
            for facets in found
        )
        rows = [(*options, count) for options, count in counts.most_common(_MOST_COMBINATIONS)]
        return cls(filters, rows, len(rows) == len(counts))


def _filter(name: str, values: Sequence[str]) -> Filter:
    ranked = Counter(filter(None, values)).most_common()
    lengths = accumulate(len(value) for value, _ in ranked)
    options = ranked[: sum(length <= _MOST_CHARACTERS for length in lengths)]
    return Filter(name, options, len(ranked) - len(options))
