"""Sets of small drawn images with three classes, enough for the audit to learn from."""

import json

import numpy as np
from PIL import Image, ImageDraw

CLASSES = ("disc", "square", "triangle")
SIDE = 112
_COLOURS = ((235, 150, 50), (240, 240, 230), (200, 40, 60))
_CORNERS = [(56 * column, 56 * row) for column in range(2) for row in range(2)]


def shapes(seed, labels=None):
    """An image, the class and `[x, y, width, height]` of each object, and a box on nothing."""
    random = np.random.default_rng(seed)
    ground = random.uniform(30, 110, 3) + random.normal(0, 5, (SIDE, SIDE, 3))
    image = Image.fromarray(ground.clip(0, 255).astype(np.uint8))
    pen, objects = ImageDraw.Draw(image), []
    *corners, vacant = random.permutation(_CORNERS)
    for label, corner in zip(labels or random.integers(3, size=3).tolist(), corners, strict=False):
        width, height = random.integers(17, 25, 2).tolist()
        x, y = (corner + random.integers(8, 24, 2)).tolist()
        right, bottom = x + width - 1, y + height - 1
        if CLASSES[label] == "triangle":
            pen.polygon([(x, bottom), (right, bottom), (x + width // 2, y)], _COLOURS[label])
        else:
            (pen.rectangle if label else pen.ellipse)((x, y, right, bottom), _COLOURS[label])
        objects.append((label, [x, y, width, height]))
    return image, objects, [*(vacant + 18).tolist(), 20, 20]


def coco_of_shapes(folder, seeds):
    """Write the images, and return their COCO body. An annotation's id is 10 * seed + 0, 1 or 2."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    body = {"images": [], "annotations": []}
    body["categories"] = [{"id": i, "name": name} for i, name in enumerate(CLASSES)]
    for seed in seeds:
        image, objects, _ = shapes(seed)
        image.save(folder / "images" / f"{seed}.png")
        body["images"].append(
            {"id": seed, "file_name": f"{seed}.png", "width": SIDE, "height": SIDE}
        )
        body["annotations"] += [
            {"id": 10 * seed + at, "image_id": seed, "category_id": label, "bbox": box}
            for at, (label, box) in enumerate(objects)
        ]
    return body


def saved(body, path):
    path.write_text(json.dumps(body))
    return path
