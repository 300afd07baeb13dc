"""The lines of a YOLO label file."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from annograde.connectors.common.poses import Pose
from annograde.connectors.files._geometry import as_rotated_box
from annograde.connectors.files._values import as_whole
from annograde.connectors.files.formats import dota
from annograde.core import (
    RELATIVE_FRAME,
    Box,
    ImageRecord,
    Invalid,
    ItemError,
    Polygon,
    Region,
    Size,
    as_vertices,
    read_shape,
)

from .columns import FARTHEST, Columns, are_parallelograms

_LABEL_LINE = re.compile(r"\s*\d+(?:\.0*)?(?:[\s,;]+-?[\d.]+(?:[eE][-+]?\d+)?){4}", re.ASCII)


class LabelLine(NamedTuple):
    """A line's number from 1, its class and its other numbers, or why it has none."""

    number: int
    position: int | None
    numbers: list[float]
    fault: str | None = None


def looks_like_labels(text: str) -> bool:
    """Whether any of the first lines is a class and at least four numbers."""
    return any(map(_LABEL_LINE.match, text[:4096].splitlines())) and not dota.is_dota(text)


def parse_lines(text: str) -> Iterator[LabelLine]:
    """Every line that is not blank or a comment."""
    for number, line in enumerate(text.splitlines(), 1):
        if not (words := _words(line)):
            continue
        position = as_whole(words[0])
        if position is None or position < 0:
            fault = f"the line starts with '{words[0][:20]}', not with a class number"
            yield LabelLine(number, None, [], fault)
            continue
        try:
            yield LabelLine(number, position, list(map(float, words[1:])))
        except ValueError:
            yield LabelLine(number, position, [], "the line's words are not the numbers expected")


def region_of(line: LabelLine, columns: Columns, names: Mapping[int, str]) -> Region:
    """The line in `RELATIVE_FRAME`, with its number as its id."""
    number, position, numbers, fault = line
    label = None if position is None else names[position]
    if fault:
        return Region(str(number), Invalid(fault), label)
    is_box = len(numbers) >= 4 if columns.box_first else len(numbers) in (4, 5)
    count, width = columns.pose
    end = 4 + count * width if is_box else len(numbers) - columns.after_outline
    return Region(
        str(number),
        read_shape(partial(_box, numbers[:4]) if is_box else partial(_outline, numbers[:end])),
        label,
        origin=_pose(numbers[4:end], width) if count and len(numbers) >= end else None,
        confidence=numbers[end] if columns.confidence and 0 < end < len(numbers) else None,
    )


def _words(line: str) -> list[str]:
    """Commas separate numbers, unless something else does: then they are decimal commas."""
    line = line.partition("#")[0].replace(";", " ").strip(" \t,\ufeff")
    if "," not in line:
        return line.split()
    separated = "." in line or ", " in line or len(line.split()) == 1
    return line.replace(",", " " if separated else ".").split()


def _box(numbers: list[float]) -> Box:
    x, y, width, height = numbers
    _check_relative(max(x, y, width / 2, height / 2))
    across, down = RELATIVE_FRAME
    return Box((x - width / 2) * across, (y - height / 2) * down, width * across, height * down)


def _outline(numbers: list[float]) -> Polygon:
    if len(numbers) < 6 or len(numbers) % 2:
        raise ItemError(f"the line's {len(numbers)} numbers are neither a box nor an outline")
    _check_relative(max(numbers))
    return Polygon(((as_vertices(numbers) * RELATIVE_FRAME,),))


def _check_relative(largest: float) -> None:
    if largest > FARTHEST:
        raise ItemError("the coordinates should be fractions of the image, but look like pixels")


def _pose(numbers: list[float], width: int) -> Pose:
    """Without a flag, a point is visible unless it lies at the origin or a model doubts it."""
    points = np.reshape(numbers, (-1, width)).clip(-FARTHEST, 2)
    flags = points[:, 2] if width == 3 else 2.0 * (points > 0).any(axis=1)
    flags = np.where(np.isin(flags, (0, 1, 2)), flags, 2.0 * (flags >= 0.5))
    return Pose(np.column_stack([points[:, :2] * RELATIVE_FRAME, flags]), RELATIVE_FRAME)


def are_rotated_boxes(records: list[ImageRecord]) -> bool:
    """Whether every line has four corners, and nearly all make parallelograms."""
    shapes = [
        r.shape for record in records for _, r in record.regions() if r.shape.kind != "invalid"
    ]
    rings = [s.parts[0][0] for s in shapes if isinstance(s, Polygon) and s.vertex_count == 4]
    return bool(rings) and len(rings) == len(shapes) and are_parallelograms(np.stack(rings))


def with_rotated_boxes(record: ImageRecord, size: Size) -> ImageRecord:
    """The record in pixels, since a right angle is one only there, with its corners as boxes."""
    fitted = record.fitted(size)
    annotations = tuple(
        replace(
            work, regions=tuple(replace(r, shape=as_rotated_box(r.shape)) for r in work.regions)
        )
        for work in fitted.annotations
    )
    return replace(fitted, annotations=annotations)
