"""Where a YOLO dataset keeps its label files, and which image each belongs to."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from annograde.connectors.common.folders import walk
from annograde.connectors.common.names import (
    Steps,
    folded,
    image_stem,
    match_images,
    path_steps,
    suffix_of,
)
from annograde.connectors.common.own_folders import lexical
from annograde.connectors.common.splits import split_among, split_in, split_named
from annograde.connectors.common.text import read_text
from annograde.core import IMAGE_SUFFIXES, ImageRecord

_IMAGES = ("images", "jpegimages", "image", "imgs", "img")
_LABELS = ("labels", "label")


class Pair(NamedTuple):
    """A label file, the images that it could belong to, or both.

    `name` has no suffix. It is `declared` if a description or a list of images leads to it.
    """

    name: str
    label: Path | None
    images: Sequence[Path]
    split: str | None
    declared: bool = False


def twin(path: Path, *, of_labels: bool = False) -> Path | None:
    """The path with its last `images` changed to `labels`, or the reverse, if that exists."""
    own, others = (_LABELS, _IMAGES) if of_labels else (_IMAGES, _LABELS)
    for folder in (path, *path.parents):
        if folder.name.lower() in own:
            present = os.listdir(folder.parent) if folder.parent.is_dir() else ()  # noqa: PTH208
            names = sorted((n for n in present if n.lower() in others), key=str.lower, reverse=True)
            found = (folder.parent / name / path.relative_to(folder) for name in names)
            return next(filter(Path.exists, found), None)
    return None


def resolve(written: str, bases: Sequence[Path]) -> Path | None:
    """A file or folder that a description names, often by its path on another computer.

    A folder of images counts as found where only its labels are.
    """
    steps = path_steps(written)
    ends = [steps[start:] for start in range(len(steps)) if ".." not in steps[start:]]
    candidates = [
        *(base.joinpath(*end) for end in ends if end == steps or len(end) > 1 for base in bases),
        *(base / written.replace("\\", "/") for base in bases),
        *(
            base.joinpath(*end)
            for end in ends[-1:]
            if end[0].lower() not in _IMAGES
            for base in bases
        ),
    ]
    found = (path for path in map(lexical, candidates) if os.path.exists(path) or _has_labels(path))  # noqa: PTH110
    return next(found, None)


def _has_labels(path: Path) -> bool:
    try:
        return not path.suffix and twin(path) is not None
    except OSError, ValueError:
        return False


def pairs_under(
    labels: Path, images: Path, passed_over: Sequence[Path], *, all_images: bool
) -> list[Pair]:
    """The text files under one folder with the images under another, which may be the same.

    With `all_images`, those that have no label file are included.
    """
    by_key: dict[Steps, list[Path]] = defaultdict(list)
    free: dict[Steps, ImageRecord] = {}
    for path, steps in _files(images, IMAGE_SUFFIXES, passed_over):
        by_key[key := _key(steps)].append(path)
        free[key] = ImageRecord(_name(steps), split=split_among((*images.parts[-2:], *steps[:-1])))
    pairs = []
    for path, steps in _files(labels, {".txt"}, passed_over):
        split = split_among((*labels.parts[-2:], *steps[:-1]))
        pairs.append(Pair(_name(steps), path, by_key.get(key := _key(steps), ()), split))
        free.pop(key, None)
    # Label Studio, for one, spells an image's name otherwise in its label file's.
    orphans = [at for at, pair in enumerate(pairs) if not pair.images]
    sought = [ImageRecord(pairs[at].name, split=pairs[at].split) for at in orphans]
    keys = list(free)
    for orphan, match in match_images(sought, list(free.values())).items():
        pair, image = pairs[orphans[orphan]], free.get(keys[match])
        if image and _may_be(pair, image):
            name = image.name if all_images else image_stem(pair.name)
            pairs[orphans[orphan]] = pair._replace(name=name, images=by_key[keys[match]])
            del free[keys[match]]
    if all_images:
        pairs += (Pair(image.name, None, by_key[key], image.split) for key, image in free.items())
    return pairs


def is_among_images(image: Path) -> bool:
    """Whether an image lies where a trainer looks: in `images/`, or in a split's folder there."""
    return any(step.lower() in _IMAGES for step in image.parts[-3:-1])


