"""Annotation sets of any size, made by repeating real photographs with their real outlines."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from outlines import read
from PIL import Image

from annograde.core import Area, Ellipse, Pixels, Vertices, Window, load_image, rasterise

REGIONS_EACH = 7

Scene = tuple[Pixels, list[Vertices]]


def scenes(coco: Path) -> Iterator[Scene]:
    """The file's photographs that have seven objects, with seven of them as polygons."""
    for record in read(coco).images:
        shapes = [r.shape for _, r in record.regions() if isinstance(r.shape, Area)]
        if len(shapes) >= REGIONS_EACH:
            pixels = load_image(record.fetch())
            yield pixels, [_ring(shape, pixels) for shape in shapes[:REGIONS_EACH]]


def enlarged(scene: Scene, size: tuple[int, int]) -> Scene:
    """The scene at a camera's size, with noise so that its file is as heavy as a camera's."""
    pixels, rings = scene
    large = cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC).astype(np.int16)
    large += np.random.default_rng(0).integers(-6, 7, (*large.shape[:2], 1), dtype=np.int16)
    scale = np.divide(size, pixels.shape[1::-1])
    return large.clip(0, 255).astype(np.uint8), [ring * scale for ring in rings]


def crowded(objects: int, annotators: int) -> Scene:
    """A grid of discs, each outlined a little differently by every annotator in turn."""
    across = int(np.ceil(np.sqrt(objects)))
    centres = [(20 + 40 * (i % across), 20 + 40 * (i // across)) for i in range(objects)]
    pixels = np.full((40 * across, 40 * across, 3), 70, np.uint8)
    for centre in centres:
        cv2.circle(pixels, centre, 13, (220, 160, 60), -1)
    random = np.random.default_rng(0)
    return pixels, [
        Ellipse(x, y, 13, 13).outline[::6] + random.normal(0, 1, (16, 2))
        for _ in range(annotators)
        for x, y in centres
    ]


def write_set(folder: Path, chosen: list[Scene], images: int, *, annotators: int = 1) -> Path:
    """Write so many images and their COCO file. No two have the same bytes, so none is cached."""
    (folder / "images").mkdir(parents=True)
    files = []
    for pixels, _ in chosen:
        Image.fromarray(pixels).save(folder / "images" / "0.jpg", quality=92)
        files.append((folder / "images" / "0.jpg").read_bytes())
    entries: list[dict[str, object]] = []
    annotations: list[dict[str, object]] = []
    repeated = itertools.cycle(zip(chosen, files, strict=True))
    for i, ((pixels, rings), content) in enumerate(itertools.islice(repeated, images)):
        (folder / "images" / f"{i}.jpg").write_bytes(content + f"{folder.name}{i}".encode())
        height, width = pixels.shape[:2]
        entries.append({"id": i, "file_name": f"{i}.jpg", "width": width, "height": height})
        annotations += [
            {"id": len(annotations) + at, "image_id": i, "category_id": 1}
            | {"annotator": str(at * annotators // len(rings))}
            | {"segmentation": [ring.round(1).ravel().tolist()]}
            for at, ring in enumerate(rings)
        ]
    categories = [{"id": 1, "name": "object"}]
    coco = {"images": entries, "annotations": annotations, "categories": categories}
    (folder / "annotations.json").write_text(json.dumps(coco))
    return folder / "annotations.json"


def _ring(shape: Area, pixels: Pixels) -> Vertices:
    bits = rasterise(shape, Window(0, 0, *pixels.shape[1::-1])).view(np.uint8)
    contours = cv2.findContours(bits, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.approxPolyDP(max(contours, key=cv2.contourArea), 0.8, True)[:, 0] + 0.5
