"""Which regions, drawn by different annotators, are of the same object."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import shapely

from annograde.core import (
    RELATIVE_FRAME,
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
_COPY_IOU = 0.7
# Points and lines are compared as if drawn with a pen this wide, a share of the diagonal.
_PEN = 0.04


@dataclass(frozen=True, slots=True)
class Matching:
    """Objects as lists of positions in `record.regions()`, with at most one from each annotator.

    `owners` gives each region's position in `record.annotations`, and `ious` its overlap with
    the regions of other annotators. `placeless` regions could not be read or enclose nothing.
    `copies` repeat another region of their annotator in another layer, and are in no object.
    """

    objects: list[list[int]]
    owners: list[int]
    ious: list[dict[int, float]]
    placeless: set[int]
    copies: dict[int, int]


def match_regions(record: ImageRecord) -> Matching:
    """Join regions from the largest overlap down, while the groups still overlap on average.

    A shape that could not be read has no place. It joins an object of its label that its
    annotator has not drawn, if there is one.
    """
    regions = [region for _, region in record.regions()]
    owners = [at for at, work in enumerate(record.annotations) for _ in work.regions]
    pen = _PEN * math.hypot(*(record.frame or RELATIVE_FRAME))
    footprints = {at: f for at, r in enumerate(regions) if (f := _footprint(r, pen)) is not None}
    placeless = set(range(len(regions))) - footprints.keys()
    copies = _copies(regions, footprints, owners)
    footprints = {at: shape for at, shape in footprints.items() if at not in copies}
    ious: list[dict[int, float]] = [{} for _ in regions]
    links = []
    for first, second, value in _overlaps(regions, footprints, owners):
        ious[first][second] = ious[second][first] = value
        same_label = regions[first].label == regions[second].label
        if value >= (_SAME_LABEL_IOU if same_label else _OTHER_LABEL_IOU):
            # Between like overlaps, equal labels go first.
            links.append((-round(value + 0.1 * same_label, 9), first, second))
    groups = _joined(sorted(links), owners, ious)
    _join_placeless(sorted(placeless), footprints, groups, regions, owners)
    objects = {id(group): group for at, group in enumerate(groups) if at not in copies}
    members = [sorted(group.values()) for group in objects.values()]
    return Matching(members, owners, ious, placeless, copies)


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
            return Polygon.from_rings(shapely.get_coordinates(shapely.get_exterior_ring(stroke)))
        return shape if shape.bounds.width > 0 and shape.bounds.height > 0 else None
    except ItemError:
        return None


def _copies(
    regions: Sequence[Region], footprints: dict[int, Area], owners: list[int]
) -> dict[int, int]:
    """FiftyOne holds an imported object twice, as a box and as an outline. The outline stands."""
    if len({(owners[at], regions[at].layer) for at in footprints}) == len(set(owners)):
        return {}
    order = sorted(footprints, key=lambda at: isinstance(footprints[at], Box))
    boxes = [Box.from_bounds(footprints[at].bounds) for at in order]
    alike = overlaps(boxes, above=_COPY_IOU)
    copies: dict[int, int] = {}
    layers = {at: {regions[at].layer} for at in order}
    for first, second in sorted(alike, key=lambda pair: -alike[pair]):
        original, copy = order[first], order[second]
        same = owners[original] == owners[copy] and regions[original].label == regions[copy].label
        unpaired = original not in copies and copy not in copies and len(layers[copy]) == 1
        if same and unpaired and regions[copy].layer not in layers[original]:
            copies[copy] = original
            layers[original].add(regions[copy].layer)
    return copies


def _overlaps(
    regions: Sequence[Region], footprints: dict[int, Area], owners: list[int]
) -> Iterator[tuple[int, int, float]]:
    """Overlaps between annotators' regions of a kind. A box meets an outline by its bounds."""
    kinds: defaultdict[str, dict[int, Area]] = defaultdict(dict)
    for at, footprint in footprints.items():
        kind = regions[at].shape.kind
        kind = kind if kind in ("box", "point", "line") else "outline"
        kinds["crowd" if regions[at].crowd else kind][at] = footprint
    for shapes in kinds.values():
        positions = list(shapes)
        found = overlaps(list(shapes.values()), owners=[owners[at] for at in positions])
        yield from ((positions[a], positions[b], value) for (a, b), value in found.items())
    if "box" in kinds and "outline" in kinds:
        boxes, outlines = list(kinds["box"]), list(kinds["outline"])
        around = [Box.from_bounds(shape.bounds) for shape in kinds["outline"].values()]
        for (a, b), value in overlaps(list(kinds["box"].values()), around).items():
            if owners[boxes[a]] != owners[outlines[b]]:
                yield boxes[a], outlines[b], value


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


def _join_placeless(
    placeless: list[int],
    placed: Iterable[int],
    groups: list[dict[int, int]],
    regions: Sequence[Region],
    owners: list[int],
) -> None:
    """Put each placeless region in the largest group of its label that lacks its annotator."""
    hosts = {id(groups[at]): (regions[at].label, groups[at]) for at in placed}
    largest_last = sorted(hosts.values(), key=lambda host: len(host[1]))
    vacancies = {
        (owner, wanted): [g for label, g in largest_last if label == wanted and owner not in g]
        for owner, wanted in {(owners[at], regions[at].label) for at in placeless}
    }
    for at in placeless:
        if vacant := vacancies[owners[at], regions[at].label]:
            groups[at] = vacant.pop()
            groups[at][owners[at]] = at
