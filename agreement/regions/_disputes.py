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
    """

    kind: Literal["missed", "extra", "label"]
    annotator: str
    region: RegionResult
    detail: str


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
        drawn = f"drawn by {len(members)} of {len(everyone)}"
        if 2 * len(members) >= len(everyone):
            yield from (Dispute("missed", n, best, drawn) for n in everyone if n not in members)
        else:
            yield from (Dispute("extra", name, region, drawn) for name, region in members.items())
        labels = Counter(region.region.label for region in members.values()).most_common()
        if len(labels) > 1:
            detail = ", ".join(f"{label or 'no label'} ({count})" for label, count in labels)
            for name, region in members.items():
                if region.region.label != labels[0][0] or labels[0][1] == labels[1][1]:
                    yield Dispute("label", name, region, detail)
