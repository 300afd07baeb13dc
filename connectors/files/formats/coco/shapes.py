"""The shape of one COCO annotation."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from annograde.connectors.common.masks import check_mask_size
from annograde.connectors.common.poses import Pose
from annograde.connectors.files._values import (
    as_confidence,
    as_dict,
    as_size,
    point_or_line,
    turned_about_centre,
)
from annograde.core import (
    FIELD_PREFIX,
    MAX_PIXELS,
    Bounds,
    Box,
    ItemError,
    Mask,
    Polygon,
    Shape,
    Size,
    as_vertices,
    encode_runs,
    read_shape,
    same_proportions,
)

Entry = dict[str, Any]

FILLED_BOX = f"{FIELD_PREFIX}filled_box"
"""Marks an entry of our exports whose segmentation only repeats its box."""

_BOX_KEYS = (("x", "left"), ("y", "top"), ("width", "w"), ("height", "h"))
# Detectron2's `bbox_mode`.
_CORNERS, _CORNER_AND_SIZE = 0, 1


def coco_shape(entry: Entry, size: Size | None, *, in_degrees: bool = False) -> Shape:
    """The mask, else the polygon, else the box, else the keypoints; `Invalid` if malformed."""
    return read_shape(_shape, entry, size, in_degrees)


def pose_of(entry: Entry, size: Size | None) -> Pose | None:
    """The keypoints, unless there are none or they are malformed."""
    try:
        return Pose.of(entry["keypoints"], size) if entry.get("keypoints") else None
    except TypeError, ValueError, OverflowError:
        return None


def angles_are_degrees(entries: Sequence[Entry]) -> bool:
    """Whether boxes have a fifth number, which is at times too large for radians or a score."""
    boxes = (entry.get("bbox") for entry in entries)
    fifths = (as_confidence(box[4]) for box in boxes if isinstance(box, list) and len(box) == 5)
    return any(abs(fifth or 0) > 2 * math.pi for fifth in fifths)


def _shape(entry: Entry, size: Size | None, in_degrees: bool) -> Shape:
    outline = None if FILLED_BOX in entry else entry.get("segmentation")
    if isinstance(outline, list) and len(outline) == 1 and isinstance(outline[0], dict):
        outline = outline[0]
    if isinstance(outline, dict) and outline.get("counts"):
        return _mask(outline, size)
    if isinstance(outline, list) and any(outline):
        flat = not isinstance(outline[0], list)
        pairs = not flat and len(outline) > 2 and all(len(ring) == 2 for ring in outline)
        rings = [outline] if flat or pairs else outline
        return Polygon(tuple([(as_vertices(ring),) for ring in rings if ring]))
    given = entry.get("bbox") or ()
    if isinstance(given, dict):
        given = [given[key] if key in given else given[other] for key, other in _BOX_KEYS]
    box = list(map(float, given))
    if entry.get("keypoints") and max(box[2:], default=0) <= 1:
        return point_or_line(Pose.of(entry["keypoints"], size).placed)
    if not box:
        raise ItemError("it has neither a segmentation nor a box")
    return _box(box, entry, in_degrees)


def _box(numbers: list[float], entry: Entry, in_degrees: bool) -> Box:
    """CVAT writes a rotated box upright, with its angle as an attribute."""
    degrees = float(as_dict(entry.get("attributes")).get("rotation") or 0)
    if len(numbers) == 5:
        if (degrees := numbers.pop()) and not in_degrees:
            raise ItemError(
                "the box has a fifth number, which could be an angle in degrees or in radians, or "
                "a score; give its corners as a segmentation"
            )
    elif len(numbers) != 4:
        raise ItemError(f"the box has {len(numbers)} numbers instead of 4")
    x, y, width, height = numbers
    mode = entry.get("bbox_mode", _CORNER_AND_SIZE)
    if mode == _CORNERS:
        width, height = width - x, height - y
    elif isinstance(mode, int) and mode != _CORNER_AND_SIZE:
        raise ItemError(f"the box has Detectron2's bbox_mode {mode}, which is not read")
    return turned_about_centre(Box(x, y, width, height), degrees)


def _mask(encoded: Entry, size: Size | None) -> Mask:
    rows, columns = encoded["size"]
    grid = as_size(columns, rows)
    if grid is None:
        raise ItemError("the mask has no width or height")
    check_mask_size(*grid)
    if size and not same_proportions(grid, size):
        raise ItemError(f"the mask is {grid[0]}x{grid[1]}, but its image {size[0]}x{size[1]}")
    counts = encoded["counts"]
    if not isinstance(counts, str):
        runs = np.array(counts, dtype=np.int64, ndmin=1)
        if runs.ndim > 1 or runs.min() < 0 or runs.max() > MAX_PIXELS:
            raise ItemError("the mask's run lengths do not add up to its size")
        text = encode_runs(runs)
    elif counts.startswith("b'"):
        # The script that wrote the file called str() on bytes.
        text = counts[2:-1].replace("\\\\", "\\").encode()
    else:
        text = counts.encode()
    return Mask(text, grid, Bounds(0, 0, *(size or grid)))
