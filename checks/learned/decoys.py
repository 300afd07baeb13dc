"""Spoiled copies of drawn regions, from which the checks learn what an error looks like here."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from annograde.core import Area, Bounds, Mask, Polygon, Size, shape_digest

from .arrays import Array, ious, most, sides
from .scene import MISPLACED, STRAY

_TRIES = 60
_MISPLACED_IOU = (0.3, 0.62)
_CLEAR_IOU = 0.1
_LEAST_PIXELS = 2


class Decoy(NamedTuple):
    shape: Area
    kind: int
    source: int


def decoys(shapes: Sequence[Area], size: Size, per_shape: float) -> Iterator[Decoy]:
    """On average `per_shape` misplaced copies of each shape, and half as many stray ones.

    A shape's decoys depend on that shape, so those of an unchanged one are found in the cache.
    """
    frame = np.array(size)
    boxes = np.array([shape.bounds.clipped(size) for shape in shapes])
    for source, (shape, box) in enumerate(zip(shapes, boxes, strict=True)):
        for copy in range(int(np.ceil(per_shape))):
            random = np.random.default_rng([copy, *shape_digest(shape)])
            turn = copy + random.random()
            if turn >= per_shape:
                continue
            made = [(MISPLACED, _misplaced(box, frame, random))]
            if turn < per_shape / 2:
                made.append((STRAY, _stray(box, boxes, frame, random)))
            for kind, tries in made:
                for place in tries[sides(tries).min(axis=1) >= _LEAST_PIXELS][:1]:
                    yield Decoy(moved(shape, Bounds(*place.tolist())), kind, source)


def _misplaced(box: Array, frame: Array, random: np.random.Generator) -> Array:
    """Each side is off by itself, and all are shifted together."""
    errors = random.normal(0, 0.2, (_TRIES, 4)) + np.tile(random.normal(0, 0.12, (_TRIES, 2)), 2)
    tries = (box + errors * np.tile(sides(box), 2)).clip(0, np.tile(frame, 2))
    overlaps = ious(tries, box)
    return np.asarray(tries[(overlaps > _MISPLACED_IOU[0]) & (overlaps < _MISPLACED_IOU[1])])


def _stray(box: Array, boxes: Array, frame: Array, random: np.random.Generator) -> Array:
    """Of about the box's size, or smaller where there is no room for that."""
    shrinking = np.linspace(2, 0.2, _TRIES).clip(max=1)[:, None]
    size = np.minimum(sides(box) * np.exp(random.normal(0, 0.2, (_TRIES, 2))), frame) * shrinking
    corner = random.random((_TRIES, 2)) * (frame - size)
    tries = np.hstack([corner, corner + size])
    return np.asarray(tries[most(ious(tries[:, None], boxes)) < _CLEAR_IOU])


def moved(shape: Area, place: Bounds) -> Area:
    """The shape, stretched and shifted to these bounds. A turned one only comes near them."""
    shape = shape.scaled(place.width / shape.bounds.width, place.height / shape.bounds.height)
    x, y = np.subtract(place, shape.bounds).reshape(2, 2).mean(axis=0).tolist()
    if isinstance(shape, Polygon):
        return Polygon.from_parts([np.add(ring, (x, y)) for ring in part] for part in shape.parts)
    if isinstance(shape, Mask):
        return replace(shape, extent=Bounds(*np.add(shape.extent, (x, y, x, y)).tolist()))
    return replace(shape, x=shape.x + x, y=shape.y + y)
