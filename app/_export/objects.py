"""One region for each object of an image."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, zip_longest
from statistics import multimode
from typing import Literal, NamedTuple

from annograde.agreement import Assignments, DrawnObject, compare_regions, consensus_region
from annograde.core import (
    DROP,
    POOR_FROM,
    Annotation,
    Area,
    ImageResult,
    Invalid,
    Polygon,
    RegionResult,
    read_shape,
)

from .edits import Correction, edited, edits_of, removal
from .filters import Candidate, Filters

CONSENSUS = "consensus"
"""The annotator of a region that was fused from several."""

Vote = Literal["object", "class", "tie"]
"""What a vote did: it left an object out, overruled a class, or left the class undecided."""

_Group = tuple[str, str]
"""An annotator, and their name for an object that they drew in parts."""

UNREADABLE = "image unreadable"
_OUTVOTED = "most annotators did not draw it"
_OTHER_CLASS = "most annotators gave another class"
_OTHER_REGION = "another region stands for the object"


def candidate(image: ImageResult, result: RegionResult) -> Candidate:
    """A region's result. Where scoring found the shape unusable, it becomes `Invalid`."""
    region = result.region
    if result.unusable:
        region = replace(region, shape=Invalid(result.unusable))
    annotator = result.annotation.annotator
    reason = UNREADABLE if image.failure and region.scorable else result.reason
    return Candidate(image.record.name, annotator, region, result.scores, result.grade, reason)


class Choice(NamedTuple):
    """The region that stands for each object of an image, and the others with the reason."""

    chosen: list[Candidate]
    passed_over: list[tuple[Candidate, str]]
    votes: Counter[Vote]
    corrections: list[Correction]


def in_the_running(
    image: ImageResult, filters: Filters
) -> tuple[ImageResult, list[tuple[Candidate, str]]]:
    """The chosen annotators' work less its duplicates, and the regions that this sets aside."""
    once = filters.by_quality or len(image.record.annotations) > 1
    copies = [r for r in image.regions if once and _is_duplicate(r)]
    set_aside = [(candidate(image, result), "duplicate") for result in copies]
    if copies:
        image = replace(image, regions=tuple(_without(copies, image)))
    if (people := filters.annotators) is not None:
        others = (r for r in image.regions if r.annotation.annotator not in people)
        set_aside += [(candidate(image, result), "annotator not chosen") for result in others]
        work = tuple(a for a in image.record.annotations if a.annotator in people)
        regions = tuple(r for r in image.regions if r.annotation.annotator in people)
        image = replace(image, record=replace(image.record, annotations=work), regions=regions)
    return image, set_aside


def choose(image: ImageResult, assignments: Assignments, filters: Filters) -> Choice:
    """Let an image's annotators vote on each object and its class; pick and edit its region."""
    choice = Choice([], [], Counter(), [])
    parts = Counter(group for result in image.regions if (group := _group_of(result)))
    picked, names = [], []
    for found in assignments.objects(image):
        if member := _pick(image, found, filters, choice):
            # The parts' best regions may be different people's, so the fullest grouping counts.
            groups = filter(None, map(_group_of, found.regions))
            picked.append(member)
            names.append(max(groups, key=lambda g: (parts[g], g), default=None))
    objects, made = edited(image.record, picked)
    choice.corrections.extend(made)
    choice.chosen.extend(_with_parts_joined(list(zip_longest(objects, names)), choice.passed_over))
    return choice


def _pick(
    image: ImageResult, found: DrawnObject, filters: Filters, choice: Choice
) -> Candidate | None:
    """The region for one object, if it stands. The others and the vote are entered in `choice`."""
    voting = filters.vote and not any(result.region.accepted for result in found.regions)
    if voting and found.outvoted:
        choice.passed_over.extend((candidate(image, r), _OUTVOTED) for r in found.regions)
        choice.votes["object"] += 1
        return None
    found = _less_the_dropped(image, found, choice)
    pairs = [(candidate(image, result), result.best) for result in found.regions]
    if len(pairs) <= 1:
        return pairs[0][0] if pairs else None
    winners = _commonest_labels(found) if voting else []
    losers = {member.label for member, _ in pairs} - {*winners} if winners else set()
    if len(winners) > 1 or losers:
        choice.votes["tie" if len(winners) > 1 else "class"] += 1
    first, *others = [m for m, _ in sorted(pairs, key=partial(_merit, winners), reverse=True)]
    choice.passed_over.extend(
        (other, _OTHER_CLASS if other.label in losers else _OTHER_REGION) for other in others
    )
    if first.label in losers:
        first = replace(first, region=replace(first.region, label=winners[0]))
    return _fused(first, others) if filters.choose == "consensus" else first


