"""Which files of a tree are masks, and which image each belongs to."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from annograde.connectors.common.folders import Folder
from annograde.connectors.common.names import image_stem, match_images, suffix_of, well_formed
from annograde.connectors.common.splits import split_in
from annograde.core import IMAGE_SUFFIXES, ImageRecord, LocalImage


def _folders(words: str) -> re.Pattern[str]:
    """Such a word as the whole name, or as a part of it: `train_masks`, `PedMasks`."""
    return re.compile(rf"(?:^|(?<=[\W_])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{{3}}))(?i:{words})(?![a-z])")


_MASKS = _folders(
    "masks?|labels?|annotations?|ann_dir|gt|ground[ _-]?truths?|segmentations?(?:class)?|trimaps"
)
_INSTANCES = re.compile(r"instances|SegmentationObject", re.IGNORECASE)
_IMAGES = _folders("images?|imgs?|img_dir|jpegimages|photos|frames|rgb|inputs?")
_PICTURES_OF_MASKS = re.compile(r"visuali[sz]|preview|overlay|thumb", re.IGNORECASE)
_MASK_ENDING = re.compile(r"[_.-](?:mask|gt|seg|segmentation|label)$", re.IGNORECASE)


class Entry(NamedTuple):
    """A mask, its image and its mask of objects. At least one of the first two is there."""

    record: ImageRecord
    mask: Path | None = None
    instances: Path | None = None


class Sorted(NamedTuple):
    """A tree's image files by what they are. A record's name lacks what tells them apart."""

    images: list[ImageRecord]
    masks: list[ImageRecord]
    instances: list[ImageRecord]


def is_mask_folder(name: str) -> bool:
    """Whether a folder's name says that it holds masks."""
    return bool(_MASKS.search(name))


def is_image_folder(name: str) -> bool:
    """Whether a folder's name says that it holds the photographs."""
    return bool(_IMAGES.search(name)) and not is_mask_folder(name)


def sort_files(tree: Iterable[Folder], *, as_masks: bool = False) -> Sorted:
    """With `as_masks`, every file is a mask, unless it lies among the instances."""
    found = Sorted([], [], [])
    for path, steps, names in tree:
        if any(map(_PICTURES_OF_MASKS.search, steps)):
            continue
        in_masks = as_masks or any(map(is_mask_folder, steps))
        in_instances = any(map(_INSTANCES.fullmatch, steps))
        split = next(filter(None, map(split_in, reversed(path.parts[-len(steps) - 2 :]))), None)
        kinds = (split_in, is_mask_folder, is_image_folder, _INSTANCES.fullmatch)
        own = [step for step in steps if not any(kind(step) for kind in kinds)]
        for name in (name for name in names if suffix_of(name) in IMAGE_SUFFIXES):
            stem, marked = _MASK_ENDING.subn("", image_stem(name))
            kind = (
                found.instances
                if in_instances
                else found.masks
                if in_masks or marked
                else found.images
            )
            plain = well_formed("/".join((*own, stem + name[len(image_stem(name)) :])))
            kind.append(ImageRecord(plain, file=LocalImage(path / name), split=split))
    return found


def entries_of(files: Sorted) -> Iterator[Entry]:
    """Each mask with its image, and then the images that have none."""
    images, instances = (
        match_images(files.masks, others) for others in (files.images, files.instances)
    )
    for at, mask in enumerate(files.masks):
        image = files.images[images[at]] if at in images else None
        if image is None or len({image.split, mask.split} - {None}) > 1:
            images.pop(at, None)
            image = ImageRecord(mask.name)
        objects = path_of(files.instances[instances[at]]) if at in instances else None
        record = ImageRecord(image.name, file=image.file, split=mask.split or image.split)
        yield Entry(record, path_of(mask), objects)
    taken = set(images.values())
    yield from (Entry(image) for at, image in enumerate(files.images) if at not in taken)


def masks_in(tree: Sequence[Folder]) -> list[Path]:
    """The files that are named as masks, or lie where masks do."""
    return list(map(path_of, sort_files(tree).masks))


def path_of(record: ImageRecord) -> Path:
    path = record.fetch()
    assert isinstance(path, Path)
    return path
