"""The lines of a YOLO label file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import shapely

from annograde.connectors.files._values import as_whole, box_on_corners
from annograde.core import (
    RELATIVE_FRAME,
    Box,
    ImageRecord,
    ItemError,
    Polygon,
    Region,
    Shape,
    Size,
    as_vertices,
    read_shape,
)

_LABEL_LINE = re.compile(r"\s*\d+(?:\.0*)?(?:[\s,;]+-?[\d.]+(?:[eE][-+]?\d+)?){4}", re.ASCII)
_FARTHEST = 3.0
# A quadrilateral is a rotated box if its diagonals nearly halve each other, and it fills the box.
_MOST_SKEW = 0.08
_LEAST_FILL = 0.8


@dataclass(frozen=True, slots=True)
class LineFormat:
    """The classes' names by number, and how many numbers of keypoints follow a box."""

    names: dict[int, str]
    keypoint_numbers: int = 0


def looks_like_labels(text: str) -> bool:
    """Whether any of the first lines is a class and at least four numbers."""
    return any(map(_LABEL_LINE.match, text[:4096].splitlines()))


def read_lines(text: str, form: LineFormat) -> Iterator[Region]:
    """A region for each line, in `RELATIVE_FRAME`, with the line's number as its id.

    A class that has no name is added to `form.names`, named by its number.
    """
    for number, line in enumerate(text.splitlines(), 1):
        if words := _words(line):
            position = as_whole(words[0])
            valid = position is not None and position >= 0
            label = (
                form.names.setdefault(position, str(position))
                if position is not None and valid
                else None
            )
            yield Region(str(number), read_shape(partial(_shape, words, form, valid)), label)


def _words(line: str) -> list[str]:
    """Commas separate numbers, unless something else does: then they are decimal commas."""
    line = line.partition("#")[0].replace(";", " ").strip(" \t,\ufeff")
    if "," not in line:
        return line.split()
    separated = "." in line or ", " in line or len(line.split()) == 1
    return line.replace(",", " " if separated else ".").split()


def _shape(words: list[str], form: LineFormat, has_class: bool) -> Shape:
    if not has_class:
        raise ItemError(f"the line starts with '{words[0][:20]}', not with a class number")
    numbers = [float(word) for word in words[1:]]
    # A fifth number is a detector's confidence.
    if len(numbers) in (4, 5, 4 + form.keypoint_numbers):
        x, y, width, height = numbers = numbers[:4]
        _check_relative(numbers)
        across, down = RELATIVE_FRAME
        return Box((x - width / 2) * across, (y - height / 2) * down, width * across, height * down)
    if len(numbers) < 6 or len(numbers) % 2:
        raise ItemError(f"the line's {len(numbers)} numbers are neither a box nor an outline")
    _check_relative(numbers)
    return Polygon(((as_vertices(numbers) * RELATIVE_FRAME,),))


def _check_relative(numbers: list[float]) -> None:
    if max(numbers) > _FARTHEST:
        raise ItemError("the coordinates should be fractions of the image, but look like pixels")


def are_rotated_boxes(records: list[ImageRecord]) -> bool:
    """Whether every line has four corners, and nearly all make parallelograms."""
    shapes = [
        r.shape for record in records for _, r in record.regions() if r.shape.kind != "invalid"
    ]
    if not shapes or not all(isinstance(s, Polygon) and s.vertex_count == 4 for s in shapes):
        return False
    a, b, c, d = np.stack([s.parts[0][0] for s in shapes if isinstance(s, Polygon)], axis=1)
    diagonals = np.linalg.norm(a - c, axis=1) + np.linalg.norm(b - d, axis=1)
    return bool(np.mean(np.linalg.norm(a + c - b - d, axis=1) <= _MOST_SKEW * diagonals) >= 0.8)


def with_rotated_boxes(record: ImageRecord, size: Size) -> ImageRecord:
    """The record in pixels, since a right angle is one only there, with its corners as boxes."""
    fitted = record.fitted(size)
    annotations = tuple(
        replace(work, regions=tuple(replace(r, shape=_boxed(r.shape)) for r in work.regions))
        for work in fitted.annotations
    )
    return replace(fitted, annotations=annotations)


def _boxed(shape: Shape) -> Shape:
    if not isinstance(shape, Polygon) or shape.vertex_count != 4:
        return shape
    drawn = shapely.Polygon(shape.parts[0][0])
    around = shapely.oriented_envelope(drawn)
    if not drawn.area or drawn.area < _LEAST_FILL * around.area:
        return shape
    return box_on_corners(shapely.get_coordinates(around)[:4])
