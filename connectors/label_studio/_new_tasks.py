"""Tasks that Label Studio can import, and a labelling configuration that shows them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from annograde.core import (
    IMAGE_FIELDS,
    Box,
    Ellipse,
    ImageResult,
    ItemError,
    KeywordSet,
    Line,
    Mask,
    Point,
    Polygon,
    Region,
    RegionResult,
    Shape,
    Size,
    Window,
    one_line,
    rasterise,
)

from ._fields import task_fields
from ._geometry import Json
from ._masks import encode_brush

_IMAGE = "image"
_NO_LABEL = "object"
_TAGS = {
    "rectanglelabels": "RectangleLabels",
    "polygonlabels": "PolygonLabels",
    "ellipselabels": "EllipseLabels",
    "keypointlabels": "KeyPointLabels",
    "brushlabels": "BrushLabels",
    "vectorlabels": "VectorLabels",
    "choices": "Choices",
    "taxonomy": "Taxonomy",
    "textarea": "TextArea",
}


def to_task(image: ImageResult, address: str) -> Json:
    """A task that shows the image at `address`, with an annotation for each annotator.

    The regions are those of `image.record`, which must have a size. Each carries its quality as
    its score, and its annotator and reason as a note. Polygons with holes or parts become brush
    masks. A shape that could not be read is left out.
    """
    size = image.record.frame
    judged = {id(result.region): result for result in image.regions}
    annotations = []
    for work in image.record.annotations:
        results = [_answer(keywords) for keywords in work.keyword_sets if keywords.keywords]
        taken: set[str] = set()
        for number, region in enumerate(work.regions):
            if size and (result := _region(region, size)):
                # The editor merges regions that share an id, and keeps only what precedes a "#".
                name = region.id.replace("#", "-")
                result["id"] = f"{name}-{number}" if name in taken else name
                taken.add(result["id"])
                results.append(result | _verdict(work.annotator, judged.get(id(region))))
        annotations.append({"result": results, "ground_truth": False, "lead_time": work.seconds})
    data = {**image.record.fields, _IMAGE: address, **task_fields([image], IMAGE_FIELDS)}
    return {"data": data, "annotations": annotations}


def label_config(tasks: Iterable[Json]) -> str:
    """The XML of a project that has every tool, label and keyword that these tasks use."""
    used: dict[tuple[str, str], set[tuple[str, ...]]] = defaultdict(set)
    for task in tasks:
        for annotation in task["annotations"]:
            for result in annotation["result"]:
                entries = result["value"].get(result["type"], [])
                paths = {tuple(e) if isinstance(e, list) else (e,) for e in entries}
                used[result["from_name"], result["type"]] |= paths
    view = Element("View")
    SubElement(view, "Image", name=_IMAGE, value=f"${_IMAGE}", zoomControl="true")
    for (name, kind), paths in sorted(used.items()):
        control = SubElement(view, _TAGS[kind], name=name, toName=_IMAGE)
        if kind == "choices":
            control.set("choice", "multiple")
        nodes: dict[tuple[str, ...], Element] = {(): control}
        for path in sorted({whole[: i + 1] for whole in paths for i in range(len(whole))}):
            tag = "Label" if kind.endswith("labels") else "Choice"
            nodes[path] = SubElement(nodes[path[:-1]], tag, value=path[-1])
    indent(view)
    return tostring(view, encoding="unicode") + "\n"


def _region(region: Region, size: Size) -> Json | None:
    try:
        tool, value = _geometry(region.shape, size)
    except ItemError:
        return None
    kind = f"{tool}labels"
    return {
        "type": kind,
        "from_name": tool,
        "to_name": _IMAGE,
        "original_width": size[0],
        "original_height": size[1],
        "image_rotation": 0,
        "value": {**value, kind: [one_line(region.label or _NO_LABEL)]},
    }


def _geometry(shape: Shape, size: Size) -> tuple[str, Json]:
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


def _verdict(annotator: str, result: RegionResult | None) -> Json:
    notes = [f"drawn by {annotator}", *([result.reason] if result and result.reason else [])]
    scored = {"score": round(result.quality, 3)} if result and result.quality is not None else {}
    return {"meta": {"text": [": ".join(notes)]}, **scored}


def _answer(answer: KeywordSet) -> Json:
    paths = [[one_line(step) for step in path] for path in sorted(answer.keywords)]
    value: dict[str, Any]
    match answer.method:
        case "hierarchy":
            kind, value = "taxonomy", {"taxonomy": paths}
        case "vocabulary":
            kind, value = "choices", {"choices": [path[-1] for path in paths]}
        case "free":
            kind, value = "textarea", {"text": [path[-1] for path in paths]}
    name = one_line(answer.question)
    clashes = name == _IMAGE or f"{name}labels" in _TAGS
    name = f"{name}_keywords" if clashes else name
    return {"type": kind, "from_name": name, "to_name": _IMAGE, "value": value}
