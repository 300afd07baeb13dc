"""Reading Pascal VOC, as labelImg, roLabelImg, CVAT and Roboflow write it."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element

from annograde.connectors.common.locate import OtherNames
from annograde.connectors.common.names import image_stem, path_steps
from annograde.connectors.common.readers import FileReader, always
from annograde.connectors.common.splits import split_named
from annograde.connectors.files._values import (
    as_confidence,
    as_flag,
    as_number,
    as_size,
    as_text,
    box_around,
    box_on_corners,
    turned_about_centre,
)
from annograde.core import (
    Annotation,
    Bounds,
    Box,
    Dataset,
    ImageRecord,
    ItemError,
    Polygon,
    ReadOptions,
    Region,
    Shape,
    as_vertices,
    read_shape,
)

_FLAGS = ("difficult", "truncated", "occluded")
_CORNERS = ("left_top", "right_top", "right_bottom", "left_bottom")
_PASSED_OVER = {
    "object/part": "the objects' parts, such as heads and hands",
    "object/point": "the objects' points",
}


def is_voc(root: Element, path: Path) -> bool:
    """Whether an XML document is laid out as Pascal VOC."""
    marks = ("size", "object/bndbox", "object/robndbox", "filename")
    return root.tag == "annotation" and any(root.find(mark) is not None for mark in marks)


def read_voc(root: Element, path: Path, options: ReadOptions) -> Dataset:
    """The one record of a file. Its own name tells the image: `filename` is often outdated."""
    written = "".join(path_steps(as_text(root.findtext("filename")))[-1:])
    current = image_stem(written) == path.stem
    regions = tuple(_region(element, n) for n, element in enumerate(root.iterfind("object"), 1))
    record = ImageRecord(
        written if current else path.stem,
        (Annotation(regions=regions),),
        size=as_size(root.findtext("size/width"), root.findtext("size/height")),
        origin=OtherNames((path.stem if current else written,)),
    )
    notes = (f"passed over {what}" for mark, what in _PASSED_OVER.items() if root.findall(mark))
    return Dataset((record,), notes=tuple(notes))


def image_sets(folder: Path) -> list[Path]:
    """The lists of `ImageSets/` that are named for a split. Later ones go before earlier ones."""
    sets = folder.absolute().parent / "ImageSets"
    lists = sorted(sets.glob("Main/*.txt")) or sorted(sets.glob("*.txt"))
    return [listing for listing in lists if split_named(listing.stem)]


def _region(element: Element, number: int) -> Region:
    custom = element.iterfind("attributes/attribute")
    attributes = {as_text(a.findtext("name")): as_text(a.findtext("value")) for a in custom}
    return Region(
        str(number),
        read_shape(_shape, element, attributes.pop("rotation", "") or "0"),
        as_text(element.findtext("name")) or None,
        attributes=attributes | {flag: 1 for flag in _FLAGS if as_flag(element.findtext(flag))},
        confidence=as_confidence(element.findtext("score") or element.findtext("confidence")),
    )


def _shape(element: Element, rotation: str) -> Shape:
    """The polygon, else the rotated box, else the box."""
    if (polygon := element.find("polygon")) is not None and len(polygon):
        leaves = (leaf for leaf in polygon.iter() if leaf.tag[:1] in ("x", "y"))
        return Polygon(((as_vertices([as_number(leaf.text) for leaf in leaves]),),))
    if (turned := element.find("robndbox")) is not None:
        if turned.find("cx") is None:
            corners = [_numbers(turned, f"x_{corner}", f"y_{corner}") for corner in _CORNERS]
            return box_on_corners(as_vertices(corners))
        x, y, width, height, radians = _numbers(turned, "cx", "cy", "w", "h", "angle")
        return turned_about_centre(box_around(x, y, width, height), math.degrees(radians))
    if (upright := element.find("bndbox")) is None:
        raise ItemError("the object has no bndbox")
    box = Bounds(*_numbers(upright, "xmin", "ymin", "xmax", "ymax"))
    return turned_about_centre(Box.from_bounds(box), as_number(rotation))


def _numbers(element: Element, *names: str) -> list[float]:
    texts = {child.tag: child.text for child in element}
    return [as_number(texts[name]) for name in names]


READER = FileReader(
    "voc", "Pascal VOC", "xml", is_voc, read_voc, always, beside=True, split_lists=image_sets
)
