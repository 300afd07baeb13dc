"""The paper's first baseline: how many clicks an outline took."""

from annograde.core import Area, Pixels, Polygon


def points(pixels: Pixels, shape: Area) -> float | None:
    """The number of a polygon's vertices. More is taken for better. Other shapes have none.

    Vittayakorn and Hays (2011), section 3.1.
    """
    return float(shape.vertex_count) if isinstance(shape, Polygon) else None
