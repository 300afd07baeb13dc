"""The geometry of a region.

One convention holds everywhere: x runs right and y down from the image's top-left corner, and
pixel (column c, row r) covers c <= x < c + 1, r <= y < r + 1. Angles are degrees clockwise on
screen. Sizes are (width, height); arrays are (rows, columns).
"""

import hashlib
import math
import struct
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._bulk import bulk_dataclass
from ._errors import ItemError
from ._limits import MAX_COORDINATE, MAX_PIXELS, MAX_VERTICES
from ._runs import Runs, decode_runs, encode_runs, runs_from_bits

Size = tuple[int, int]
Vertices = NDArray[np.float64]
"""(n, 2) rows of x, y."""
Bits = NDArray[np.bool_]
"""(rows, columns), true inside."""

_ELLIPSE_VERTICES = 96


class Bounds(NamedTuple):
    """An upright rectangle."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @classmethod
    def of(cls, vertices: Vertices) -> Bounds:
        return cls(*vertices.min(axis=0).tolist(), *vertices.max(axis=0).tolist())

    def clipped(self, size: Size) -> Bounds:
        """The part inside an image of this size. It has no area where there is none."""
        width, height = size
        left, right = min(max(self.left, 0), width), min(max(self.right, 0), width)
        top, bottom = min(max(self.top, 0), height), min(max(self.bottom, 0), height)
        return Bounds(left, top, right, bottom)


_NOWHERE = Bounds(0.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Polygon:
    """One or more parts, each an outer ring followed by its holes. Rings close by themselves."""

    parts: tuple[tuple[Vertices, ...], ...]
    kind: ClassVar[str] = "polygon"

    def __post_init__(self) -> None:
        if not self.parts or not all(self.parts):
            raise ItemError("the polygon has no points")
        if self.vertex_count > MAX_VERTICES:
            raise ItemError(f"the polygon has more than {MAX_VERTICES:,} vertices")

    @classmethod
    def from_rings(cls, *rings: ArrayLike) -> Polygon:
        """One part for each ring, given as x, y pairs or as a flat list."""
        return cls.from_parts([ring] for ring in rings)

    @classmethod
    def from_parts(cls, parts: Iterable[Iterable[ArrayLike]]) -> Polygon:
        """Parts with holes: in each, the outer ring comes first."""
        return cls(tuple(tuple(as_vertices(ring) for ring in part) for part in parts))

    @property
    def vertex_count(self) -> int:
        return sum(len(ring) for part in self.parts for ring in part)

    @cached_property
    def bounds(self) -> Bounds:
        return Bounds.of(np.concatenate([part[0] for part in self.parts]))

    def scaled(self, x: float, y: float) -> Polygon:
        return Polygon(tuple(tuple(ring * (x, y) for ring in part) for part in self.parts))


@bulk_dataclass
class Box:
    """A rectangle, turned by `rotation` about its corner (x, y)."""

    x: float
    y: float
    width: float
    height: float
    rotation: float = 0.0

    def __post_init__(self) -> None:
        _check_numbers(self.x, self.y, self.width, self.height, self.rotation)
        if self.width < 0 or self.height < 0:
            raise ItemError("the box has a negative width or height")

    @classmethod
    def from_bounds(cls, bounds: Bounds) -> Box:
        return cls(bounds.left, bounds.top, bounds.width, bounds.height)

    @property
    def upright(self) -> bool:
        return self.rotation % 360 == 0

    @property
    def kind(self) -> str:
        return "box" if self.upright else "rotated_box"

    @property
    def outline(self) -> Vertices:
        """The four corners, clockwise from (x, y)."""
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (self.width, self.height)
        return _placed(corners, self.rotation, self.x, self.y)

    @property
    def bounds(self) -> Bounds:
        if self.upright:
            return Bounds(self.x, self.y, self.x + self.width, self.y + self.height)
        return Bounds.of(self.outline)

    def scaled(self, x: float, y: float) -> Box:
        """Scale the corner and the sides. The turn stays one in pixels, as in Label Studio."""
        return Box(self.x * x, self.y * y, self.width * x, self.height * y, self.rotation)


@dataclass(frozen=True)
class Ellipse:
    """An ellipse, turned by `rotation` about its centre (x, y)."""

    x: float
    y: float
    radius_x: float
    radius_y: float
    rotation: float = 0.0
    kind: ClassVar[str] = "ellipse"

    def __post_init__(self) -> None:
        _check_numbers(self.x, self.y, self.radius_x, self.radius_y, self.rotation)
        if self.radius_x < 0 or self.radius_y < 0:
            raise ItemError("the ellipse has a negative radius")

    @property
    def outline(self) -> Vertices:
        """A ring that departs from the curve by at most 0.06% of the radius."""
        angles = np.linspace(0, 2 * np.pi, _ELLIPSE_VERTICES, endpoint=False)
        ring = np.column_stack([np.cos(angles) * self.radius_x, np.sin(angles) * self.radius_y])
        return _placed(ring, self.rotation, self.x, self.y)

    @cached_property
    def bounds(self) -> Bounds:
        return Bounds.of(self.outline)

    def scaled(self, x: float, y: float) -> Ellipse:
        return Ellipse(self.x * x, self.y * y, self.radius_x * x, self.radius_y * y, self.rotation)


@dataclass(frozen=True)
class Mask:
    """A grid of `grid` cells, stretched over `extent` and held as COCO's run-length text.

    The text is small and is not decoded until `runs` or `bounds` is asked for. Both raise
    `ItemError` if it is damaged.
    """

    counts: bytes
    grid: Size
    extent: Bounds
    kind: ClassVar[str] = "mask"

    def __post_init__(self) -> None:
        _check_numbers(*self.extent)
        columns, rows = self.grid
        if columns * rows > MAX_PIXELS:
            raise ItemError(f"the mask has more than {MAX_PIXELS:,} pixels")
        if min(columns, rows, self.extent.width, self.extent.height) <= 0:
            raise ItemError("the mask has no width or height")

    @classmethod
    def from_bits(cls, bits: ArrayLike, extent: Bounds | None = None) -> Mask:
        """From a (rows, columns) array, non-zero inside. By default it starts at the origin."""
        inside = np.asarray(bits, dtype=bool)
        if inside.ndim != 2 or not inside.size:
            raise ItemError(f"the mask should be a grid of pixels, but has shape {inside.shape}")
        rows, columns = inside.shape
        counts = encode_runs(runs_from_bits(inside))
        return cls(counts, (columns, rows), extent or Bounds(0, 0, columns, rows))

    @property
    def runs(self) -> Runs:
        runs = decode_runs(self.counts)
        if runs.min() < 0 or runs.sum() != self.grid[0] * self.grid[1]:
            raise ItemError("the mask's run lengths do not add up to its size")
        return runs

    @cached_property
    def bounds(self) -> Bounds:
        columns, rows = self.grid
        runs = self.runs
        lengths = runs[1::2]
        ends = np.cumsum(runs)[1::2][lengths > 0]
        if not len(ends):
            return _NOWHERE
        first_column, first_row = np.divmod(ends - lengths[lengths > 0], rows)
        last_column, last_row = np.divmod(ends - 1, rows)
        wraps = (first_column != last_column).any()
        top, bottom = (0, rows) if wraps else (int(first_row.min()), int(last_row.max()) + 1)
        step_x, step_y = self.extent.width / columns, self.extent.height / rows
        return Bounds(
            self.extent.left + int(first_column[0]) * step_x,
            self.extent.top + top * step_y,
            self.extent.left + (int(last_column[-1]) + 1) * step_x,
            self.extent.top + bottom * step_y,
        )

    def scaled(self, x: float, y: float) -> Mask:
        left, top, right, bottom = self.extent
        return Mask(self.counts, self.grid, Bounds(left * x, top * y, right * x, bottom * y))


@dataclass(frozen=True)
class Point:
    """A keypoint. It is carried to exports, but not scored."""

    x: float
    y: float
    kind: ClassVar[str] = "point"

    def __post_init__(self) -> None:
        _check_numbers(self.x, self.y)

    @property
    def bounds(self) -> Bounds:
        return Bounds(self.x, self.y, self.x, self.y)

    def scaled(self, x: float, y: float) -> Point:
        return Point(self.x * x, self.y * y)


@dataclass(frozen=True, eq=False)
class Line:
    """An open path, from `as_vertices`. It is carried to exports, but not scored."""

    vertices: Vertices
    kind: ClassVar[str] = "line"

    @property
    def bounds(self) -> Bounds:
        return Bounds.of(self.vertices)

    def scaled(self, x: float, y: float) -> Line:
        return Line(self.vertices * (x, y))


@dataclass(frozen=True)
class Invalid:
    """Stands for a shape that could not be read, so that its object is not taken for background."""

    why: str
    kind: ClassVar[str] = "invalid"
    bounds: ClassVar[Bounds] = _NOWHERE

    def scaled(self, x: float, y: float) -> Invalid:
        return self


Area = Polygon | Box | Ellipse | Mask
"""The shapes that enclose pixels, and so can be scored. Works with `isinstance`."""
Shape = Area | Point | Line | Invalid


def as_vertices(points: ArrayLike) -> Vertices:
    """Check x, y pairs, or a flat list of them, and return them as an (n, 2) array."""
    numbers = np.asarray(points, dtype=np.float64)
    if not numbers.size:
        raise ItemError("the outline has no points")
    if numbers.size % 2 or numbers.shape[1:] not in ((), (2,)):
        raise ItemError("the outline's coordinates do not form x, y pairs")
    if numbers.size > 2 * MAX_VERTICES:
        raise ItemError(f"the outline has more than {MAX_VERTICES:,} vertices")
    _check_numbers(np.abs(numbers).max())
    return numbers.reshape(-1, 2)


def read_shape[*Given](build: Callable[[*Given], Shape], *given: *Given) -> Shape:
    """Build a shape from unchecked input, giving `Invalid` where the input is malformed."""
    try:
        return build(*given)
    except ItemError as error:
        return Invalid(str(error))
    except KeyError as error:
        return Invalid(f"the shape has no {error}")
    except TypeError, ValueError, IndexError, OverflowError:
        return Invalid("the shape's coordinates are not the numbers expected")


def shape_digest(shape: Shape) -> bytes:
    """Sixteen bytes that change whenever the geometry does, and are the same in every process."""
    digest = hashlib.blake2b(shape.kind.encode(), digest_size=16)
    match shape:
        case Polygon():
            for part in shape.parts:
                for ring in part:
                    digest.update(struct.pack("<2q", len(part), len(ring)) + ring.tobytes())
        case Mask():
            digest.update(struct.pack("<6d", *shape.grid, *shape.extent) + shape.counts)
        case Line():
            digest.update(shape.vertices.tobytes())
        case Invalid():
            digest.update(shape.why.encode())
        case _:
            numbers = astuple(shape)
            digest.update(struct.pack(f"<{len(numbers)}d", *numbers))
    return digest.digest()


def _placed(vertices: Vertices, degrees: float, x: float, y: float) -> Vertices:
    """Turn vertices about the origin, then move the origin to (x, y)."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    placed: Vertices = vertices @ np.array([[cos, sin], [-sin, cos]]) + (x, y)
    return placed


def _check_numbers(*numbers: float) -> None:
    # Written so that NaN fails too.
    for number in numbers:
        if not abs(number) <= MAX_COORDINATE:
            raise ItemError(f"a coordinate is not a number within ±{MAX_COORDINATE:,.0f}")
