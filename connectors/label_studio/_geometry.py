"""From a result's percentages to a shape in pixels."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from annograde.core import (
    MAX_VERTICES,
    Box,
    Ellipse,
    ItemError,
    Line,
    Mask,
    Point,
    Polygon,
    Shape,
    Size,
    Vertices,
    as_vertices,
    read_shape,
)

from ._masks import decode_bitmask, decode_brush

Json = dict[str, Any]

GEOMETRY_KEYS = (
    *("x", "y", "width", "height", "rotation", "radiusX", "radiusY"),
    *("points", "vertices", "closed", "format", "rle", "imageDataURL"),
)

# Rounding undoes the error of a trip through percentages.
_DECIMALS = 8
_CURVE_STEPS = 12
_MISSING_HANDLE = 0.3


def tool_of(result: Json) -> str | None:
    """The tool that drew a result, by its type or else by its keys. None if it is no shape."""
    stem = str(result.get("type")).lower().removesuffix("labels")
    if stem in _READERS:
        return stem
    return next((tool for key, tool in _TELLTALES.items() if key in result["value"]), None)


def stated_size(result: Json) -> Size | None:
    """The image's size as a result gives it. The editor writes 1x1 until the image has loaded."""
    try:
        size = round(float(result["original_width"])), round(float(result["original_height"]))
    except KeyError, TypeError, ValueError, OverflowError:
        return None
    return size if min(size) > 1 and max(size) < 1 << 31 else None


def shape_of(result: Json, tool: str, frame: Size) -> Shape:
    """A result's shape on an image of size `frame`, or `Invalid`."""
    return read_shape(lambda: _READERS[tool](result, frame))


def _pixels(percent: Any, side: int) -> float:
    return round(float(percent) * side / 100, _DECIMALS)


def _vertices(points: Any, frame: Size) -> Vertices:
    return as_vertices((as_vertices(points) * frame / 100).round(_DECIMALS))


def _placement(value: Json, frame: Size, across: str, down: str) -> list[float]:
    sides = zip(("x", "y", across, down), frame * 2, strict=True)
    return [*(_pixels(value[key], side) for key, side in sides), float(value.get("rotation") or 0)]


def _rectangle(result: Json, frame: Size) -> Box:
    x, y, width, height, rotation = _placement(result["value"], frame, "width", "height")
    if width < 0 or height < 0:
        # A box that was dragged through itself: its true corner lies along the negative sides.
        cos, sin = math.cos(math.radians(rotation)), math.sin(math.radians(rotation))
        across, down = min(width, 0), min(height, 0)
        x, y = x + across * cos - down * sin, y + across * sin + down * cos
    return Box(x, y, abs(width), abs(height), rotation)


def _ellipse(result: Json, frame: Size) -> Ellipse:
    return Ellipse(*_placement(result["value"], frame, "radiusX", "radiusY"))


def _polygon(result: Json, frame: Size) -> Polygon:
    return Polygon(((_vertices(result["value"]["points"], frame),),))


def _keypoint(result: Json, frame: Size) -> Point:
    return Point(_pixels(result["value"]["x"], frame[0]), _pixels(result["value"]["y"], frame[1]))


def _brush(result: Json, frame: Size) -> Mask:
    size = stated_size(result)
    if size is None:
        raise ItemError("the brush mask does not give its image's size")
    return decode_brush(result["value"]["rle"], size).scaled(frame[0] / size[0], frame[1] / size[1])


def _bitmask(result: Json, frame: Size) -> Mask:
    mask, size = decode_bitmask(result["value"]["imageDataURL"])
    return mask.scaled(frame[0] / size[0], frame[1] / size[1])


def _vector(result: Json, frame: Size) -> Polygon | Line:
    nodes, closed = result["value"]["vertices"], bool(result["value"].get("closed"))
    if len(nodes) > MAX_VERTICES:
        raise ItemError(f"the outline has more than {MAX_VERTICES:,} vertices")
    nodes = [dict(node) for node in nodes]
    points = []
    for node, following in zip(nodes, [*nodes[1:], nodes[0] if closed else None], strict=True):
        points.append(_xy(node))
        if following and (node.get("isBezier") or following.get("isBezier")):
            points.extend(_curve(node, following))
    vertices = _vertices(points, frame)
    return Polygon(((vertices,),)) if closed else Line(vertices)


def _curve(start: Json, end: Json) -> Vertices:
    """Points between two vertices, on the cubic curve that the editor draws."""
    first, last = _xy(start), _xy(end)
    chord = (last - first) * _MISSING_HANDLE
    leaving = _xy(start["controlPoint2"]) if start.get("isBezier") else first + chord
    arriving = _xy(end["controlPoint1"]) if end.get("isBezier") else last - chord
    t = np.arange(1, _CURVE_STEPS)[:, None] / _CURVE_STEPS
    s = 1 - t
    curve: Vertices = s**3 * first + 3 * s * t * (s * leaving + t * arriving) + t**3 * last
    return curve


def _xy(point: Json) -> Vertices:
    return as_vertices([point["x"], point["y"]]).ravel()


_READERS: dict[str, Callable[[Json, Size], Shape]] = {
    "rectangle": _rectangle,
    "polygon": _polygon,
    "ellipse": _ellipse,
    "keypoint": _keypoint,
    "brush": _brush,
    "bitmask": _bitmask,
    "vector": _vector,
}
TOOLS = frozenset(_READERS)
_TELLTALES = {
    "rle": "brush",
    "imageDataURL": "bitmask",
    "vertices": "vector",
    "points": "polygon",
    "radiusX": "ellipse",
    "height": "rectangle",
    "x": "keypoint",
}
