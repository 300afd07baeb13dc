"""Handing a file, or the files of a folder, to the reader of their format."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from annograde.connectors import label_studio, tables
from annograde.connectors.common.documents import problem_of
from annograde.connectors.common.folders import walk
from annograde.connectors.common.names import suffix_of
from annograde.connectors.common.own_results import is_own_result
from annograde.core import Dataset, InputError, Problem, Progress, ReadOptions, counted

from ._recognise import TABLE_SUFFIXES, UnknownFormatError, open_file
from .formats.coco.reader import other_kind, read_coco
from .formats.labelme import read_labelme, read_labelme_xml
from .formats.yolo.reader import read_yolo

# Beside COCO's `instances_*` lie files that describe the same objects again.
_COCO_COMPANIONS = ("person_keypoints_", "stuff_", "panoptic_", "image_info_", "labels_")
_GROUPS = {
    ".json": "json",
    ".xml": "xml",
    **dict.fromkeys((".txt", ".yaml", ".yml"), "yolo"),
    **dict.fromkeys(TABLE_SUFFIXES, "table"),
}
_GROUPS_OF_FORMAT = {
    None: ("json", "yolo", "xml", "table"),
    "coco": ("json",),
    "labelme": ("json", "xml"),
    "label-studio": ("json", "table"),
    "yolo": ("yolo",),
    "csv": ("table",),
}


@dataclass(frozen=True, slots=True)
class ReadFile:
    """A file's records, before their images are sought. `per_image` files are one of many."""

    format: str
    path: Path
    dataset: Dataset
    per_image: bool = False


def read_paths(paths: Sequence[Path], options: ReadOptions, progress: Progress) -> list[ReadFile]:
    """Read what the user named. A bad file is refused, unless each holds only one image."""
    files, failures = [], {}
    label_files: dict[Path, list[Path]] = defaultdict(list)
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if path.is_dir():
            files += _read_folder(path, options, progress)
            continue
        try:
            name, document = open_file(path, options.source_format)
            if name == "yolo" and path.suffix.lower() == ".txt":
                label_files[path.parent].append(path)
            else:
                files.append(_read(name, document, path, options))
        except InputError as error:
            failures[path] = error
    for folder, (first, *siblings) in label_files.items():
        files.append(ReadFile("yolo", folder, read_yolo(first, options, siblings)))
    if failures and not (files and all(file.per_image for file in files)):
        raise next(iter(failures.values()))
    return [_with_failures(files[0], failures), *files[1:]]


def _read_folder(folder: Path, options: ReadOptions, progress: Progress) -> list[ReadFile]:
    """Read a folder's JSON files; or else its YOLO labels, its XML files, or its tables."""
    groups: dict[str, list[Path]] = defaultdict(list)
    for parent, _, names in walk(folder, options.passed_over):
        for name in names:
            group = _GROUPS.get(suffix_of(name))
            if group in ("json", "table") and is_own_result(parent / name):
                continue
            if group and not (group == "yolo" and groups[group]):
                groups[group].append(folder if group == "yolo" else parent / name)
    if any(path.name.startswith("instances_") for path in groups["json"]):
        groups["json"] = [p for p in groups["json"] if not p.name.startswith(_COCO_COMPANIONS)]
    refusals: list[InputError] = []
    for group in _GROUPS_OF_FORMAT[options.source_format]:
        files, failures = _read_all(groups[group], options, progress)
        if len(formats := sorted({file.format for file in files})) > 1:
            raise InputError(f"{folder}: holds {' and '.join(formats)}; choose one with --from")
        if files:
            return [_with_failures(files[0], failures), *files[1:]]
        refusals += failures.values()
    refusals.sort(key=lambda error: isinstance(error, UnknownFormatError))
    raise refusals[0] if refusals else InputError(f"{folder}: holds no annotation files")


def _read_all(
    paths: Sequence[Path], options: ReadOptions, progress: Progress
) -> tuple[list[ReadFile], dict[Path, InputError]]:
    files, failures = [], {}
    for done, path in enumerate(paths, 1):
        try:
            name, document = open_file(path, "yolo" if path.is_dir() else None)
            if name == "coco" and (why := other_kind(document)):
                raise UnknownFormatError(f"{path}: {why}")
            if options.source_format in (None, name) or name == "csv":
                files.append(_read(name, document, path, options))
        except InputError as error:
            failures[path] = error
        progress("Reading", done, len(paths))
    return files, failures


def _with_failures(file: ReadFile, failures: dict[Path, InputError]) -> ReadFile:
    """A damaged file among many is a problem, and one of another kind only worth a note."""
    problems: list[Problem] = []
    unknown = []
    for path, error in failures.items():
        if isinstance(error, UnknownFormatError):
            unknown.append(path.name)
        else:
            problems.append(problem_of(path, error))
    notes = file.dataset.notes
    if unknown:
        notes += (f"passed over {counted(len(unknown), 'file')} of no known format: {unknown[0]}",)
    dataset = replace(
        file.dataset,
        problems=(*problems, *file.dataset.problems),
        notes=notes,
        files=(*file.dataset.files, *failures),
    )
    return replace(file, dataset=dataset)


def _read(name: str, document: Any, path: Path, options: ReadOptions) -> ReadFile:
    file = _parsed(name, document, path, options)
    own = () if path.is_dir() else (path,)
    return replace(file, dataset=replace(file.dataset, files=(*own, *file.dataset.files)))


def _parsed(name: str, document: Any, path: Path, options: ReadOptions) -> ReadFile:
    match name:
        case "coco":
            return ReadFile(
                name, path, read_coco(document, path, options), "images" not in document
            )
        case "labelme" if isinstance(document, Element):
            return ReadFile(name, path, read_labelme_xml(document, path), per_image=True)
        case "labelme":
            return ReadFile(name, path, read_labelme(document, path), per_image=True)
        case "label-studio":
            dataset = label_studio.read_export(document, path, options)
            return ReadFile(name, path, dataset, per_image=isinstance(document, dict))
        case "yolo":
            return ReadFile(name, path, read_yolo(path, options))
        case _:
            return _read_table(path, options)


def _read_table(path: Path, options: ReadOptions) -> ReadFile:
    if not (options.image_column or options.annotator_column or options.keyword_column):
        table = tables.read_rows(path, names=("annotation_id",))
        if label_studio.is_csv_export(table.header):
            rows = [list(table.header), *(cells for _, cells in table.rows)]
            return ReadFile("label-studio", path, label_studio.read_csv_export(rows, path, options))
    return ReadFile("csv", path, tables.read_table(path, options))
