"""From FiftyOne's labels to our shapes, and back."""

import hashlib
from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
import shapely
from bson import ObjectId

from annograde.core import (
    RELATIVE_FRAME,
    Area,
    Bounds,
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
    Window,
    as_vertices,
    rasterise,
    read_shape,
    traced,
)

from ._database import Document
from ._masks import pack_mask, read_mask

MAX_RINGS = 5_000
"""Rings in one polyline."""

_EXACT_SHAPE = "exact_shape"
"""The attribute that keeps the ellipse or rotated box which an imported polyline stands for."""

_WIDTH, _HEIGHT = RELATIVE_FRAME
_SCALE = np.array(RELATIVE_FRAME, dtype=float)
_EXACT_KINDS: dict[str, type[Ellipse | Box]] = {"ellipse": Ellipse, "rotated_box": Box}
_UNREADABLE = "unreadable"


def shapes_of(label: Document, kind: str) -> list[Shape]:
    """A label's shape in the relative frame; one for each point or path where it has several."""
    if kind == "Detection":
        return [read_shape(lambda: _detection(label))]
    if label.get("closed") or label.get("filled"):
        return [read_shape(lambda: _closed_polyline(label))]
    parts = label.get("points") or [[]]
    if kind == "Polyline":
        return list(map(_line, parts))
    return [point for point in map(_point, parts) if isinstance(point, Point)]  # NaN: unseen.


def label_of(shape: Shape, size: Size) -> Document:
    """The class and geometry of a label that draws a shape given in pixels. Raises `ItemError`."""
    match shape:
        case Polygon():
            return _polyline(_rings(shape), size, closed=True)
        case Line():
            return _polyline([shape.vertices], size, closed=False)
        case Point():
            return {"_cls": "Keypoint", "points": [[shape.x / size[0], shape.y / size[1]]]}
        case Mask():
            window = _cells(shape)
            return _boxed(window.bounds, size) | {"mask": pack_mask(rasterise(shape, window))}
        case Box(upright=True):
            return _boxed(shape.bounds, size)
        case Ellipse() | Box():
            label = _polyline([shape.outline], size, closed=True)
            numbers = astuple(shape.scaled(_WIDTH / size[0], _HEIGHT / size[1]))
            exact = {"format": 1, "kind": shape.kind, "numbers": [float(n) for n in numbers]}
            return label | {_EXACT_SHAPE: exact | {"points": _digest(label["points"])}}
        case _:
            return {"_cls": "Detection", "bounding_box": [], _UNREADABLE: shape.why}


def outline_of(shape: Area, size: Size) -> Document:
    """An unfilled Polyline, through which the pixels and other labels show."""
    if isinstance(shape, Mask):
        shape = Polygon.from_parts(traced(shape, size))
    rings = _rings(shape) if isinstance(shape, Polygon) else [shape.outline]
    return _polyline(rings, size, closed=True) | {"filled": False}


def new_label(label_id: ObjectId, name: str | None, geometry: Document) -> Document:
    """A label's document, as FiftyOne itself would store it."""
    label: Document = {"_id": label_id, "_cls": geometry["_cls"], "tags": [], "label": name}
    if geometry["_cls"] != "Classification":
        label["attributes"] = {}
    return label | geometry


def stable_id(*identity: object) -> ObjectId:
    """The same id in every run, so that a label which we derive keeps its tags."""
    return ObjectId(hashlib.blake2b(repr(identity).encode(), digest_size=12).digest())


def _detection(label: Document) -> Shape:
    box = label.get("bounding_box") or []
    if len(box) != 4:
        flaw = "is 3D" if label.get("dimensions") else f"has {len(box)} numbers in place of 4"
        raise ItemError(label.get(_UNREADABLE) or f"the box {flaw}")
    rotation = label.get("rotation")
    if isinstance(rotation, int | float) and rotation % 360:
        raise ItemError("the box has a rotation with no known pivot; store it as a closed polyline")
    x, y, width, height = box[0] * _WIDTH, box[1] * _HEIGHT, box[2] * _WIDTH, box[3] * _HEIGHT
    values = read_mask(label)
    if values is None:
        return Box(x, y, width, height)
    bits = values > 0.5 if values.dtype.kind == "f" else values
    return Mask.from_bits(bits, Bounds(x, y, x + width, y + height))


def _line(points: Any) -> Shape:
    return read_shape(lambda: Line(_placed(points)))


def _point(pair: Any) -> Shape:
    return read_shape(lambda: Point(*_placed([pair])[0].tolist()))


def _closed_polyline(label: Document) -> Shape:
    exact = label.get(_EXACT_SHAPE)
    if exact and exact["points"] == _digest(label["points"]):
        return _EXACT_KINDS[exact["kind"]](*exact["numbers"])
    rings = [_placed(ring) for ring in label.get("points") or () if ring]
    polygon = Polygon(tuple((ring,) for ring in rings))
    return polygon if len(rings) == 1 else Polygon(_with_holes(rings))


def _with_holes(rings: Sequence[Vertices]) -> tuple[tuple[Vertices, ...], ...]:
    """Group rings into parts. A ring inside another is its hole; one in a hole is an island."""
    if len(rings) > MAX_RINGS:
        raise ItemError(f"the polyline has more than {MAX_RINGS:,} rings")
    areas = shapely.make_valid([shapely.Polygon(r if len(r) > 2 else None) for r in rings])
    sizes = shapely.area(areas)
    parent: dict[int, int] = {}
    for inner, outer in shapely.STRtree(areas).query(areas, predicate="covered_by").T.tolist():
        if sizes[inner] < sizes[outer] <= sizes[parent.get(inner, outer)]:
            parent[inner] = outer
    parts: dict[int, list[Vertices]] = {}
    for i in np.argsort(-sizes, kind="stable").tolist():
        if parent.get(i) in parts:
            parts[parent[i]].append(rings[i])
        else:
            parts[i] = [rings[i]]
    return tuple(tuple(parts[i]) for i in sorted(parts))


def _placed(points: Any) -> Vertices:
    placed: Vertices = as_vertices(points) * _SCALE
    return placed


def _polyline(rings: Sequence[Vertices], size: Size, *, closed: bool) -> Document:
    points = [(ring / size).tolist() for ring in rings]
    return {"_cls": "Polyline", "points": points, "closed": closed, "filled": closed}


def _digest(points: Any) -> str:
    """Changes when someone edits the outline, but not when a float is stored as an integer."""
    return str(stable_id([as_vertices(ring).tolist() for ring in points]))


def _rings(polygon: Polygon) -> list[Vertices]:
    return [ring for part in polygon.parts for ring in part]


def _boxed(bounds: Bounds, size: Size) -> Document:
    box = np.divide((bounds.left, bounds.top, bounds.width, bounds.height), size * 2)
    return {"_cls": "Detection", "bounding_box": box.tolist()}


def _cells(mask: Mask) -> Window:
    """The mask's own cells, less its empty margins."""
    bounds = mask.bounds
    x, y = mask.extent.width / mask.grid[0], mask.extent.height / mask.grid[1]
    columns, rows = max(round(bounds.width / x), 1), max(round(bounds.height / y), 1)
    return Window(bounds.left, bounds.top, columns, rows, x, y)
