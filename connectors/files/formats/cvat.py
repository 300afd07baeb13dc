"""Reading CVAT's XML for images."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from annograde.connectors.common.masks import check_mask_size
from annograde.connectors.common.poses import Pose
from annograde.connectors.common.readers import FileReader
from annograde.connectors.common.splits import split_in
from annograde.connectors.files._values import (
    ANNOTATOR_KEYS,
    as_confidence,
    as_flag,
    as_number,
    as_size,
    as_text,
    other_keys,
    point_or_line,
    turned_about_centre,
)
from annograde.core import (
    UNNAMED_ANNOTATOR,
    Annotation,
    Bounds,
    Box,
    Dataset,
    Ellipse,
    ImageRecord,
    InputError,
    Invalid,
    ItemError,
    KeywordSet,
    Mask,
    Polygon,
    Problem,
    ReadOptions,
    Region,
    Shape,
    Size,
    Vertices,
    as_vertices,
    counted,
    read_shape,
)

_TAGS = "tags"
_CUBOID_CORNERS = [f"{corner}{face}" for face in "12" for corner in ("tl", "bl", "tr", "br")]


def is_cvat(root: Element, path: Path) -> bool:
    """Whether an XML document is CVAT's, for images or for video."""
    marks = ("image", "track", "meta")
    return root.tag == "annotations" and any(root.find(mark) is not None for mark in marks)


def read_cvat(root: Element, path: Path, options: ReadOptions) -> Dataset:
    """A record for each image. Tags are the keywords of the question `tags`."""
    if root.find("track") is not None:
        raise InputError(f"{path}: is CVAT for video, which is not read; export 'CVAT for images'")
    tags = dict.fromkeys(as_text(tag.get("label")) for tag in root.iterfind("image/tag"))
    key = _annotator_key(root, path, options)
    images = root.findall("image")
    places = Counter((image.get("name"), split_in(image.get("subset", ""))) for image in images)
    records, problems = [], []
    for image in images:
        name, subset = as_text(image.get("name")), image.get("subset", "")
        if not name:
            problems.append(Problem(f"{path}, image {image.get('id')}", "it has no name"))
            continue
        size = as_size(image.get("width"), image.get("height"))
        work = tuple(_annotations(image, size, key, tagged=bool(tags)))
        repeated = subset and places[image.get("name"), split_in(subset)] > 1
        name = f"{subset}/{name}" if repeated else name
        records.append(ImageRecord(name, work, size=size, split=split_in(subset)))
    drawn = {region.label for record in records for _, region in record.regions()}
    classes = [name for name in _declared(root, tags=False) if name in drawn or name not in tags]
    keywords = tuple(
        (name,) for name in dict.fromkeys([*_declared(root, tags=True), *tags]) if name
    )
    return Dataset(
        tuple(records),
        {name: number for number, name in enumerate(classes, 1)},
        {_TAGS: keywords} if tags else {},
        tuple(problems),
        tuple(_notes(root, path)),
    )


def _declared(root: Element, *, tags: bool) -> list[str]:
    """The labels for tags, or those for shapes. A skeleton's points have labels of their own."""
    labels = (
        label for label in root.iterfind("meta/*/labels/label") if label.find("parent") is None
    )
    names = (
        label.findtext("name") for label in labels if (label.findtext("type") == "tag") == tags
    )
    return list(dict.fromkeys(filter(None, map(as_text, names))))


def _annotator_key(root: Element, path: Path, options: ReadOptions) -> str | None:
    present = {attribute.get("name") for attribute in root.iterfind("image/*/attribute")}
    if (given := options.annotator_attribute) and given not in present:
        raise InputError(f"{path}: no shape or tag has the attribute '{given}'")
    return given or next((key for key in ANNOTATOR_KEYS if key in present), None)


def _annotations(
    image: Element, size: Size | None, key: str | None, *, tagged: bool
) -> Iterator[Annotation]:
    """Where annotators are named, an image with nothing on it is nobody's."""
    work: dict[str, list[tuple[int, Element]]] = {} if key else {UNNAMED_ANNOTATOR: []}
    for number, element in enumerate(image, 1):
        if not as_flag(element.get("outside")):
            name = as_text(_attributes(element).get(key)) if key else ""
            work.setdefault(name or UNNAMED_ANNOTATOR, []).append((number, element))
    for name, own in work.items():
        regions = tuple(_region(e, number, size, key) for number, e in own if e.tag != "tag")
        tags = frozenset((as_text(e.get("label")),) for _, e in own if e.tag == "tag") - {("",)}
        yield Annotation(name, regions, (KeywordSet(_TAGS, tags),) if tagged else ())


