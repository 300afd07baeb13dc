"""Single values as exporters really write them: numbers in quotes, "false", ids like 7.0."""

import math
from typing import Any

from annograde.core import FIELD_PREFIX, Box, Line, Point, Size, Vertices

ANNOTATOR_KEYS = ("annotator", "annotator_id", "rater_id", "worker_id")
"""The attributes that name an annotator, unless the user gives another."""

IGNORE = "__ignore__"
"""The label of a crowd region that marks pixels to ignore, as LabelMe spells it."""


def as_text(value: Any) -> str:
    """An id or a name, the same whether it was written 7, 7.0 or "7". Empty for no value."""
    if type(value) is int:
        return str(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip()


def as_whole(value: Any) -> int | None:
    """A whole number that every JSON reader can hold, or None."""
    try:
        number = float(value)
    except TypeError, ValueError, OverflowError:
        return None
    return int(number) if number.is_integer() and abs(number) < 2**53 else None


def as_number(value: Any) -> float:
    """A coordinate, which may be text with a decimal comma. Raises as `float` does."""
    return float(value.replace(",", ".") if isinstance(value, str) else value)


def as_confidence(value: Any) -> float | None:
    """A model's score, or None."""
    try:
        number = as_number(value)
    except TypeError, ValueError, OverflowError:
        return None
    return number if math.isfinite(number) else None


def as_dict(value: Any) -> dict[str, Any]:
    """The JSON object, or an empty one in place of anything else."""
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    """The JSON list, or an empty one in place of anything else."""
    return value if isinstance(value, list) else []


def as_flag(value: Any) -> bool:
    """True for 1, true and their spellings in quotes."""
    return bool(value) and as_text(value).lower() in ("1", "true", "yes")


def as_size(width: Any, height: Any) -> Size | None:
    """An image's size, or None where it is missing, zero or nonsense."""
    try:
        size = round(float(width)), round(float(height))
    except TypeError, ValueError, OverflowError:
        return None
    return size if 0 < min(size) <= max(size) < 2**31 else None


def other_keys(entry: dict[str, Any], known: frozenset[str]) -> dict[str, Any]:
    """The keys that a reader does not interpret, less any that we wrote."""
    if entry.keys() <= known:
        return {}
    return {k: v for k, v in entry.items() if k not in known and not k.startswith(FIELD_PREFIX)}


def box_on_corners(corners: Vertices) -> Box:
    """The rotated box with these four corners, given in either direction."""
    first, second, _, last = corners
    (across_x, across_y), (down_x, down_y) = (second - first).tolist(), (last - first).tolist()
    clockwise = across_x * down_y >= across_y * down_x
    x, y = (first if clockwise else last).tolist()
    angle = math.degrees(math.atan2(across_y, across_x))
    return Box(x, y, math.hypot(across_x, across_y), math.hypot(down_x, down_y), angle)


def turned_about_centre(box: Box, degrees: float) -> Box:
    """An upright box, turned clockwise about its centre."""
    if not degrees:
        return box
    turned = Box(box.x, box.y, box.width, box.height, degrees)
    x, y = (box.outline.mean(axis=0) - turned.outline.mean(axis=0)).tolist()
    return Box(box.x + x, box.y + y, box.width, box.height, degrees)


def box_around(x: float, y: float, width: float, height: float) -> Box:
    """The upright box of this size whose centre is (x, y)."""
    return Box(x - width / 2, y - height / 2, width, height)


def point_or_line(points: Vertices) -> Point | Line:
    """What stands for points that were placed together."""
    return Point(*points[0].tolist()) if len(points) == 1 else Line(points)
