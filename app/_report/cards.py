"""Choosing the findings to show, and making a card of each."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from annograde._score.result import ScoreResult
from annograde.core import Finding, RegionResult, Subject, spreadsheet_safe, subject_of

from .facets import Facets
from .pictures import pictures
from .views import View, Viewer

_LIKELIEST = 100
_OF_EACH_KIND = 8
_OF_EACH_GROUP = 4


@dataclass(frozen=True, slots=True)
class Card:
    """A flagged finding. `position` is its row in the findings table, and `cells` are that row's.

    The browser keeps its decision under `key`, which changes with what the reviewer was shown.
    """

    position: int
    finding: Finding
    subject: Subject
    facets: Facets
    result: RegionResult | None
    views: list[tuple[View, str | None]]
    cells: list[str]
    key: str


def flagged_facets(scores: ScoreResult) -> dict[int, Facets]:
    """The facets of each flagged finding, by its position."""
    return {at: Facets.of(f, scores.images) for at, f in enumerate(scores.found) if f.flagged}


def most_needed(flagged: Mapping[int, Facets]) -> list[int]:
    """The first few of each kind and the likeliest; then every label and annotator by turns."""
    seen: Counter[tuple[str, str]] = Counter()
    turns = {}
    for rank, (position, facets) in enumerate(flagged.items()):
        kind, *groups = ((name, getattr(facets, name)) for name in ("kind", "label", "annotator"))
        if seen[kind] < _OF_EACH_KIND:
            turns[position] = -1
        elif rank < _LIKELIEST:
            turns[position] = 0
        else:
            turns[position] = 1 + min(_OF_EACH_GROUP, *(seen[group] for group in groups))
        seen.update([kind, *groups])
    return sorted(turns, key=turns.__getitem__)


def cards(scores: ScoreResult, positions: Sequence[int]) -> list[Card]:
    """A card for each of these findings."""
    viewer = Viewer(scores.images)
    views = [viewer.views(scores.found[at]) for at in positions]
    drawn = iter(pictures([view for own in views for view in own]))
    rows = scores.findings.iloc[list(positions)].itertuples(index=False)
    return [
        _card(scores, at, [(view, next(drawn)) for view in own], row)
        for at, own, row in zip(positions, views, rows, strict=True)
    ]


def _card(
    scores: ScoreResult, position: int, views: list[tuple[View, str | None]], row: Sequence[object]
) -> Card:
    finding = scores.found[position]
    subject = subject_of(finding, scores.images)
    result = None
    if finding.image is not None and finding.region is not None:
        result = scores.images[finding.image].regions[finding.region]
    shown = [picture for _, picture in views] or finding.detail
    identity = (scores.dataset.name, subject, finding.kind, finding.suggested_label, shown)
    return Card(
        position,
        finding,
        subject,
        Facets.of(finding, scores.images),
        result,
        views,
        ["" if cell is pd.NA else spreadsheet_safe(cell) for cell in row],
        hashlib.blake2b(ascii(identity).encode(), digest_size=12).hexdigest(),
    )
