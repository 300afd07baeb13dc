"""Objects that somebody missed, and objects whose label is in dispute."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from annograde.core import ImageResult, RegionResult

from ._assignments import Assignments


@dataclass(frozen=True, slots=True)
class Dispute:
    """One annotator's difference from others over an object, shown by `region`.

    "missed": at least half of those who were to draw the object did, and this one did not.
    "extra": this one drew it, and more than half did not.
    "label": this one's label is not the commonest, or is tied for that.

    `allies` is how many did as this one, this one included, and `opponents` how many did
    otherwise. Under "label", they are those who gave `other_label`, the commonest other one.
    """

    kind: Literal["missed", "extra", "label"]
    annotator: str
    region: RegionResult
    detail: str
    allies: int
    opponents: int
    other_label: str | None = None


def find_disputes(result: ImageResult, assignments: Assignments) -> Iterator[Dispute]:
    """The disputes on one image of the dataset that `assignments` was made from."""
    if len(result.record.annotations) < 2 or not result.regions:
        return
    for found in assignments.objects(result):
        members, absent = found.members, found.absent
        if found.outvoted:
            for name, region in members.items():
                yield Dispute("extra", name, region, found.turnout, len(members), len(absent))
        elif absent:
            best, turnout = max(members.values(), key=lambda region: region.best), found.turnout
            for name in absent:
                yield Dispute("missed", name, best, turnout, len(absent), len(members))
        yield from _label_disputes(members)


def _label_disputes(members: dict[str, RegionResult]) -> Iterator[Dispute]:
    votes = Counter(region.region.label for region in members.values())
    if len(votes) < 2:
        return
    ranked = votes.most_common()
    detail = ", ".join(f"{label or 'no label'} ({count})" for label, count in ranked)
    for name, region in members.items():
        own = region.region.label
        other, count = ranked[own == ranked[0][0]]
        if count >= votes[own]:
            yield Dispute("label", name, region, detail, votes[own], count, other)
