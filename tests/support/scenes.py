"""Drawn images whose right outlines are known, and COCO files of them."""

import json

import numpy as np
from PIL import Image

from annograde.core import Ellipse, Polygon, Window, rasterise

SIZE = (240, 160)
OBJECT = Ellipse(110, 80, 50, 36)


def scene(*objects, size=SIZE, seed=0):
    """Orange objects on blue, under mild noise. By default, the one `OBJECT`."""
    pixels = np.full((size[1], size[0], 3), (50, 90, 150), dtype=float)
    for shape in objects or (OBJECT,):
        pixels[rasterise(shape, Window(0, 0, *size))] = (230, 150, 50)
    pixels += np.random.default_rng(seed).normal(0, 5, pixels.shape)
    return pixels.clip(0, 255).astype(np.uint8)


def outline(shape=OBJECT, *, shift=0.0, grow=1.0):
    """A 32-point polygon on an ellipse, moved right by `shift` pixels and scaled by `grow`."""
    moved = Ellipse(shape.x + shift, shape.y, shape.radius_x * grow, shape.radius_y * grow)
    return Polygon.from_rings(moved.outline[::3].round(2))


def write_coco(folder, images, name="annotations.json"):
    """Write `scene`s into `folder/images` and their COCO file; return the file.

    `images` maps each file name to its annotations: polygons, or dicts of COCO keys, in which a
    `segmentation` may be a polygon. Annotation ids count from 1.
    """
    (folder / "images").mkdir(parents=True, exist_ok=True)
    coco = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "disc"}]}
    for image_id, (file_name, entries) in enumerate(images.items(), 1):
        Image.fromarray(scene(seed=image_id)).save(folder / "images" / file_name)
        coco["images"].append(
            {"id": image_id, "file_name": file_name, "width": SIZE[0], "height": SIZE[1]}
        )
        for entry in entries:
            keys = dict(entry) if isinstance(entry, dict) else {"segmentation": entry}
            if isinstance(keys.get("segmentation"), Polygon):
                keys["segmentation"] = [p[0].ravel().tolist() for p in keys["segmentation"].parts]
            ids = {"id": len(coco["annotations"]) + 1, "image_id": image_id, "category_id": 1}
            coco["annotations"].append(ids | keys)
    (folder / name).write_text(json.dumps(coco))
    return folder / name
