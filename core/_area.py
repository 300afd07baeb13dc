"""How many pixels a shape covers."""

import math

import shapely

from ._shapes import Area, Box, Ellipse, Polygon


def area_of(shape: Area) -> float:
    """The area in square pixels, wherever the frame lies. A damaged mask raises `ItemError`.

    >>> area_of(Polygon.from_parts([[[0, 0, 10, 0, 10, 10, 0, 10], [2, 2, 4, 2, 4, 4, 2, 4]]]))
    96.0
    """
    if isinstance(shape, Box):
        return shape.width * shape.height
    if isinstance(shape, Ellipse):
        return math.pi * shape.radius_x * shape.radius_y
    if isinstance(shape, Polygon):
        return float(sum(shapely.Polygon(outer, holes).area for outer, *holes in shape.parts))
    cell = shape.extent.width * shape.extent.height / (shape.grid[0] * shape.grid[1])
    return int(shape.runs[1::2].sum()) * cell
