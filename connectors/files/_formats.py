"""The formats that can be exported."""

from functools import partial

from . import _coco_writer, _keywords_writer, _masks_writer, _rejects_writer, _yolo_writer
from ._samples import ExportFormat
from ._splits import SPLITS

_AREAS = frozenset({"polygon", "mask", "box", "rotated_box", "ellipse"})
_ALL = _AREAS | {"point", "line"}


def _yolo(task: _yolo_writer.Task) -> ExportFormat:
    write = partial(_yolo_writer.write, task=task)
    entries = ("data.yaml", "images", "labels")
    return ExportFormat(
        write, entries, _yolo_writer.image_path, _AREAS, crowds=False, by_stem=True, first_class=0
    )


EXPORT_FORMATS = {
    "coco": ExportFormat(
        _coco_writer.write,
        ("annotations.json", "images", *SPLITS),
        _coco_writer.image_path,
        _AREAS | {"point"},
    ),
    "yolo": _yolo("detect"),
    "yolo-seg": _yolo("segment"),
    "yolo-obb": _yolo("obb"),
    "masks": ExportFormat(
        _masks_writer.write,
        ("classes.csv", "images", "masks", "instances", *SPLITS),
        _coco_writer.image_path,
        _AREAS,
        by_stem=True,
        first_class=1,
    ),
    "keywords": ExportFormat(_keywords_writer.write, ("keywords.csv",), lambda _: None, _ALL),
    "label-studio": ExportFormat(
        _rejects_writer.write,
        ("tasks.json", "config.xml", "images"),
        _rejects_writer.image_path,
        _ALL,
    ),
}
"""By the name that `--format` takes."""
