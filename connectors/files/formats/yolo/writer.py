"""Writing YOLO boxes, segments and oriented boxes, as Ultralytics reads them."""

from collections import Counter
from pathlib import PurePosixPath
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


def image_path(sample: Sample) -> str:
    return f"images/{sample.split}/{sample.file_name}"


def write(chosen: TrainingSet, task: Task) -> Output:
    """A label file for each image, empty if it has no object, and `data.yaml`."""
    for sample in chosen.samples:
        lines = []
        for region in sample.regions:
            assert isinstance(region.shape, Area)
            if overhangs(region.shape, sample.size):
                chosen.changes["regions cut at the image's edge"] += 1
            if isinstance(region.origin, Pose):
                chosen.changes["regions without their keypoints"] += 1
            points = _POINTS[task](region.shape, sample.size, chosen.changes)
            numbers = (points / sample.size).clip(0, 1).ravel().tolist()
            position = chosen.classes[region.label or NAMELESS_CLASS]
            lines.append(f"{position}{' %.6f' * len(numbers) % tuple(numbers)}\n")
        stem = PurePosixPath(sample.file_name).stem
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


def _centre_and_sides(shape: Area, size: Size, changes: Counter[str]) -> Vertices:
    bounds = shape.bounds
    if shape.kind != "box":
        changes["outlines as their bounding box"] += 1
        if overhangs(shape, size):
            bounds = bounds.of(_visible_vertices(shape, size))
    left, top, right, bottom = bounds.clipped(size)
    return np.array([[(left + right) / 2, (top + bottom) / 2], [right - left, bottom - top]])


def _outline(shape: Area, size: Size, changes: Counter[str]) -> Vertices:
    parts = parts_within(shape, size)
    if isinstance(shape, Box):
        changes["boxes as outlines of four corners"] += 1
    if len(parts) > 1 or len(parts[0]) > 1:
        changes["regions whose parts or holes are joined by thin bridges"] += 1
    return single_ring(parts)


def _corners(shape: Area, size: Size, changes: Counter[str]) -> Vertices:
    if isinstance(shape, Box):
        return shape.outline
    changes["outlines as their smallest rotated box"] += 1
    rectangle = shapely.oriented_envelope(shapely.linestrings(_visible_vertices(shape, size)))
    return np.resize(shapely.get_coordinates(rectangle), (4, 2))


def _visible_vertices(shape: Area, size: Size) -> Vertices:
    return np.concatenate([part[0] for part in parts_within(shape, size)])


_POINTS = {"detect": _centre_and_sides, "segment": _outline, "obb": _corners}
