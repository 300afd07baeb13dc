"""Reading YOLO: Ultralytics' `data.yaml`, Darknet's `obj.data`, or folders and `classes.txt`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from annograde.connectors.common.documents import problem_of, read_text
from annograde.connectors.common.image_files import UnclearImage
from annograde.connectors.common.names import suffix_of, well_formed
from annograde.connectors.common.splits import split_named
from annograde.connectors.files._recognise import CLASS_LISTS, UnknownFormatError, is_class_list
from annograde.connectors.files._values import as_whole
from annograde.core import (
    IMAGE_SUFFIXES,
    Annotation,
    Dataset,
    ImageFile,
    ImageRecord,
    InputError,
    ItemError,
    LocalImage,
    Problem,
    ReadOptions,
    counted,
    read_header,
)

from .layout import Pair, image_folder, listed_pairs, pair_of, pairs_under, resolve, twin
from .lines import (
    LineFormat,
    are_rotated_boxes,
    looks_like_labels,
    read_lines,
    with_rotated_boxes,
)

MAX_DESCRIPTION_BYTES = 2 << 20
"""Bytes in a `data.yaml`."""

_MOST_CLASSES = 100_000


@dataclass(slots=True)
class _Description:
    """What a dataset says of itself. `places` are its splits, with a folder or list of images."""

    bases: list[Path]
    names: dict[int, str] = field(default_factory=dict)
    places: list[tuple[str | None, str]] = field(default_factory=list)
    task: str | None = None
    keypoint_numbers: int = 0
    files: list[Path] = field(default_factory=list)


def read_yolo(path: Path, options: ReadOptions, siblings: Sequence[Path] = ()) -> Dataset:
    """Read a dataset from its description, its list of classes, a folder or label files.

    `siblings` are further text files in the folder of `path`. An image with an empty label file
    has no objects, and one with no label file is unlabelled.
    """
    images = options.images
    path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    folder = path if path.is_dir() else path.parent
    is_description = path.suffix.lower() in (".yaml", ".yml", ".data") and path.is_file()
    own = _describe(path) if is_description else _description_in(path)
    description = own or _description_near(folder, below=path.is_dir())
    notes: list[str] = []
    pairs = list(_described_pairs(own, images, notes)) if own else []
    if not pairs:
        notes.clear()
        texts = [folder / p.name for p in (path, *siblings) if not is_class_list(p)]
        if is_description or path.is_dir() or not texts:
            pairs = _folder_pairs(folder, images)
        else:
            pairs = [pair for text in texts for pair in _text_file_pairs(text, images)]
    form = LineFormat(dict(description.names), description.keypoint_numbers)
    problems: list[Problem] = []
    unwanted = {path.resolve() for path in options.passed_over}
    pairs = [
        p
        for p in pairs
        if not (p.label and unwanted and unwanted & {p.label, *p.label.parents} - {folder})
    ]
    unique = {pair.label or pair.images[0]: pair for pair in reversed(pairs)}
    found = (_record(pair, form, problems) for pair in reversed(unique.values()))
    records = list(filter(None, found))
    if not any(record.annotations for record in records):
        if problems:
            raise InputError(str(problems[0]))
        raise UnknownFormatError(f"{path}: no label file of YOLO was found")
    if description.task == "obb" or (not description.task and are_rotated_boxes(records)):
        records = list(map(_oriented, records))
    if description.names and (unnamed := len(form.names) - len(description.names)):
        notes.append(f"{counted(unnamed, 'class number')} had no name, and stand for themselves")
    if description.keypoint_numbers:
        notes.append("the boxes were read without their keypoints")
    return Dataset(
        tuple(records),
        _classes(form.names),
        problems=tuple(problems),
        notes=tuple(notes),
        files=(*description.files, *siblings, *(p.label for p in unique.values() if p.label)),
    )


def _describe(path: Path) -> _Description:
    """Read `data.yaml` or `obj.data`. Every value is taken as text, so a class may be "no"."""
    import yaml  # Only here, so that other formats do not wait for it.

    text = read_text(path, MAX_DESCRIPTION_BYTES).replace("\N{NO-BREAK SPACE}", " ").expandtabs(2)
    keys: Any
    if path.suffix.lower() == ".data":
        keys = {k: v.strip() for k, _, v in (line.partition("=") for line in text.splitlines())}
    else:
        try:
            keys = yaml.load(text, yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"{path}: is not valid YAML: line {line}: {error.problem}") from error
        except (yaml.YAMLError, RecursionError) as error:
            why = "it holds control characters, or nests too deeply"
            raise InputError(f"{path}: is not valid YAML: {why}") from error
    keys = {k.strip().lower(): v for k, v in keys.items()} if isinstance(keys, dict) else {}
    if "names" not in keys and "nc" not in keys:
        raise InputError(f"{path}: is not a YOLO description: it has no 'names'")
    root = resolve(keys["path"], [path.parent]) if isinstance(keys.get("path"), str) else None
    bases = [root, path.parent] if root else [path.parent]
    places = [
        (split_named(key), place)
        for key, value in sorted(keys.items(), key=lambda item: split_named(item[0]) != "train")
        for place in (value if isinstance(value, list) else [value])
        if split_named(key) and isinstance(place, str) and place not in ("", "null", "~")
    ]
    task = keys.get("task") if keys.get("task") in ("obb", "segment") else None
    names = keys.get("names")
    named = [
        resolve(place, bases)
        for place in (names, *(p for _, p in places))
        if isinstance(place, str)
    ]
    files = [path, *(file for file in named if file and file.is_file())]
    return _Description(
        bases, _names(names, bases), places, task, _product(keys.get("kpt_shape")), files
    )


def _product(shape: Any) -> int:
    if not (isinstance(shape, list) and len(shape) == 2 and all(isinstance(n, str) for n in shape)):
        return 0
    return (as_whole(shape[0]) or 0) * (as_whole(shape[1]) or 0)


def _names(given: Any, bases: Sequence[Path]) -> dict[int, str]:
    """Names by number, from a list, a mapping, or the file that lists them."""
    if isinstance(given, str):
        listing = resolve(given, bases)
        lines = read_text(listing).strip().splitlines() if listing and listing.is_file() else []
        given = [line for line in lines if line.strip()]
    numbered = given.items() if isinstance(given, dict) else enumerate(given or ())
    names: dict[int, str] = {}
    taken = set()
    for key, name in numbered:
        if (number := as_whole(key)) is not None and isinstance(name, str):
            name = well_formed(name).strip() or str(number)
            names[number] = f"{name} ({number})" if name in taken else name
            taken.add(name)
    return names


def _description_in(folder: Path) -> _Description | None:
    files = [*folder.glob("data.yaml"), *sorted(folder.glob("*.y*ml")), *folder.glob("*.data")]
    for path in files:
        with suppress(InputError):
            return _describe(path)
    if (folder / "data.yaml").is_file():
        return _describe(folder / "data.yaml")
    return None


def _description_near(folder: Path, *, below: bool) -> _Description:
    """The nearest description or list of classes, in the folder, below it or above it."""
    inner = chain(sorted(folder.glob("*/")), folder.glob("*/labels/"), folder.glob("labels/*/"))
    for place in chain([folder], inner if below else (), folder.parents[:2]):
        if description := _description_in(place):
            return description
        for pattern in CLASS_LISTS:
            for listing in sorted(place.glob(pattern)):
                return _Description([place], _names(listing.name, [place]), files=[listing])
    return _Description([folder])


def _described_pairs(
    description: _Description, images: Path | None, notes: list[str]
) -> Iterator[Pair]:
    for split, written in description.places:
        place = resolve(written, description.bases)
        if place is None:
            notes.append(f"the {split} split was not found: {written}")
            continue
        if place.is_file():
            pairs = listed_pairs(place, _folder_pairs(description.bases[0], images))
        else:
            other = _elsewhere(images, place)
            pairs = pairs_under(twin(place) or place, other or place, all_images=not other)
        yield from (pair._replace(split=split) for pair in pairs)


def _folder_pairs(folder: Path, images: Path | None) -> list[Pair]:
    usual, only_ours = image_folder(folder)
    other = _elsewhere(images, usual)
    return pairs_under(folder, other or usual, all_images=only_ours and not other)


def _elsewhere(images: Path | None, usual: Path) -> Path | None:
    """The folder that the user named, unless it only confirms the usual one."""
    if images and images.resolve() in (usual.resolve(), usual.resolve() / "images"):
        return None
    return images


def _text_file_pairs(path: Path, images: Path | None) -> list[Pair]:
    """The pairs of one label file, or of a list of images."""
    first = read_text(path).strip().partition("\n")[0].strip()
    if suffix_of(first) in IMAGE_SUFFIXES:
        return listed_pairs(path, _folder_pairs(path.parent, images))
    return [pair_of(path, images)]


def _record(pair: Pair, form: LineFormat, problems: list[Problem]) -> ImageRecord | None:
    """None for a text file that has no image and holds no labels, such as a README."""
    annotations: tuple[Annotation, ...] = ()
    if pair.label:
        try:
            text = read_text(pair.label)
        except InputError as error:
            if pair.images or "labels" in pair.label.parts:
                problems.append(problem_of(pair.label, error))
        else:
            empty = not text.strip() and "labels" in pair.label.parts[-3:]
            if pair.images or empty or looks_like_labels(text):
                annotations = (Annotation(regions=tuple(read_lines(text, form))),)
    if not (pair.images or annotations):
        return None
    file: ImageFile | None = LocalImage(pair.images[0]) if pair.images else None
    if len(pair.images) > 1:
        file = UnclearImage(f"its labels could be for {' or '.join(map(str, pair.images))}")
    name = well_formed(pair.name) + (pair.images[0].suffix if pair.images else "")
    return ImageRecord(name, annotations, file, relative=True, split=pair.split)


def _oriented(record: ImageRecord) -> ImageRecord:
    """Without the image's size, the corners stay a polygon."""
    try:
        return with_rotated_boxes(record, read_header(record.fetch()).size)
    except ItemError:
        return record


def _classes(names: dict[int, str]) -> dict[str, int]:
    """Every number up to the highest, so that an export keeps each where it is."""
    highest = max(names, default=-1)
    numbers = range(highest + 1) if highest < _MOST_CLASSES else sorted(names)
    return {names.get(number, str(number)): number for number in numbers}
