"""From a shape in pixels to a result's percentages."""

from annograde.core import (
    Box,
    Ellipse,
    ItemError,
    Line,
    Mask,
    Point,
    Polygon,
    Shape,
    Size,
    Window,
    rasterise,
)

from ._geometry import Json
from ._masks import encode_brush


def drawn(shape: Shape, size: Size) -> tuple[str, Json]:
    """The tool that draws a shape, and its result's `value`. Raises `ItemError`."""
    match shape.scaled(100 / size[0], 100 / size[1]):
        case Box(x, y, width, height, turn):
            return "rectangle", {"x": x, "y": y, "width": width, "height": height, "rotation": turn}
        case Ellipse(x, y, across, down, turn):
            return "ellipse", {"x": x, "y": y, "radiusX": across, "radiusY": down, "rotation": turn}
        case Point(x, y):
            return "keypoint", {"x": x, "y": y, "width": 1}
        case Polygon(((ring,),)):
            return "polygon", {"points": ring.tolist(), "closed": True}
        case Line(vertices):
            nodes = [
                {"x": x, "y": y, "id": f"p{i}", "isBezier": False}
                | ({"prevPointId": f"p{i - 1}"} if i else {})
                for i, (x, y) in enumerate(vertices.tolist())
            ]
            return "vector", {"vertices": nodes, "closed": False}
    if not isinstance(shape, Polygon | Mask):
        raise ItemError("the shape could not be read")
    return "brush", {"format": "rle", "rle": encode_brush(rasterise(shape, Window(0, 0, *size)))}


def sized(size: Size) -> Json:
    """The keys by which a result gives its image's size."""
    return {"original_width": size[0], "original_height": size[1], "image_rotation": 0}
