"""Objects that somebody missed, and objects whose label is in dispute."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from annograde.core import ImageResult, RegionResult

from ._matching import drawing_annotators


@dataclass(frozen=True, slots=True)
class Dispute:
    """One annotator's difference from others over an object, shown by `region`.

    "missed": at least half of the image's annotators drew the object, and this one did not.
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


def objects_of(result: ImageResult) -> list[dict[str, RegionResult]]:
    """Each object's regions by annotator."""
    found: defaultdict[int, dict[str, RegionResult]] = defaultdict(dict)
    for region in result.regions:
        members = found[region.object_index]
        if region.best or region.annotation.annotator not in members:
            members[region.annotation.annotator] = region
    return list(found.values())


def find_disputes(result: ImageResult) -> Iterator[Dispute]:
    """The disputes on one image."""
    if not result.regions or len(result.record.annotations) < 2:
        return
    everyone = [work.annotator for work in drawing_annotators(result.record)]
    for members in objects_of(result):
        best = max(members.values(), key=lambda region: region.best)
        absent = [name for name in everyone if name not in members]
        drawn = f"drawn by {len(members)} of {len(members) + len(absent)}"
        if len(members) >= len(absent):
            for name in absent:
                yield Dispute("missed", name, best, drawn, len(absent), len(members))
        else:
            for name, region in members.items():
                yield Dispute("extra", name, region, drawn, len(members), len(absent))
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
