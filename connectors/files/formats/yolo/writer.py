"""Writing YOLO boxes, segments and oriented boxes, as Ultralytics reads them."""

from collections import Counter
from typing import Literal

import numpy as np
import shapely
import yaml

from annograde.connectors.common.poses import Pose
from annograde.connectors.common.samples import NAMELESS_CLASS, Output, Sample, TrainingSet
from annograde.connectors.common.splits import SPLITS
from annograde.connectors.files._geometry import overhangs, parts_within, single_ring
from annograde.core import Area, Box, Size, Vertices

Task = Literal["detect", "segment", "obb"]
_Shares = tuple[float, ...]
"""Of the image's width and of its height, in turn."""


def image_path(sample: Sample) -> str:
    return f"images/{sample.split}/{sample.file_name}"


def write(chosen: TrainingSet, task: Task) -> Output:
    """A label file for each image, empty if it has no object, and `data.yaml`."""
    for sample in chosen.samples:
        lines, size = [], sample.size
        for region in sample.regions:
            assert isinstance(region.shape, Area)
            if overhangs(region.shape, size):
                chosen.changes["regions cut at the image's edge"] += 1
            if isinstance(region.origin, Pose):
                chosen.changes["regions without their keypoints"] += 1
            numbers = _NUMBERS[task](region.shape, size, chosen.changes)
            position = chosen.classes[region.label or NAMELESS_CLASS]
            lines.append(f"{position}{' %.6f' * len(numbers) % numbers}\n")
        stem = sample.file_name.rpartition(".")[0]
        yield f"labels/{sample.split}/{stem}.txt", "".join(lines).encode()
    used = {sample.split for sample in chosen.samples}
    # Without `path`, the folders are found beside this file, so the export can be moved.
    description = {
        **{split: f"images/{split}" for split in SPLITS if split in used},
        "task": task,
        "nc": len(chosen.classes),
        "names": {number: label for label, number in chosen.classes.items()},
    }
    yield "data.yaml", yaml.safe_dump(description, sort_keys=False).encode()


def _centre_and_sides(shape: Area, size: Size, changes: Counter[str]) -> _Shares:
    bounds = shape.bounds
    if shape.kind != "box":
        changes["outlines as their bounding box"] += 1
        if overhangs(shape, size):
            bounds = bounds.of(_visible_vertices(shape, size))
    left, top, right, bottom = bounds.clipped(size)
    width, height = size
    x, y = (left + right) / 2, (top + bottom) / 2
    return x / width, y / height, (right - left) / width, (bottom - top) / height


def _outline(shape: Area, size: Size, changes: Counter[str]) -> _Shares:
    parts = parts_within(shape, size)
    if isinstance(shape, Box):
        changes["boxes as outlines of four corners"] += 1
    if len(parts) > 1 or len(parts[0]) > 1:
        changes["regions whose parts or holes are joined by thin bridges"] += 1
    return _shares(single_ring(parts), size)


def _corners(shape: Area, size: Size, changes: Counter[str]) -> _Shares:
    if isinstance(shape, Box):
        return _shares(shape.outline, size)
    changes["outlines as their smallest rotated box"] += 1
    # GEOS divides by each side's squared length, which must not vanish.
    vertices = _visible_vertices(shape, size).round(12)
    rectangle = shapely.oriented_envelope(shapely.linestrings(vertices))
    return _shares(np.resize(shapely.get_coordinates(rectangle), (4, 2)), size)


def _shares(points: Vertices, size: Size) -> _Shares:
    return tuple((points / size).clip(0, 1).ravel().tolist())


def _visible_vertices(shape: Area, size: Size) -> Vertices:
    return np.concatenate([part[0] for part in parts_within(shape, size)])


_NUMBERS = {"detect": _centre_and_sides, "segment": _outline, "obb": _corners}