def listed_pairs(listing: Path, pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs that a list of images, such as `train.txt`, names.

    A line means those of `pairs` with its folder and stem; or else the file at its path; or else,
    since folders get renamed, those with its stem.
    """
    by_ending: dict[Steps, list[Pair]] = defaultdict(list)
    for pair in pairs:
        key = _key(((place := pair.label or pair.images[0]).parent / place.stem).parts)
        by_ending[key[-2:]].append(pair)
        by_ending[key[-1:]].append(pair)
    found = []
    for line in map(str.strip, read_text(listing).content.splitlines()):
        if suffix_of(line) in IMAGE_SUFFIXES:
            key = _key(path_steps(line.rpartition(".")[0]) or ("",))
            near = by_ending.pop(key[-2:], None)
            found += near or _pair_at(listing.parent / line) or by_ending.pop(key[-1:], [])
    return [pair._replace(split=split_in(listing.stem) or pair.split) for pair in found]


def _pair_at(image: Path) -> list[Pair]:
    if not os.path.isfile(image):  # noqa: PTH113 (it takes any text)
        return []
    label = (twin(image.parent) or image.parent) / f"{image.stem}.txt"
    return [Pair(image.stem, label if label.is_file() else None, [image], None)]


def pair_of(label: Path, images: Path | None) -> Pair:
    """One label file with its image. No folder is listed, since thousands may be named so."""
    folder = images or twin(label.parent, of_labels=True) or label.parent
    suffixes = sorted(IMAGE_SUFFIXES)
    for spelled in (suffixes, map(str.upper, suffixes)):
        if found := [path for s in spelled if (path := folder / f"{label.stem}{s}").is_file()]:
            break
    return Pair(label.stem, label, found, split_among(label.parts[-3:-1]))


def image_folder(labels: Path) -> tuple[Path, bool]:
    """The folder with the images for a folder of labels, and whether it holds no others."""
    within_labels = any(step.lower() in _LABELS for step in labels.parts[-2:])
    if within_labels and (own := twin(labels, of_labels=True)):
        return own, True
    if not any(_files(labels, IMAGE_SUFFIXES)):
        for parent in labels.parents[:2]:
            if (parent / "images").is_dir():
                return parent / "images", False
    return labels, True


def _files(
    folder: Path, suffixes: Collection[str], passed_over: Sequence[Path] = ()
) -> Iterator[tuple[Path, Steps]]:
    """Each file with one of the suffixes, and its steps from `folder`, less that suffix."""
    for parent, steps, names in walk(folder, passed_over):
        for name in names:
            if suffix_of(name) in suffixes:
                yield parent / name, (*steps, name.rpartition(".")[0])


def _key(steps: Steps) -> Steps:
    """What the paths of an image and of its label file have in common."""
    *folders, stem = map(folded, steps)
    return (*(step for step in folders if step not in _IMAGES and step not in _LABELS), stem)


def _name(steps: Steps) -> str:
    """The steps less the folders that every dataset has."""
    usual = (*_IMAGES, *_LABELS, "obj", "obj_train_data", "obj_valid_data")
    kept = (step for step in steps[:-1] if step.lower() not in usual and not split_named(step))
    return "/".join((*kept, steps[-1]))


def _may_be(pair: Pair, image: ImageRecord) -> bool:
    """Whether neither its split nor its folders speak against an image."""
    folders, own = (
        _key(path_steps(pair.name) or ("",))[:-1],
        _key(path_steps(image.name) or ("",))[:-1],
    )
    splits = {pair.split, image.split} - {None}
    return len(splits) < 2 and own[len(own) - len(folders) :] == folders
