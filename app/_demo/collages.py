"""Generated work of one annotator for the audit: boxes on cut-outs that lie on real textures."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from skimage import data

from .photographs import Photograph

CLASSES = ("coin", "eye", "badge")
# By the object's number. Each kind of error is made twice.
ERRORS = dict(
    zip(range(7, 160, 20), ("missing", "wrong_class", "misplaced", "no_object") * 2, strict=True)
)

_IMAGES = 40
_OBJECTS_PER_IMAGE = 4
_SIDE = 192
_CELL = _SIDE // 3
_SEED = 3


def collages(photographs: Sequence[Photograph]) -> tuple[dict[str, Image.Image], dict[str, Any]]:
    """The images by name, and their COCO body."""
    random = np.random.default_rng(_SEED)
    cut_outs = [list(_cut_outs(photographs, label)) for label in CLASSES]
    textures = [data.gravel(), data.grass(), data.brick()]
    images: dict[str, Image.Image] = {}
    annotations: list[dict[str, Any]] = []
    for image_id in range(_IMAGES):
        top, left = random.integers(512 - _SIDE, size=2)
        grey = textures[image_id % len(textures)][top : top + _SIDE, left : left + _SIDE, None]
        image = Image.fromarray((grey * random.uniform(0.3, 0.6, 3)).astype(np.uint8))
        *corners, vacant = _CELL * np.column_stack(
            np.divmod(random.permutation(9)[: _OBJECTS_PER_IMAGE + 1], 3)
        )
        for number, corner in enumerate(corners, image_id * _OBJECTS_PER_IMAGE):
            label = int(random.integers(len(CLASSES)))
            piece = cut_outs[label][random.integers(len(cut_outs[label]))]
            box = _paste(image, piece, corner.tolist(), random)
            for drawn, category in _drawn(box, label, ERRORS.get(number), vacant.tolist()):
                ids = {"id": len(annotations) + 1, "image_id": image_id, "category_id": category}
                annotations.append({**ids, "bbox": drawn})
        images[f"collage-{image_id + 1}.jpg"] = image
    size = {"width": _SIDE, "height": _SIDE}
    return images, {
        "images": [{"id": i, "file_name": name, **size} for i, name in enumerate(images)],
        "categories": [{"id": i, "name": name} for i, name in enumerate(CLASSES)],
        "annotations": annotations,
    }


def _cut_outs(photographs: Sequence[Photograph], wanted: str) -> Iterator[Image.Image]:
    for photograph in photographs:
        for ring in (ring for label, ring in photograph.objects if label == wanted):
            piece = Image.fromarray(photograph.pixels).convert("RGB")
            mask = Image.new("L", piece.size)
            ImageDraw.Draw(mask).polygon(ring.ravel().tolist(), fill=255)
            piece.putalpha(mask)
            yield piece.crop(piece.getbbox())


def _paste(
    image: Image.Image, piece: Image.Image, corner: list[int], random: np.random.Generator
) -> list[int]:
    """Lay the piece, turned and scaled, within the cell at `corner`, and give its box."""
    piece = piece.rotate(random.uniform(0, 360), Image.Resampling.BICUBIC, expand=True)
    piece = piece.crop(piece.getbbox())
    piece.thumbnail((random.uniform(26, 42),) * 2)
    x, y = (corner + random.integers(3, _CELL - np.array(piece.size) - 3)).tolist()
    image.paste(piece, (x, y), piece)
    return [x, y, *piece.size]


def _drawn(
    box: list[int], label: int, error: str | None, vacant: list[int]
) -> list[tuple[list[int], int]]:
    x, y, width, height = box
    match error:
        case "missing":
            return []
        case "wrong_class":
            return [(box, (label + 1) % len(CLASSES))]
        case "misplaced":
            return [([x + width // 3 * (1 if x < _SIDE / 2 else -1), y, width, height], label)]
        case "no_object":
            return [(box, label), ([vacant[0] + 16, vacant[1] + 16, 32, 30], label)]
    return [(box, label)]