def _attributes(element: Element) -> dict[str, Any]:
    named = ((a.get("name", ""), as_text(a.text)) for a in element.findall("attribute"))
    return {name: {"true": True, "false": False}.get(value, value) for name, value in named if name}


def _region(element: Element, number: int, size: Size | None, key: str | None) -> Region:
    attributes = other_keys(_attributes(element), frozenset({key or ""}))
    if as_flag(element.get("occluded")):
        attributes["occluded"] = True
    shape = read_shape(_shape, element)
    posed = element.tag == "skeleton" and not isinstance(shape, Invalid)
    return Region(
        str(number),
        shape,
        as_text(element.get("label")) or None,
        crowd=as_flag(attributes.get("is_crowd")) or as_flag(attributes.get("iscrowd")),
        attributes=attributes,
        origin=_pose(element, size) if posed else None,
        confidence=as_confidence(attributes["score"]) if "score" in attributes else None,
        group=as_text(element.get("group_id")).removeprefix("0") or None,
    )


def _shape(element: Element) -> Shape:
    def numbers(*names: str) -> list[float]:
        return [as_number(element.attrib[name]) for name in names]

    degrees = as_number(element.get("rotation") or 0)
    match element.tag:
        case "box":
            box = Bounds(*numbers("xtl", "ytl", "xbr", "ybr"))
            return turned_about_centre(Box.from_bounds(box), degrees)
        case "ellipse":
            x, y, across, down = numbers("cx", "cy", "rx", "ry")
            return Ellipse(x, y, abs(across), abs(down), degrees)
        case "polygon":
            return Polygon(((_points(element),),))
        case "polyline" | "points":
            return point_or_line(_points(element))
        case "mask":
            return _mask(
                element.attrib["rle"], *map(int, numbers("left", "top", "width", "height"))
            )
        case "cuboid":
            corners = [numbers(f"x{corner}", f"y{corner}") for corner in _CUBOID_CORNERS]
            return Box.from_bounds(Bounds.of(as_vertices(corners)))
        case "skeleton":
            return point_or_line(_pose(element, None).placed)
        case other:
            raise ItemError(f"the shape type '{other}' is unknown")


def _points(element: Element) -> Vertices:
    return as_vertices(element.attrib["points"].replace(";", " ").replace(",", " ").split())


def _pose(skeleton: Element, size: Size | None) -> Pose:
    triples = [
        (
            *_points(point)[0],
            0 if as_flag(point.get("outside")) else 2 - as_flag(point.get("occluded")),
        )
        for point in skeleton.iterfind("points")
    ]
    return Pose.of(triples, size)


def _mask(rle: str, left: int, top: int, width: int, height: int) -> Mask:
    """Runs of background and paint in turn, row by row within the mask's own box."""
    runs = list(map(int, rle.replace(",", " ").split()))
    total = sum(runs)
    # Early releases wrote the distance between the first and the last pixel.
    if total == (width + 1) * (height + 1):
        width, height = width + 1, height + 1
    check_mask_size(height, width)
    if min(width, height, *runs) < 0 or total > width * height:
        raise ItemError("the mask's run lengths do not add up to its size")
    bits = np.zeros(width * height, bool)
    bits[:total] = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
    return Mask.from_bits(
        bits.reshape(height, width), Bounds(left, top, left + width, top + height)
    )


def _notes(root: Element, path: Path) -> Iterator[str]:
    if cuboids := len(root.findall("image/cuboid")):
        yield f"{path.name}: {counted(cuboids, 'cuboid')} read as the box around each"
    names = {attribute.get("name", "") for attribute in root.iterfind("image/tag/attribute")}
    if names := names.difference(ANNOTATOR_KEYS):
        yield f"{path.name}: passed over the tags' attributes: {', '.join(sorted(names))}"


READER = FileReader("cvat", "CVAT", "xml", is_cvat, read_cvat)
