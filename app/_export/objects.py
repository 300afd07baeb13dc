"""One region for each object of an image."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from annograde.agreement import compare_regions, consensus_region
from annograde.connectors.files import ObjectPart
from annograde.core import (
    Annotation,
    Area,
    ImageResult,
    Invalid,
    Polygon,
    RegionResult,
    read_shape,
)

from .filters import Candidate, Filters

CONSENSUS = "consensus"
"""The annotator of a region that was fused from several."""

_DUPLICATE = "duplicate"


def candidate(image: ImageResult, result: RegionResult) -> Candidate:
    """A region's result. Where scoring found the shape unusable, it becomes `Invalid`."""
    region = result.region
    if result.errors and result.reason in result.errors:
        region = replace(region, shape=Invalid(result.errors[0]))
    annotator = result.annotation.annotator
    return Candidate(
        image.record.name, annotator, region, result.scores, result.grade, result.reason
    )


def choose(
    image: ImageResult, filters: Filters
) -> tuple[list[Candidate], list[tuple[Candidate, str]]]:
    """The region that stands for each object, and the others with the reason."""
    objects: dict[int, list[RegionResult]] = defaultdict(list)
    once = filters.by_quality or len(image.record.annotations) > 1
    copies = [r for r in image.regions if once and r.reason == _DUPLICATE and not r.region.accepted]
    passed_over = [(candidate(image, result), _DUPLICATE) for result in copies]
    for result in _without(copies, image) if copies else image.regions:
        if filters.annotators is None or result.annotation.annotator in filters.annotators:
            objects[result.object_index].append(result)
        else:
            passed_over.append((candidate(image, result), "annotator not chosen"))
    chosen = []
    for results in objects.values():
        ranked = sorted(((candidate(image, r), r.best) for r in results), key=_merit, reverse=True)
        first, *others = [member for member, _ in ranked]
        if filters.choose == "consensus" and others:
            chosen.append(_fused(first, others))
        else:
            chosen.append(first)
        passed_over += [(other, "another region stands for the object") for other in others]
    return list(_with_parts_joined(chosen, passed_over)), passed_over


def _without(copies: Sequence[RegionResult], image: ImageResult) -> list[RegionResult]:
    """The other results, matched afresh: a copy may have taken its original's place among peers."""
    gone = set(map(id, copies))
    results = [result for result in image.regions if id(result) not in gone]
    work = groupby(results, key=lambda result: result.annotation.annotator)
    annotations = tuple(Annotation(name, tuple(r.region for r in own)) for name, own in work)
    matched = compare_regions(replace(image.record, annotations=annotations), [None] * len(results))
    return [replace(r, object_index=i) for r, i in zip(results, matched.object_index, strict=True)]


def _merit(pair: tuple[Candidate, bool]) -> tuple[float, ...]:
    member, best = pair
    region = member.region
    usable = not isinstance(region.shape, Invalid)
    return not region.hidden, usable, best, region.accepted, member.quality or 0.0


def _fused(best: Candidate, others: Sequence[Candidate]) -> Candidate:
    """The consensus, under the best region's scores. What a reviewer accepted stays as it is."""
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
    votes = Counter(member.label for member, _ in voters if member.label)
    label = max(votes, key=votes.__getitem__, default=None)
    return replace(best, annotator=CONSENSUS, region=replace(best.region, shape=shape, label=label))


def _with_parts_joined(
    chosen: Sequence[Candidate], passed_over: list[tuple[Candidate, str]]
) -> Iterator[Candidate]:
    """LabelMe's grouped polygons as one region, under the scores of its worst part."""
    groups: dict[object, list[tuple[Candidate, Polygon]]] = defaultdict(list)
    for member in chosen:
        origin, shape = member.region.origin, member.region.shape
        if isinstance(origin, ObjectPart) and isinstance(shape, Polygon):
            groups[origin, member.label, member.annotator].append((member, shape))
        else:
            yield member
    for group in groups.values():
        worst, *others = sorted((member for member, _ in group), key=lambda m: m.quality or 0.0)
        parts = tuple(part for _, polygon in group for part in polygon.parts)
        joined = read_shape(partial(Polygon, parts))
        passed_over += [(other, "joined with the other parts of its object") for other in others]
        yield replace(worst, region=replace(worst.region, shape=joined))
