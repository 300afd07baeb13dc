"""Reading DOTA: a text file for each image, with four corners in pixels and a class on a line."""

import re
from pathlib import Path

from annograde.connectors.common.locate import OtherNames
from annograde.connectors.common.readers import FileReader, always
from annograde.connectors.files._geometry import as_rotated_box
from annograde.connectors.files._values import as_flag, as_number
from annograde.core import (
    Annotation,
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

_LINE = re.compile(r"\s*(?:-?[\d.,]+(?:e[-+]?\d+)?[ \t]+){8}[^\W\d]")
_HEADER = re.compile(r"\s*'?(?:imagesource|gsd|acquisition dates?)'?\s*:", re.IGNORECASE)
_FOLDER = re.compile(r"labeltxt|annfiles", re.IGNORECASE)


def is_dota(text: str) -> bool:
    """Whether any of the first lines is DOTA's header, or eight numbers and a word."""
    return any(_LINE.match(line) or _HEADER.match(line) for line in text[:1024].splitlines()[:3])


def read_dota(text: str, path: Path, options: ReadOptions) -> Dataset:
    """The one record of a file, which is named as its image is. A region's id is its line."""
    regions = tuple(
        _region(line.split(), number)
        for number, line in enumerate(text.splitlines(), 1)
        if line.strip() and not _HEADER.match(line)
    )
    return Dataset((ImageRecord(path.stem, (Annotation(regions=regions),), origin=OtherNames(())),))


def _recognises(text: str, path: Path) -> bool:
    return is_dota(text) or (not text.strip() and any(map(_FOLDER.match, path.parts[-3:-1])))


def _region(words: list[str], number: int) -> Region:
    name = words[8:]
    difficult = name.pop() if len(name) > 1 and name[-1].isdigit() else None
    return Region(
        str(number),
        read_shape(_shape, words),
        " ".join(name) or None,
        attributes={"difficult": 1} if as_flag(difficult) else {},
    )


def _shape(words: list[str]) -> Shape:
    if len(words) < 9:
        raise ItemError("the line should have eight coordinates and a class")
    return as_rotated_box(Polygon(((as_vertices(list(map(as_number, words[:8]))),),)))


READER = FileReader("dota", "DOTA", "text", _recognises, read_dota, always, beside=True)
