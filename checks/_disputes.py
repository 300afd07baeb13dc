"""What annotators' differences say is wrong: a class, a stray region, a missed object."""

from collections import defaultdict
from collections.abc import Iterator

from annograde.agreement import Assignments, Dispute, find_disputes
from annograde.core import Finding, ImageResult

from ._evidence import Evidence

# People overlook objects more often than they invent them, and rarely invent the same one.
_ODDS_OF_INVENTING = 0.6
_ODDS_OF_INVENTING_ALIKE = 0.25
_SUREST = 0.98
_MOST_NAMES = 3


def disputes(evidence: Evidence) -> Iterator[Finding]:
    """Each side of a dispute weighs as the square of its votes, so a tie is an even chance."""
    assignments = evidence.learned(_assignments)
    for position, image in enumerate(evidence.images):
        if len(image.record.annotations) > 1:
            yield from _of_image(position, image, assignments)


def _assignments(evidence: Evidence) -> Assignments:
    return Assignments(evidence.images)


def _of_image(position: int, image: ImageResult, assignments: Assignments) -> Iterator[Finding]:
    places = {id(result): at for at, result in enumerate(image.regions)}
    missed: defaultdict[int, list[Dispute]] = defaultdict(list)
    for dispute in find_disputes(image, assignments):
        at, odds = places[id(dispute.region)], (dispute.opponents / dispute.allies) ** 2
        if dispute.kind == "missed":
            missed[at].append(dispute)
        elif dispute.kind == "extra":
            odds *= _ODDS_OF_INVENTING * _ODDS_OF_INVENTING_ALIKE ** (dispute.allies - 1)
            yield Finding("no_object", _chance(odds), dispute.detail, position, at)
        else:
            label = dispute.other_label
            detail = f"others say {label}" if label else "others give no label"
            yield Finding("wrong_class", _chance(odds), detail, position, at, suggested_label=label)
    yield from (_missing(position, by_all) for by_all in missed.values())


def _missing(position: int, by_all: list[Dispute]) -> Finding:
    """One finding for the object, however many left it out."""
    first, names = by_all[0], [dispute.annotator for dispute in by_all]
    region = first.region.region
    who = ", ".join(names) if len(names) <= _MOST_NAMES else f"{len(names)} others"
    return Finding(
        "missing",
        _chance((first.opponents / first.allies) ** 2 / _ODDS_OF_INVENTING),
        f"{first.detail}, but not by {who}",
        position,
        annotator=names[0] if len(names) == 1 else None,
        suggested_label=region.label,
        suggestion=region.scorable if not first.region.unusable else None,
        settled=region.accepted,
    )


def _chance(odds: float) -> float:
    return min(odds / (1 + odds), _SUREST)
