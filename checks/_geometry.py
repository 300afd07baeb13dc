"""Faults that show in the geometry alone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from annograde.core import (
    Area,
    Bounds,
    Box,
    Ellipse,
    Finding,
    Kind,
    Polygon,
    Region,
    Size,
    Vertices,
    Window,
    rasterise,
)
from annograde.scorers import must_overhang, share_inside, side_of

from ._evidence import Evidence
from ._repeats import repeated_shapes

# Limits in pixels lie between round numbers, where a trip through percentages cannot tip them.
_SPECK_PIXELS = 3.3
_TINY_PIXELS = 8.1
_TINY_SHARE = 0.05
_FEWEST_TINY = 5
_SLIVER_PIXELS = 2.1
_SLIVER_ELONGATION = 9.9
_MOST_OUTSIDE = 0.105
_MOSTLY_OUTSIDE = 0.505
_MOST_MISCOUNTED = 0.1
_LOOP_GRID = 128
_SURE = 0.95
_LIKELY = 0.6
_UNLIKELY = 0.3


@dataclass(frozen=True, slots=True)
class Fault:
    """What is wrong with a region, and the chance that it matters."""

    reason: str
    confidence: float
    kind: Kind = "malformed"


_SPECK = Fault("speck", _SURE)


def geometry(evidence: Evidence) -> Iterator[Finding]:
    """Unusable shapes, and faults among the scored regions of each annotator and layer."""
    tiny = evidence.learned(_tiny_classes)
    for position, image in enumerate(evidence.images):
        groups: defaultdict[tuple[str, str | None], dict[int, Region]] = defaultdict(dict)
        for at, result in enumerate(image.regions):
            if result.unusable:
                yield Finding("malformed", 1.0, result.unusable, position, at)
            elif evidence.measured[position].regions[at].scores:
                groups[result.annotation.annotator, result.region.layer][at] = result.region
        for group in groups.values():
            faults = find_faults(list(group.values()), image.record.size)
            for at, fault in zip(group, faults, strict=True):
                if fault:
                    usual = fault is _SPECK and group[at].label in tiny
                    confidence = _UNLIKELY if usual else fault.confidence
                    yield Finding(fault.kind, confidence, fault.reason, position, at)


def _tiny_classes(evidence: Evidence) -> set[str | None]:
    """Those whose objects are often little larger than a speck, as distant birds are."""
    regions = [result.region for _, result in evidence.regions() if result.scored]
    sizes = Counter(region.label for region in regions)
    tiny = Counter(
        region.label
        for region in regions
        if region.scorable and _SPECK_PIXELS < side_of(region.scorable) < _TINY_PIXELS
    )
    return {
        label for label, n in tiny.items() if n >= max(_FEWEST_TINY, _TINY_SHARE * sizes[label])
    }


def find_faults(regions: Sequence[Region], size: Size | None) -> list[Fault | None]:
    """The worst fault of each region that one annotator drew on an image of this size.

    Of two duplicates, the later has the fault. Points and lines have none.

    >>> drawn = [Box(10, 10, 50, 40), Box(11, 10, 50, 40), Box(70, 70, 2, 2)]
    >>> faults = find_faults([Region(str(i), box) for i, box in enumerate(drawn)], (100, 100))
    >>> [fault and fault.reason for fault in faults]
    [None, 'duplicate', 'speck']
    """
    areas = [(at, r.label, r.shape) for at, r in enumerate(regions) if isinstance(r.shape, Area)]
    faults: list[Fault | None] = [None] * len(regions)
    firsts = repeated_shapes([shape for _, _, shape in areas])
    seen = set()
    for place, (at, label, shape) in enumerate(areas):
        if (firsts[place], label) in seen:
            faults[at] = Fault("duplicate", _SURE, "duplicate")
        elif own := _own_fault(shape, size):
            faults[at] = own
        elif firsts[place] != place:
            faults[at] = Fault("duplicate under another label", _LIKELY, "duplicate")
        seen.add((firsts[place], label))
    return faults


def _own_fault(shape: Area, size: Size | None) -> Fault | None:
    bounds = shape.bounds
    if max(bounds.width, bounds.height) < _SPECK_PIXELS:
        return _SPECK
    outside = 1 - share_inside(shape, size) if size else 0.0
    if outside > _MOSTLY_OUTSIDE:
        return Fault("mostly outside the frame", _LIKELY if must_overhang(shape) else _SURE)
    if outside > _MOST_OUTSIDE and not must_overhang(shape):
        return Fault("partly outside the frame", _LIKELY)
    if isinstance(shape, Polygon) and _crosses_itself(shape):
        return Fault("outline crosses itself", _LIKELY)
    length, thickness = _length_and_thickness(shape)
    if thickness < min(_SLIVER_PIXELS, length / _SLIVER_ELONGATION):
        return Fault("sliver", _LIKELY)
    return None


def _length_and_thickness(shape: Area) -> tuple[float, float]:
    """The sides of the narrowest rectangle around it, so a winding crack is not thin."""
    sides: Sequence[float]
    if isinstance(shape, Box):
        sides = shape.width, shape.height
    elif isinstance(shape, Ellipse):
        sides = 2 * shape.radius_x, 2 * shape.radius_y
    elif isinstance(shape, Polygon):
        vertices = np.concatenate([part[0] for part in shape.parts]) - shape.bounds[:2]
        sides = cv2.minAreaRect(vertices.astype(np.float32))[1]
    else:
        sides = shape.bounds.width, shape.bounds.height
    return max(sides), min(sides)


def _crosses_itself(polygon: Polygon) -> bool:
    """Whether loops matter: the net area takes them away or counts them twice."""
    rings = [part[0] for part in polygon.parts if len(part[0]) > 3]
    tangled = [ring for ring in rings if not shapely.is_simple(shapely.linearrings(ring))]
    if not tangled:
        return False
    area = sum(_net_area(ring) for ring in rings)
    miscounted = sum(_miscounted_area(ring) for ring in tangled)
    return miscounted > _MOST_MISCOUNTED * area


def _miscounted_area(ring: Vertices) -> float:
    """How far the painted area is from the net one, beyond what sampling can explain."""
    bounds = Bounds.of(ring)
    step_x, step_y = max(bounds.width, 1) / _LOOP_GRID, max(bounds.height, 1) / _LOOP_GRID
    window = Window(bounds.left, bounds.top, _LOOP_GRID, _LOOP_GRID, step_x, step_y)
    painted = int(np.count_nonzero(rasterise(Polygon(((ring,),)), window)))
    cell = step_x * step_y
    return max(abs(painted * cell - _net_area(ring)) - _LOOP_GRID * cell, 0)


def _net_area(ring: Vertices) -> float:
    return float(shapely.area(shapely.polygons(ring)))
