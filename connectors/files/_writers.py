"""The formats that can be exported."""

from functools import partial

from annograde.connectors.common.samples import ALL_KINDS, AREA_KINDS, ExportFormat
from annograde.connectors.common.splits import SPLITS

from .formats import keywords
from .formats.coco import writer as coco
from .formats.masks import writer as masks
from .formats.yolo import writer as yolo


def _yolo(task: yolo.Task) -> ExportFormat:
    write = partial(yolo.write, task=task)
    entries = ("data.yaml", "images", "labels")
    return ExportFormat(
        write, entries, yolo.image_path, AREA_KINDS, crowds=False, by_stem=True, first_class=0
    )


WRITERS = {
    "coco": ExportFormat(
        coco.write,
        ("annotations.json", "images", *SPLITS),
        coco.image_path,
        AREA_KINDS | {"point"},
        poses=True,
    ),
    "yolo": _yolo("detect"),
    "yolo-seg": _yolo("segment"),
    "yolo-obb": _yolo("obb"),
    "masks": ExportFormat(
        masks.write,
        ("classes.csv", "images", "masks", "instances", *SPLITS),
        coco.image_path,
        AREA_KINDS,
        by_stem=True,
        first_class=1,
    ),
    "keywords": ExportFormat(keywords.write, ("keywords.csv",), lambda _: None, ALL_KINDS),
}
