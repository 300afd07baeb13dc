"""Reading the projects and JSON exports of the VGG Image Annotator, versions 1 and 2."""

import math
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from annograde.connectors.common.readers import FileReader
from annograde.connectors.files._values import (
    as_dict,
    as_flag,
    as_list,
    as_number,
    as_text,
    other_keys,
)
from annograde.core import (
    Annotation,
    Box,
    Dataset,
    Ellipse,
    ImageRecord,
    ItemError,
    KeywordSet,
    Line,
    Point,
    Polygon,
    Problem,
    ReadOptions,
    Region,
    Shape,
    as_vertices,
    read_shape,
)

Entry = dict[str, Any]

_LABEL_KEYS = ("class", "label", "category", "name", "type", "object")


def is_via(document: Any, path: Path) -> bool:
    """Whether a JSON document is a project, or maps ids to files with their regions."""
    return any(entry.keys() >= {"filename", "regions"} for entry in _files(document).values())


def read_via(document: Any, path: Path, options: ReadOptions) -> Dataset:
    """A record for each file. One attribute of a region is its class; a file's are keywords."""
    files = _files(document)
    declared = as_dict(as_dict(as_dict(document).get("_via_attributes")).get("file"))
    questions = _used(entry.get("file_attributes") for entry in files.values())
    prose = [name for name in questions if as_dict(declared.get(name)).get("type") == "text"]
    keys = _used(r.get("region_attributes") for entry in files.values() for r in _regions(entry))
    usual = {key.casefold(): key for key in keys}
    key = next((usual[name] for name in _LABEL_KEYS if name in usual), next(iter(keys), ""))
    records, problems = [], []
    for file_id, entry in files.items():
        if not (name := as_text(entry.get("filename"))):
            problems.append(Problem(f"{path}, {file_id}", "it has no file name"))
            continue
        given = as_dict(entry.get("file_attributes"))
        answers = tuple(
            KeywordSet(question, frozenset((choice,) for choice in _choices(given[question])))
            for question in questions
            if question not in prose and given.get(question) not in (None, "")
        )
        regions = tuple(_region(region, n, key) for n, region in enumerate(_regions(entry), 1))
        records.append(ImageRecord(name, (Annotation(regions=regions, keyword_sets=answers),)))
    notes = []
    if len(keys) > 1:
        notes.append(f"{path.name}: the class is '{key}', of the attributes {', '.join(keys)}")
    if prose:
        notes.append(f"{path.name}: passed over the files' text attributes: {', '.join(prose)}")
    return Dataset(tuple(records), problems=tuple(problems), notes=tuple(notes))


def _files(document: Any) -> dict[str, Entry]:
    files = as_dict(as_dict(document).get("_via_img_metadata", document))
    return {file_id: as_dict(entry) for file_id, entry in files.items()}


def _regions(entry: Entry) -> list[Entry]:
    """Version 1 keeps them by number."""
    regions = entry.get("regions")
    return list(map(as_dict, as_dict(regions).values() or as_list(regions)))


def _used(attributes: Iterable[Any]) -> list[str]:
    """The attributes that have a value anywhere, the most used first."""
    filled = (key for own in attributes for key, value in as_dict(own).items() if _choices(value))
    return [key for key, _ in Counter(filled).most_common()]


def _choices(value: Any) -> list[str]:
    """A text or a choice, or the ticked boxes."""
    if isinstance(value, dict):
        return [choice for choice, ticked in value.items() if as_flag(ticked)]
    return [text] if (text := as_text(value)) else []


def _region(entry: Entry, number: int, key: str) -> Region:
    attributes = as_dict(entry.get("region_attributes"))
    return Region(
        str(number),
        read_shape(_shape, as_dict(entry.get("shape_attributes"))),
        ", ".join(sorted(_choices(attributes.get(key)))) or None,
        attributes=other_keys(attributes, frozenset({key})),
    )


def _shape(given: Entry) -> Shape:
    def numbers(*names: str) -> list[float]:
        return [as_number(given[name]) for name in names]

    match given["name"]:
        case "rect":
            return Box(*numbers("x", "y", "width", "height"))
        case "circle":
            return Ellipse(*numbers("cx", "cy", "r", "r"))
        case "ellipse":
            x, y, across, down = numbers("cx", "cy", "rx", "ry")
            return Ellipse(x, y, across, down, math.degrees(as_number(given.get("theta", 0))))
        case "point":
            return Point(*numbers("cx", "cy"))
        case "polygon" | "polyline" as kind:
            points = as_vertices(
                list(zip(given["all_points_x"], given["all_points_y"], strict=True))
            )
            return Polygon(((points,),)) if kind == "polygon" else Line(points)
        case other:
            raise ItemError(f"the shape type '{other}' is unknown")


READER = FileReader("via", "VIA", "json", is_via, read_via)
