"""Sets of drawn images that all differ, large enough for the checks that compare."""

import json

import numpy as np
from PIL import Image

from annograde.core import Ellipse
from support.scenes import SIZE, scene

_CELLS = [(40 + 80 * column, 40 + 80 * row) for column in range(3) for row in range(2)]


def scattered(seed, count=3):
    """An image of some discs, and the `[x, y, width, height]` of each."""
    random = np.random.default_rng(seed)
    discs = [
        Ellipse(*(random.uniform(-12, 12, 2) + _CELLS[cell]), *random.uniform(12, 22, 2))
        for cell in random.permutation(len(_CELLS))[:count]
    ]
    boxes = [[d.bounds.left, d.bounds.top, d.bounds.width, d.bounds.height] for d in discs]
    return scene(*discs, seed=seed), np.round(boxes).tolist()


def grown(box, margin):
    x, y, width, height = box
    return [x - margin, y - margin, width + 2 * margin, height + 2 * margin]


def write_boxes(folder, seeds, draw=lambda box, number: {"bbox": box}, name="annotations.json"):
    """A COCO file of `scattered` images. `draw` gives the keys for each disc's box, or None."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    categories = [{"id": 1, "name": "disc"}, {"id": 2, "name": "ring"}]
    coco, number = {"images": [], "annotations": [], "categories": categories}, 0
    for seed in seeds:
        pixels, boxes = scattered(seed)
        Image.fromarray(pixels).save(folder / "images" / f"{seed}.png")
        size = {"width": SIZE[0], "height": SIZE[1]}
        coco["images"].append({"id": seed, "file_name": f"{seed}.png", **size})
        for box in boxes:
            number += 1
            if keys := draw(box, number):
                coco["annotations"].append(
                    {"id": number, "image_id": seed, "category_id": 1} | keys
                )
    (folder / name).write_text(json.dumps(coco))
    return folder / name
