"""Telling which format a file has, or saying what to do with one that we do not read."""

import shlex
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from annograde.connectors import label_studio
from annograde.connectors.common.documents import read_json, read_text
from annograde.connectors.common.names import suffix_of
from annograde.core import IMAGE_SUFFIXES, InputError

from .formats.coco.reader import is_coco
from .formats.labelme import is_labelme, is_labelme_xml
from .formats.yolo.lines import looks_like_labels

FORMATS = ("coco", "yolo", "labelme", "label-studio", "csv")
"""What `--from` takes."""

TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
CLASS_LISTS = ("classes.txt", "*.names", "*.labels", "labels.txt", "class_names.txt")

_BY_SUFFIX = {
    **dict.fromkeys((".yaml", ".yml", ".data", ".names", ".labels"), "yolo"),
    **dict.fromkeys(TABLE_SUFFIXES, "csv"),
    ".json": "json",
    ".xml": "xml",
}
_ADVICE = {
    **dict.fromkeys((".zip", ".gz", ".tgz", ".tar", ".7z", ".rar"), "is an archive; unpack it"),
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), "is a workbook; save it as CSV UTF-8"),
    **dict.fromkeys(IMAGE_SUFFIXES, "is an image; name the annotations, and add --images"),
}


class UnknownFormatError(InputError):
    """A file that holds no annotations that we know. Within a folder, it is passed over."""


def format_named(name: str | None) -> str | None:
    """The format that `--from` names."""
    if name is None:
        return None
    plain = name.strip().lower().replace("-", "").replace("_", "").replace(" ", "")
    known = {known.replace("-", ""): known for known in FORMATS}
    if plain not in known:
        raise InputError(f"--from: '{name}' is unknown; there are: {', '.join(FORMATS)}")
    return known[plain]


def open_file(path: Path, forced: str | None) -> tuple[str, Any]:
    """A file's format, and its document if it is JSON or XML."""
    if (advice := _ADVICE.get(path.suffix.lower())) and not path.is_dir():
        raise InputError(f"{path}: {advice}")
    syntax = forced if forced in ("yolo", "csv") else _BY_SUFFIX.get(path.suffix.lower())
    match syntax or _sniff(path):
        case "json":
            document = read_json(path)
            return forced or _json_format(document, path), document
        case "xml":
            return "labelme", _labelme_xml(path)
        case other:
            return other, None


def is_class_list(path: Path) -> bool:
    """Whether a file is named as YOLO's lists of classes are."""
    return any(Path(path.name.lower()).match(pattern) for pattern in CLASS_LISTS)


def _sniff(path: Path) -> str:
    text = read_text(path).lstrip()
    first = text.partition("\n")[0].strip()
    lists_images = suffix_of(first) in IMAGE_SUFFIXES
    one_column = not any(separator in first for separator in ",;\t")
    if (one_column and (is_class_list(path) or lists_images)) or looks_like_labels(text):
        return "yolo"
    return {"{": "json", "[": "json", "<": "xml", "": "yolo"}.get(text[:1], "csv")


def _json_format(document: Any, path: Path) -> str:
    if is_coco(document):
        return "coco"
    if is_labelme(document):
        return "labelme"
    if label_studio.is_export(document):
        return "label-studio"
    first = document[0] if isinstance(document, list) and document else document
    if isinstance(first, dict) and first.keys() >= {"image_id", "category_id"}:
        raise UnknownFormatError(f"{path}: holds COCO detections without the list of their images")
    if not document:
        raise UnknownFormatError(f"{path}: holds no annotations")
    raise UnknownFormatError(
        f"{path}: is not COCO, LabelMe or Label Studio JSON; load it into FiftyOne, "
        "and give fiftyone:NAME as the source"
    )


def _labelme_xml(path: Path) -> ElementTree.Element:
    try:
        root = ElementTree.fromstring(read_text(path).lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: is not valid XML: {error}") from error
    if is_labelme_xml(root):
        return root
    if root.tag == "annotation":
        raise InputError(_through_fiftyone(path, "Pascal VOC", "VOCDetectionDataset", path.parent))
    if root.tag == "annotations":
        raise InputError(_through_fiftyone(path, "CVAT XML", "CVATImageDataset", path))
    raise UnknownFormatError(f"{path}: is not LabelMe, Pascal VOC or CVAT XML")


def _through_fiftyone(path: Path, name: str, dataset_type: str, labels: Path) -> str:
    return (
        f"{path}: is {name}, which is read through FiftyOne. Run: fiftyone datasets create "
        f"--name NAME --type fiftyone.types.{dataset_type} --kwargs data_path=IMAGE_FOLDER "
        f"{shlex.quote(f'labels_path={labels}')} and then give fiftyone:NAME as the source"
    )
