"""Which regions, drawn by different annotators, are of the same object."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import shapely

from annograde.core import (
    RELATIVE_FRAME,
    Annotation,
    Area,
    Box,
    ImageRecord,
    Invalid,
    ItemError,
    Line,
    Point,
    Polygon,
    Region,
    overlaps,
)

# The least mean IoU at which regions are one object. Under different labels it takes more, since
# a rider and the horse overlap too.
_SAME_LABEL_IOU = 0.15
_OTHER_LABEL_IOU = 0.4
# Points and lines are compared as if drawn with a pen this wide, as a share of the image's diagonal.
_PEN = 0.04


@dataclass(frozen=True, slots=True)
class Matching:
    """Objects as lists of positions in `record.regions()`, with at most one from each annotator.

    `owners` gives each region's position in `record.annotations`, and `ious` its overlap with
    the regions of other annotators.
    """

    objects: list[list[int]]
    owners: list[int]
    ious: list[dict[int, float]]


def drawing_annotators(record: ImageRecord) -> list[Annotation]:
    """Those whose job on this image included drawing, whether or not they drew.

    One who only gave keywords counts if somebody who drew answered the same question.
    """
    asked = {s.question for work in record.annotations if work.regions for s in work.keyword_sets}
    return [
        work
        for work in record.annotations
        if work.regions
        or not work.keyword_sets
        or any(answer.question in asked for answer in work.keyword_sets)
    ]


def match_regions(record: ImageRecord) -> Matching:
    """Join regions from the largest overlap down, while the groups still overlap on average.

    A shape that could not be read has no place. It joins an object of its label that its
    annotator has not drawn, if there is one.
    """
    regions = [region for _, region in record.regions()]
    owners = [at for at, work in enumerate(record.annotations) for _ in work.regions]
    pen = _PEN * math.hypot(*(RELATIVE_FRAME if record.relative else record.size or RELATIVE_FRAME))
    footprints = [_footprint(region, pen) for region in regions]
    ious: list[dict[int, float]] = [{} for _ in regions]
    links = []
    for first, second, value in _overlaps(regions, footprints):
        if owners[first] != owners[second]:
            ious[first][second] = ious[second][first] = value
            same_label = regions[first].label == regions[second].label
            if value >= (_SAME_LABEL_IOU if same_label else _OTHER_LABEL_IOU):
                # Between equal overlaps, equal labels go first.
                links.append((-round(value + 0.1 * same_label, 9), first, second))
    groups = _joined(sorted(links), owners, ious)
    _adopt([at for at, shape in enumerate(footprints) if shape is None], groups, regions, owners)
    objects = {id(group): group for group in groups}
    return Matching([sorted(group.values()) for group in objects.values()], owners, ious)


def _footprint(region: Region, pen: float) -> Area | None:
    """The area by which a region is matched, or None if it has none."""
    shape = region.shape
    if isinstance(shape, Invalid):
        return None
    try:
        if isinstance(shape, Point):
            return Box(shape.x - pen / 2, shape.y - pen / 2, pen, pen)
        if isinstance(shape, Line):
            path = shapely.LineString([*shape.vertices, shape.vertices[-1]])
            stroke = path.simplify(pen / 20).buffer(pen / 2, quad_segs=2)
            return Polygon.from_rings(shapely.get_coordinates(stroke.exterior))
        return shape if shape.bounds.width > 0 and shape.bounds.height > 0 else None
    except ItemError:
        return None


def _overlaps(
    regions: Sequence[Region], footprints: Sequence[Area | None]
) -> Iterator[tuple[int, int, float]]:
    """Overlaps among regions of a kind. A box meets an outline by that outline's bounds."""
    kinds: defaultdict[str, dict[int, Area]] = defaultdict(dict)
    for at, (region, footprint) in enumerate(zip(regions, footprints, strict=True)):
        if footprint is not None:
            kind = region.shape.kind
            kind = kind if kind in ("box", "point", "line") else "outline"
            kinds["crowd" if region.crowd else kind][at] = footprint
    for shapes in kinds.values():
        positions = list(shapes)
        for (first, second), value in overlaps(list(shapes.values())).items():
            yield positions[first], positions[second], value
    if "box" in kinds and "outline" in kinds:
        boxes, outlines = list(kinds["box"]), list(kinds["outline"])
        around = [Box.from_bounds(shape.bounds) for shape in kinds["outline"].values()]
        for (first, second), value in overlaps(list(kinds["box"].values()), around).items():
            yield boxes[first], outlines[second], value


def _joined(
    links: list[tuple[float, int, int]], owners: list[int], ious: list[dict[int, float]]
) -> list[dict[int, int]]:
    """Each region's group, which maps annotators to their regions and is shared by its members."""
    groups = [{owner: at} for at, owner in enumerate(owners)]
    refused = set()
    for _, first, second in links:
        if groups[first] is groups[second]:
            continue
        small, large = sorted((groups[first], groups[second]), key=len)
        state = (next(iter(small.values())), len(small), next(iter(large.values())), len(large))
        if state in refused or not large.keys().isdisjoint(small):
            continue
        total = sum(ious[a].get(b, 0.0) for a in small.values() for b in large.values())
        if total < _SAME_LABEL_IOU * len(small) * len(large):
            refused.add(state)
            continue
        large.update(small)
        for at in small.values():
            groups[at] = large
    return groups


def _adopt(
    placeless: list[int], groups: list[dict[int, int]], regions: Sequence[Region], owners: list[int]
) -> None:
    wanted = {(owners[at], regions[at].label) for at in placeless}
    unplaced = set(placeless)
    hosts = {id(group): (at, group) for at, group in enumerate(groups) if at not in unplaced}
    largest_last = sorted(hosts.values(), key=lambda host: len(host[1]))
    vacancies = {
        (owner, label): [
            g for at, g in largest_last if regions[at].label == label and owner not in g
        ]
        for owner, label in wanted
    }
    for at in placeless:
        if vacant := vacancies[owners[at], regions[at].label]:
            groups[at] = vacant.pop()
            groups[at][owners[at]] = at
