"""From all that the checks found to one finding of a kind for each object."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from annograde.core import (
    FINE,
    KINDS,
    LISTED_FROM,
    SAME_OBJECT_IOU,
    Box,
    Decision,
    Finding,
    ImageResult,
    Kind,
    overlaps,
)

_Where = tuple[int | None, int | None]


def merged(
    findings: Iterable[Finding], images: Sequence[ImageResult], decisions: Sequence[Decision] = ()
) -> list[Finding]:
    """The findings worth listing, likeliest first. Of several on one thing, the surest stands.

    Those that a reviewer has passed, or that a finding on the dataset explains, are settled.
    `decisions` are those on the dataset.
    """
    listed = sorted((f for f in findings if f.confidence >= LISTED_FROM), key=_likeliest_first)
    distinct = [
        replace(finding, settled=True) if _is_fine(finding, images, decisions) else finding
        for finding in _one_for_each_object(listed)
    ]
    explained: defaultdict[Kind, set[_Where]] = defaultdict(set)
    for finding in distinct:
        for kind in KINDS[finding.kind].explains if finding.flagged else ():
            explained[kind].update(finding.covers, ((image, None) for image, _ in finding.covers))
    return [
        replace(finding, settled=True)
        if _is_accepted(finding, images) or _lies_among(finding, explained[finding.kind])
        else finding
        for finding in distinct
    ]


def _likeliest_first(finding: Finding) -> float:
    return -finding.confidence


def _one_for_each_object(findings: Sequence[Finding]) -> list[Finding]:
    """An object is known by its region or, if nobody drew it, by where it lies."""
    repeats = set()
    first: dict[tuple[Kind, int | None, int], int] = {}
    undrawn: defaultdict[tuple[Kind, int | None], dict[int, Box]] = defaultdict(dict)
    for at, finding in enumerate(findings):
        if finding.region is not None:
            if first.setdefault((finding.kind, finding.image, finding.region), at) != at:
                repeats.add(at)
        elif finding.suggestion is not None:
            undrawn[finding.kind, finding.image][at] = Box.from_bounds(finding.suggestion.bounds)
    for boxes in undrawn.values():
        places = list(boxes)
        for surer, other in sorted(overlaps(list(boxes.values()), above=SAME_OBJECT_IOU)):
            if places[surer] not in repeats:
                repeats.add(places[other])
    return [finding for at, finding in enumerate(findings) if at not in repeats]


def _is_accepted(finding: Finding, images: Sequence[ImageResult]) -> bool:
    """To pass a region says nothing of what else its image lacks."""
    if finding.image is None:
        return False
    image = images[finding.image]
    if finding.region is None:
        return image.record.accepted
    return image.regions[finding.region].region.accepted


def _is_fine(
    finding: Finding, images: Sequence[ImageResult], decisions: Sequence[Decision]
) -> bool:
    if finding.image is not None:
        image, at = images[finding.image], finding.region
        decisions = (image.record if at is None else image.regions[at].region).decisions
    return any(decision.ruling == FINE and decision.concerns(finding) for decision in decisions)


def _lies_among(finding: Finding, places: set[_Where]) -> bool:
    if finding.covers:
        return 2 * len(places.intersection(finding.covers)) > len(finding.covers)
    return (finding.image, finding.region) in places
