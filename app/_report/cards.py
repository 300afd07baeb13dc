"""Choosing the findings to show, and making a card of each."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from annograde._score.result import ScoreResult
from annograde.core import KINDS, Finding, RegionResult, Subject, spreadsheet_safe, subject_of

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

    @property
    def fixable(self) -> bool:
        """Whether `fix` has a suggestion to take, or a region, image or keyword to remove."""
        finding = self.finding
        keyword = finding.image is not None and finding.region is None and finding.label
        return bool(
            finding.suggestion or finding.suggested_label or keyword or KINDS[finding.kind].removed
        )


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
    rows = scores.findings.iloc[list(positions)].to_dict("records")
    return [
        _card(scores, at, [(view, next(drawn)) for view in own], row)
        for at, own, row in zip(positions, views, rows, strict=True)
    ]


def _card(
    scores: ScoreResult,
    position: int,
    views: list[tuple[View, str | None]],
    row: Mapping[Hashable, object],
) -> Card:
    finding = scores.found[position]
    result = None
    if finding.image is not None and finding.region is not None:
        result = scores.images[finding.image].regions[finding.region]
    shown = [picture for _, picture in views] or finding.detail
    cells = {name: "" if cell is None else spreadsheet_safe(cell) for name, cell in row.items()}
    # Confidence and wording drift as a dataset grows, while the finding stays the same.
    identity = (scores.dataset.name, cells | {"confidence": "", "detail": ""}, shown)
    return Card(
        position,
        finding,
        subject_of(finding, scores.images),
        Facets.of(finding, scores.images),
        result,
        views,
        list(cells.values()),
        hashlib.blake2b(ascii(identity).encode(), digest_size=12).hexdigest(),
    )
