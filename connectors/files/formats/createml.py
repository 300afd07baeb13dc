"""Reading the JSON of Apple's Create ML: boxes by their centre, or classes of whole images."""

from pathlib import Path
from typing import Any

from annograde.connectors.common.names import image_stem
from annograde.connectors.common.readers import FileReader
from annograde.connectors.files._values import (
    as_confidence,
    as_dict,
    as_list,
    as_number,
    as_text,
    box_around,
)
from annograde.core import (
    Annotation,
    Box,
    Dataset,
    ImageRecord,
    KeywordSet,
    Problem,
    ReadOptions,
    Region,
    read_shape,
)

_NAME_KEYS = ("image", "imagefilename", "imageFilename")


def is_createml(document: Any, path: Path) -> bool:
    """Whether a JSON document lists images, with objects that have coordinates or with classes."""
    entries = [entry for entry in map(as_dict, as_list(document)) if _name(entry)]
    items = (item for entry in entries for item in _items(entry))
    first = next(items, None)
    if first is None:
        return any("annotations" in entry and "id" not in entry for entry in entries)
    return isinstance(first, str) or "coordinates" in as_dict(first)


def read_createml(document: Any, path: Path, options: ReadOptions) -> Dataset:
    """A record for each image. Entries of one image are joined."""
    by_name: dict[str, list[Any]] = {}
    problems = []
    for number, entry in enumerate(map(as_dict, document), 1):
        if name := _name(entry):
            by_name.setdefault(name, []).extend(_items(entry))
        else:
            problems.append(Problem(f"{path}, entry {number}", "it names no image"))
    records = (ImageRecord(name, (_annotation(items),)) for name, items in by_name.items())
    return Dataset(tuple(records), problems=tuple(problems))


def _is_of_one_image(document: Any, path: Path) -> bool:
    """labelImg writes a file for each image."""
    return len(document) == 1 and image_stem(_name(document[0])) == path.stem


def _name(entry: dict[str, Any]) -> str:
    return next((entry[key].strip() for key in _NAME_KEYS if isinstance(entry.get(key), str)), "")


def _items(entry: dict[str, Any]) -> list[Any]:
    return as_list(entry.get("annotations", entry.get("annotation")))


def _annotation(items: list[Any]) -> Annotation:
    classes = frozenset((item.strip(),) for item in items if isinstance(item, str) and item.strip())
    objects = (as_dict(item) for item in items if not isinstance(item, str))
    regions = tuple(
        Region(
            str(number),
            read_shape(_box, item),
            as_text(item.get("label")) or None,
            confidence=as_confidence(item.get("confidence")),
        )
        for number, item in enumerate(objects, 1)
    )
    answers = (KeywordSet("class", classes),) if classes else ()
    return Annotation(regions=regions, keyword_sets=answers)


def _box(item: dict[str, Any]) -> Box:
    given = item["coordinates"]
    return box_around(*(as_number(given[key]) for key in ("x", "y", "width", "height")))


READER = FileReader("createml", "Create ML", "json", is_createml, read_createml, _is_of_one_image)