def _less_the_dropped(image: ImageResult, found: DrawnObject, choice: Choice) -> DrawnObject:
    """A dropped region takes with it what its annotator drew of that object in other layers."""
    drops = {r.annotation.annotator: e for r in found.regions for e in edits_of(r.region, DROP)}
    for result in found.regions:
        if edit := drops.get(result.annotation.annotator):
            member = candidate(image, result)
            choice.passed_over.append((member, edit.why))
            choice.corrections.append(removal(member, edit))
    rest = [result for result in found.regions if result.annotation.annotator not in drops]
    return replace(found, regions=rest) if drops else found


def _group_of(result: RegionResult) -> _Group | None:
    return (result.annotation.annotator, result.region.group) if result.region.group else None


def _is_duplicate(result: RegionResult) -> bool:
    """Two labels on one shape are less sure to be a mistake, and both stay."""
    flagged = (f for f in result.findings if f.flagged and not result.region.accepted)
    return any(f.kind == "duplicate" and f.confidence >= POOR_FROM for f in flagged)


def _commonest_labels(found: DrawnObject) -> list[str]:
    return multimode(label for member in found.members.values() if (label := member.region.label))


def _without(copies: Sequence[RegionResult], image: ImageResult) -> list[RegionResult]:
    """The other results, matched afresh: a copy may have taken its original's place among peers."""
    gone = set(map(id, copies))
    results = [result for result in image.regions if id(result) not in gone]
    work = groupby(results, key=lambda result: result.annotation.annotator)
    annotations = tuple(Annotation(name, tuple(r.region for r in own)) for name, own in work)
    matched = compare_regions(replace(image.record, annotations=annotations), [None] * len(results))
    return [replace(r, object_index=i) for r, i in zip(results, matched.object_index, strict=True)]


def _merit(labels: Sequence[str], pair: tuple[Candidate, bool]) -> tuple[float, ...]:
    member, best = pair
    region = member.region
    usable, rightly_labelled = not isinstance(region.shape, Invalid), region.label in labels
    return not region.hidden, usable, rightly_labelled, region.accepted, best, member.quality or 0.0


def _fused(best: Candidate, others: Sequence[Candidate]) -> Candidate:
    """The consensus, under the best region's label and scores. An accepted region stays."""
    voters = [
        (member, member.region.shape)
        for member in (best, *others)
        if isinstance(member.region.shape, Area) and not member.region.hidden
    ]
    if len(voters) < 2 or best.region.accepted or best.region.crowd:
        return best
    shape = consensus_region([s for _, s in voters], [member.quality for member, _ in voters])
    if not shape.bounds.width:
        return best
    return replace(best, annotator=CONSENSUS, region=replace(best.region, shape=shape))


def _with_parts_joined(
    chosen: Sequence[tuple[Candidate, _Group | None]], passed_over: list[tuple[Candidate, str]]
) -> Iterator[Candidate]:
    """Grouped polygons as one region, under the scores of its worst part."""
    groups: dict[object, list[tuple[Candidate, Polygon]]] = defaultdict(list)
    for member, name in chosen:
        shape = member.region.shape
        if name and isinstance(shape, Polygon):
            groups[name, member.label].append((member, shape))
        else:
            yield member
    for group in groups.values():
        worst, *others = sorted((member for member, _ in group), key=lambda m: m.quality or 0.0)
        parts = tuple(part for _, polygon in group for part in polygon.parts)
        joined = read_shape(Polygon, parts)
        passed_over += [(other, "joined with the other parts of its object") for other in others]
        yield replace(worst, region=replace(worst.region, shape=joined))
