"""Reading a folder for each class, as torchvision's `ImageFolder` and Ultralytics do."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from annograde.connectors.common.folders import walk
from annograde.connectors.common.names import Steps, suffix_of, well_formed
from annograde.connectors.common.own_folders import IMAGE_FOLDERS
from annograde.connectors.common.readers import TreeReader, UnknownFormatError
from annograde.connectors.common.splits import split_in, split_named
from annograde.core import (
    IMAGE_SUFFIXES,
    Annotation,
    Dataset,
    ImageRecord,
    KeywordSet,
    LocalImage,
    ReadOptions,
)

QUESTION = "class"

_NAMES_SHOWN = 5


def read_class_folders(paths: Sequence[Path], options: ReadOptions) -> Dataset:
    """An image's keyword is its first folder that is no split, and that not all images share."""
    root = paths[0].absolute()
    images = {
        steps: names
        for _, steps, files in walk(root, options.passed_over)
        if (names := [name for name in files if suffix_of(name) in IMAGE_SUFFIXES])
    }
    splits = _split_folders(list(images))
    own = {
        steps: tuple(
            step
            for depth, step in enumerate(steps, 1)
            if steps[:depth] not in splits and step.lower() not in IMAGE_FOLDERS
        )
        for steps in images
    }
    levels = zip(*filter(None, own.values()), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    labels = {steps: well_formed("".join(rest[shared : shared + 1])) for steps, rest in own.items()}
    classes = sorted(set(labels.values()) - {""})
    if len(classes) < 2:
        raise UnknownFormatError(f"{paths[0]}: has no two folders of images, one for each class")
    records = []
    for steps, names in images.items():
        inner = (splits.get(steps[:depth]) for depth in range(len(steps), 0, -1))
        split = next(filter(None, inner), split_named(root.name))
        answer = KeywordSet(QUESTION, frozenset({(labels[steps],)}))
        work = (Annotation(keyword_sets=(answer,)),) if labels[steps] else ()
        for name in names:
            file = LocalImage(root.joinpath(*steps, name))
            records.append(ImageRecord("/".join((*steps, name)), work, file, split=split))
    shown = ", ".join(classes[:_NAMES_SHOWN]) + (", ..." if len(classes) > _NAMES_SHOWN else "")
    return Dataset(
        tuple(records),
        vocabularies={QUESTION: tuple((label,) for label in classes)},
        notes=(f"each folder of images was read as a class: {shown}",),
    )


def _split_folders(leaves: Sequence[Steps]) -> dict[Steps, str | None]:
    """The folders that stand for a split. A `train` among `bus` and `car` is a class."""
    children: dict[Steps, set[str]] = defaultdict(set)
    for steps in leaves:
        for depth, step in enumerate(steps):
            children[steps[:depth]].add(step)
    splits: dict[Steps, str | None] = {}
    for parent, names in children.items():
        named = [name for name in names if split_in(name)]
        if 2 * len(named) > len(names) or any((*parent, name) in children for name in named):
            # Beside the splits may lie images that belong to none, such as `pred/`.
            splits |= {(*parent, name): split_in(name) for name in names}
    return splits


READER = TreeReader("class-folders", read_class_folders)
