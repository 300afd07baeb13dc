"""The training data: images, and the masks of their objects."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from annograde.core import (
    Area,
    Bounds,
    InputError,
    Mask,
    Pixels,
    Polygon,
    load_image,
    written_whole,
)


@dataclass
class Picture:
    """An image with the masks that people drew, and further ones that the teacher proposed."""

    source: str
    name: str
    pixels: Pixels
    masks: Sequence[Area]
    proposals: Sequence[Area] = ()

    @property
    def key(self) -> str:
        return f"{self.source}/{self.name}"

    def is_backdrop(self, mask: Area) -> bool:
        """Whether a mask reaches two or more sides of the frame, as sky and ground do."""
        rows, columns = self.pixels.shape[:2]
        left, top, right, bottom = mask.bounds
        return sum(gap < 3 for gap in (left, top, columns - right, rows - bottom)) >= 2


def read_pictures(folder: Path) -> list[Picture]:
    """Read each `SOURCE/truth.json`, a COCO file whose images lie in `SOURCE/images`."""
    pictures: list[Picture] = []
    for file in sorted(folder.glob("*/truth.json")):
        coco = json.loads(file.read_bytes())
        masks = defaultdict(list)
        for annotation in coco["annotations"]:
            masks[annotation["image_id"]].append(_shape(annotation["segmentation"]))
        for image in coco["images"]:
            if drawn := masks.get(image["id"]):
                pixels = load_image(file.parent / "images" / image["file_name"])
                pictures.append(Picture(file.parent.name, image["file_name"], pixels, drawn))
    if not pictures:
        raise InputError(f"{folder} has no subfolder with a truth.json and images")
    return pictures


def write_lessons(pictures: list[Picture], path: Path) -> None:
    """Keep the masks that the teacher gave each picture."""
    lessons = {
        picture.key: [
            [(m.counts.decode(), m.grid, m.extent) for m in masks if isinstance(m, Mask)]
            for masks in (picture.masks, picture.proposals)
        ]
        for picture in pictures
    }
    with written_whole(path) as draft:
        draft.write_text(json.dumps(lessons))


def read_lessons(pictures: list[Picture], path: Path) -> None:
    """Give each picture the masks that `write_lessons` kept."""
    lessons = json.loads(path.read_bytes())
    for picture in pictures:
        if picture.key not in lessons:
            raise InputError(f"{path} lacks {picture.key}: it was made from other images")
        picture.masks, picture.proposals = (
            [Mask(counts.encode(), tuple(grid), Bounds(*extent)) for counts, grid, extent in masks]
            for masks in lessons[picture.key]
        )


def _shape(segmentation: Any) -> Area:
    if isinstance(segmentation, list):
        return Polygon.from_rings(*segmentation)
    rows, columns = segmentation["size"]
    return Mask(segmentation["counts"].encode(), (columns, rows), Bounds(0, 0, columns, rows))
