"""Annotation sets of any size, made by repeating real photographs with their real outlines."""

import io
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

_CLASSES = 80
_PICTURES = 4000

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


def write_like_coco(folder: Path, chosen: list[Scene], images: int, *, polygons: bool) -> Path:
    """A file with the keys, the names and the scattered order of COCO's `instances_train2017`."""
    random = np.random.default_rng(0)
    drawn = [
        [(ring + random.uniform(-0.4, 0.4, ring.shape)).round(2) for ring in rings]
        for _, rings in chosen
    ]
    shapes = [[_shape_keys(ring, polygons=polygons) for ring in rings] for rings in drawn]
    listings, entries = [], []
    for i in range(images):
        height, width = chosen[i % len(chosen)][0].shape[:2]
        listings.append(
            {"license": 1 + i % 8, "file_name": f"{i:012}.jpg", "height": height, "width": width}
            | {"coco_url": f"http://images.example/train2017/{i:012}.jpg", "id": i}
            | {"date_captured": f"2013-11-14 11:{i % 60:02}:{i // 60 % 60:02}"}
            | {"flickr_url": f"http://photos.example/3153/{i:010}_dbffe35b33_z.jpg"}
        )
        entries += [
            keys | {"image_id": i, "category_id": 1 + (i + at) % _CLASSES, "id": len(entries) + at}
            for at, keys in enumerate(shapes[i % len(chosen)])
        ]
    document = {
        "images": listings,
        "annotations": [entries[at] for at in random.permutation(len(entries))],
        "categories": [{"id": n, "name": f"class {n}"} for n in range(1, _CLASSES + 1)],
    }
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{'instances' if polygons else 'boxes'}_train2017.json"
    path.write_text(json.dumps(document))
    return path


def write_pictures(folder: Path, chosen: list[Scene], images: int, *, quality: int = 96) -> None:
    """The images of `write_like_coco`, by default as heavy as COCO's: 170 kB.

    Files all differ, and pictures do up to some thousands.
    """
    folder.mkdir(parents=True)
    period = _PICTURES // len(chosen) * len(chosen)
    for first in range(min(images, period)):
        moved = np.roll(chosen[first % len(chosen)][0], 3 * (first // len(chosen)), axis=1)
        Image.fromarray(moved).save(content := io.BytesIO(), "JPEG", quality=quality, subsampling=0)
        for i in range(first, images, period):
            (folder / f"{i:012}.jpg").write_bytes(content.getvalue() + str(i).encode())


def write_clips(folder: Path, clips: int, frames: int, *, one_file: bool) -> None:
    """Clips whose frames share their names, and the size of their files.

    Each has its own COCO file, or else one file names them all, a folder above their images.
    """
    Image.new("RGB", (64, 48)).save(content := io.BytesIO(), "JPEG")
    names: dict[Path, list[str]] = {}
    for clip, frame in itertools.product(range(clips), range(frames)):
        own, name = f"clip_{clip:04}", f"frame_{frame:03}.jpg"
        path = folder / (f"images/day/{own}" if one_file else f"{own}/images") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.getvalue() + f"{clip:06}{frame:06}".encode())
        home, listed = (folder, f"{own}/{name}") if one_file else (folder / own, name)
        names.setdefault(home, []).append(listed)
    for home, listed_names in names.items():
        numbered = list(enumerate(listed_names))
        box = {"category_id": 1, "bbox": [5, 5, 20, 20]}
        document = {
            "images": [{"id": i, "file_name": n, "width": 64, "height": 48} for i, n in numbered],
            "annotations": [{"id": i, "image_id": i} | box for i, _ in numbered],
            "categories": [{"id": 1, "name": "object"}],
        }
        (home / "annotations.json").write_text(json.dumps(document))


def _shape_keys(ring: Vertices, *, polygons: bool) -> dict[str, object]:
    box = [*ring.min(axis=0).tolist(), *np.ptp(ring, axis=0).round(2).tolist()]
    outline = {"segmentation": [ring.ravel().tolist()]} if polygons else {}
    return outline | {"area": box[2] * box[3] * 0.6, "iscrowd": 0, "bbox": box}


def _ring(shape: Area, pixels: Pixels) -> Vertices:
    bits = rasterise(shape, Window(0, 0, *pixels.shape[1::-1])).view(np.uint8)
    contours = cv2.findContours(bits, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.approxPolyDP(max(contours, key=cv2.contourArea), 0.8, True)[:, 0] + 0.5
