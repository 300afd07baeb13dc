"""Writing PNG masks: one of classes and one of objects for each image."""

from collections import Counter
from pathlib import PurePosixPath
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from annograde.connectors.common.samples import NAMELESS_CLASS, Output, Sample, TrainingSet
from annograde.connectors.files.formats.coco.writer import split_folder
from annograde.connectors.files.formats.keywords import csv_bytes
from annograde.core import Area, Box, InputError, covered_pixels

_MOST_REGIONS = np.iinfo(np.uint16).max


def write(chosen: TrainingSet) -> Output:
    """Grey PNG files: 0 is background, and the highest value marks pixels to ignore."""
    values = chosen.classes
    depth = np.uint8 if len(values) < np.iinfo(np.uint8).max else np.uint16
    ignore = int(np.iinfo(depth).max)
    for sample in chosen.samples:
        objects = _painted(sample, chosen.changes)
        labels = [ignore if r.crowd else values[r.label or NAMELESS_CLASS] for r in sample.regions]
        classes = np.array([0, *labels], depth)[objects]
        if any(region.crowd for region in sample.regions):
            objects[classes == ignore] = 0
        folder, stem = split_folder(sample.split), PurePosixPath(sample.file_name).stem
        yield f"{folder}masks/{stem}.png", _png(classes)
        yield f"{folder}instances/{stem}.png", _png(objects)
    legend = [(0, "background"), *((v, label) for label, v in values.items()), (ignore, "ignore")]
    yield "classes.csv", csv_bytes([("value", "label"), *legend])


def _painted(sample: Sample, changes: Counter[str]) -> NDArray[np.uint16]:
    """Each pixel's region, numbered from 1. Objects lie on crowds, and small ones on large."""
    if len(sample.regions) > _MOST_REGIONS:
        raise InputError(f"{sample.file_name}: a PNG holds at most {_MOST_REGIONS:,} regions")
    crops = []
    for number, region in enumerate(sample.regions, 1):
        assert isinstance(region.shape, Area)
        if isinstance(region.shape, Box) and not region.crowd:
            changes["boxes painted as filled rectangles"] += 1
        left, top, bits = covered_pixels(region.shape, sample.size)
        place = np.s_[top : top + bits.shape[0], left : left + bits.shape[1]]
        crops.append((not region.crowd, -np.count_nonzero(bits), number, place, np.packbits(bits)))
    canvas = np.zeros(sample.size[::-1], np.uint16)
    covered = set()
    for *_, number, place, packed in sorted(crops):
        view = canvas[place]
        inside = np.unpackbits(packed, count=view.size).reshape(view.shape).view(bool)
        if (beneath := view[inside]).any():
            covered.update(np.flatnonzero(np.bincount(beneath)).tolist())
        view[inside] = number
    changes.update({"regions partly covered by another": len(covered - {0})})
    return canvas


def _png(values: NDArray[Any]) -> bytes:
    return cv2.imencode(".png", values)[1].tobytes()
