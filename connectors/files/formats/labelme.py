"""Reading LabelMe: the JSON of the desktop tool, and the XML of MIT's web tool."""

import base64
import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from annograde.connectors.common.image_files import EmbeddedImage
from annograde.connectors.common.masks import mask_values
from annograde.connectors.common.names import path_steps
from annograde.connectors.common.readers import FileReader, always
from annograde.connectors.files._geometry import cut_out
from annograde.connectors.files._values import (
    IGNORE,
    as_confidence,
    as_dict,
    as_flag,
    as_size,
    as_text,
    box_on_corners,
    other_keys,
)
from annograde.core import (
    IMAGE_SUFFIXES,
    Annotation,
    Area,
    Bounds,
    Box,
    Dataset,
    Ellipse,
    ImageRecord,
    ItemError,
    KeywordSet,
    Line,
    Mask,
    Point,
    Polygon,
    ReadOptions,
    Region,
    Shape,
    as_vertices,
    read_shape,
)

_SHAPE_KEYS = frozenset({"label", "points", "shape_type", "mask", "line_color", "fill_color"})
_BACKGROUND = "_background_"
_HOLES_NOTE = f"shapes labelled {_BACKGROUND} were cut out of the outlines drawn before them"


def is_labelme(document: Any, path: Path) -> bool:
    """Whether a JSON document is LabelMe's."""
    return (
        isinstance(document, dict)
        and isinstance(document.get("shapes"), list)
        and not document.keys().isdisjoint({"imagePath", "imageData", "imageHeight"})
    )


def read_labelme(document: Any, path: Path, options: ReadOptions) -> Dataset:
    """The one record of a parsed LabelMe file."""
    shapes, flags = map(as_dict, document["shapes"]), as_dict(document.get("flags"))
    answer = KeywordSet("flags", frozenset((name,) for name in flags if as_flag(flags[name])))
    drawn = [_region(entry, number) for number, entry in enumerate(shapes, 1)]
    regions = _with_holes(drawn)
    picture = document.get("imageData")
    record = ImageRecord(
        _image_name(as_text(document.get("imagePath")), path),
        (Annotation(regions=regions, keyword_sets=(answer,) if flags else ()),),
        file=EmbeddedImage(path.absolute(), zlib.crc32(str(picture).encode())) if picture else None,
        size=as_size(document.get("imageWidth"), document.get("imageHeight")),
    )
    return Dataset(
        (record,),
        vocabularies={"flags": tuple((flag,) for flag in flags)} if flags else {},
        notes=(_HOLES_NOTE,) if len(regions) < len(drawn) else (),
    )


def is_labelme_xml(root: Element, path: Path) -> bool:
    """Whether an XML document is LabelMe's. VOC's has the same root, with other elements."""
    marks = ("imagesize", "object/polygon/pt", "object/deleted")
    is_voc = root.find("object/bndbox") is not None
    return (
        root.tag == "annotation"
        and not is_voc
        and any(root.find(mark) is not None for mark in marks)
    )


def read_labelme_xml(root: Element, path: Path, options: ReadOptions) -> Dataset:
    """The one record of a LabelMe XML file. Its users add to one drawing, so it has no rivals."""
    regions = tuple(
        Region(
            as_text(element.findtext("id")) or str(number),
            read_shape(_xml_shape, element),
            as_text(element.findtext("name")) or None,
        )
        for number, element in enumerate(root.iterfind("object"), 1)
        if not as_flag(element.findtext("deleted"))
    )
    name = _image_name(as_text(root.findtext("filename")), path)
    size = as_size(root.findtext("imagesize/ncols"), root.findtext("imagesize/nrows"))
    return Dataset((ImageRecord(name, (Annotation(regions=regions),), size=size),))


def _image_name(written: str, path: Path) -> str:
    steps = path_steps(written)
    is_image = steps and Path(steps[-1]).suffix.lower() in IMAGE_SUFFIXES
    return written.replace("\\", "/") if is_image else path.stem


def _region(entry: dict[str, Any], number: int) -> Region:
    label, group = as_text(entry.get("label")), as_text(entry.get("group_id"))
    extras = other_keys(entry, _SHAPE_KEYS)
    return Region(
        str(number),
        read_shape(_shape, entry),
        label or None,
        crowd=label == IGNORE,
        attributes={key: value for key, value in extras.items() if value not in (None, "", {}, [])},
        confidence=as_confidence(entry.get("score")),
        group=group or None,
    )


def _with_holes(drawn: Sequence[Region]) -> tuple[Region, ...]:
    """LabelMe paints shapes in order, so a background shape erases what lies beneath it."""
    regions: list[Region] = []
    for region in drawn:
        if region.label != _BACKGROUND:
            regions.append(region)
        elif isinstance(region.shape, Area):
            cut = ((under, cut_out(under.shape, region.shape)) for under in regions)
            regions = [r if s is r.shape else replace(r, shape=s) for r, s in cut if s is not None]
    return tuple(regions)


def _shape(entry: dict[str, Any]) -> Shape:
    points = as_vertices(entry["points"])
    match as_text(entry.get("shape_type")).lower() or "polygon":
        case "polygon":
            return Polygon(((points,),))
        case "rectangle":
            return Box.from_bounds(Bounds.of(points))
        case "oriented_rectangle" | "rotation":
            return box_on_corners(points)
        case "circle":
            (x, y), rim = points.tolist()
            radius = math.dist((x, y), rim)
            return Ellipse(x, y, radius, radius)
        case "point":
            return Point(*points[0].tolist())
        case "line" | "linestrip" | "points":
            return Line(points)
        case "mask":
            return _mask(entry["mask"], Bounds.of(points))
        case other:
            raise ItemError(f"the shape type '{other}' is unknown")


def _mask(encoded: str, corners: Bounds) -> Mask:
    """LabelMe lays the PNG, pixel for pixel, at the first corner."""
    bits = mask_values(base64.b64decode(encoded))
    left, top = int(corners.left), int(corners.top)
    return Mask.from_bits(bits, Bounds(left, top, left + bits.shape[1], top + bits.shape[0]))


def _xml_shape(element: Element) -> Shape:
    if element.find("polygon") is None and element.find("segm") is not None:
        raise ItemError("its mask lies in a separate file, which is not read")
    points = as_vertices(
        [[float(p.findtext(axis, "")) for axis in "xy"] for p in element.iterfind("polygon/pt")]
    )
    is_box = as_text(element.findtext("type")) == "bounding_box"
    return Box.from_bounds(Bounds.of(points)) if is_box else Polygon(((points,),))


JSON_READER = FileReader(
    "labelme", "LabelMe", "json", is_labelme, read_labelme, always, beside=True
)
XML_READER = replace(JSON_READER, syntax="xml", recognises=is_labelme_xml, read=read_labelme_xml)
