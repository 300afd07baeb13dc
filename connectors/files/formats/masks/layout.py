"""Which files of a tree are masks, and which image each belongs to."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from annograde.connectors.common.folders import Folder, walk
from annograde.connectors.common.names import image_stem, match_images, suffix_of
from annograde.connectors.common.own_folders import lexical
from annograde.connectors.common.splits import split_in, split_named
from annograde.core import IMAGE_SUFFIXES, ImageRecord, LocalImage, ReadOptions


def _folders(words: str) -> re.Pattern[str]:
    """Such a word as the whole name, or as a part of it: `train_masks`, `PedMasks`."""
    return re.compile(rf"(?:^|(?<=[\W_])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{{3}}))(?i:{words})(?![a-z])")


_MASKS = _folders(
    "masks?|labels?|annotations?|ann_dir|gt|ground[ _-]?truths?|segmentations?(?:class)?|trimaps"
)
_INSTANCES = re.compile(r"instances|SegmentationObject", re.IGNORECASE)
_IMAGES = _folders("images?|imgs?|img_dir|jpegimages|photos|frames|rgb|inputs?|data")
_PICTURES_OF_MASKS = re.compile(r"visuali[sz]|preview|overlay|thumb", re.IGNORECASE)
_LOSSY = (".jpg", ".jpeg")
_MASK_ENDING = re.compile(r"[_.-](?:mask|gt|seg|segmentation|label)$", re.IGNORECASE)


class Entry(NamedTuple):
    """A mask, its image and its mask of objects. At least one of the first two is there.

    It is `paired` if the two go together beyond doubt.
    """

    record: ImageRecord
    mask: Path | None = None
    instances: Path | None = None
    paired: bool = False


class _Sorted(NamedTuple):
    """A tree's image files by what they are. A record's name lacks what tells them apart."""

    images: list[ImageRecord]
    masks: list[ImageRecord]
    instances: list[ImageRecord]


def holds_only_masks(folder: Path) -> bool:
    """Whether a folder is named as `masks/` or `train_masks/` are, or is a split's in it."""
    return _above_masks(folder) is not None


def entries_in(root: Path, tree: Sequence[Folder], options: ReadOptions) -> list[Entry]:
    """A folder of masks alone has its images in `--images`, or in a neighbour named for them."""
    images, above = options.images and lexical(options.images), _above_masks(root)
    apart = images and not (images.is_relative_to(root) or root.is_relative_to(images))
    marked = _any_marked(tree)
    if not (marked or apart or above or options.source_format):
        return []
    files = _sort(tree, as_masks=not marked)
    places = [images] if images and (apart or not files.images) else []
    if above and not (images or files.images):
        places = [place for place in sorted(above.glob("*/")) if _is_for_images(place.name)]
    if places and files.masks:
        splits = {None, *(mask.split for mask in files.masks)}
        found = (image for place in places for image in _sort(walk(place)).images)
        files = files._replace(images=[i for i in found if i.split in splits or splits == {None}])
    return list(_entries(files))


def paired_masks(tree: Sequence[Folder]) -> list[Path]:
    """The files that are without doubt the masks of images in the tree."""
    entries = _entries(_sort(tree)) if _any_marked(tree) else ()
    return [entry.mask for entry in entries if entry.mask and entry.paired]


def _above_masks(folder: Path) -> Path | None:
    for place in (folder, folder.parent) if split_named(folder.name) else (folder,):
        rest, words = _MASKS.subn("", place.name)
        if words and (not (rest := rest.strip("_- ")) or split_named(rest)):
            return place.parent
    return None


def _is_for_images(name: str) -> bool:
    return bool(_IMAGES.search(name)) and not _MASKS.search(name)


def _any_marked(tree: Sequence[Folder]) -> bool:
    """Whether any image file is named as a mask, or lies where masks do."""
    for _, steps, names in tree:
        in_masks = any(map(_MASKS.search, steps))
        stems = (name.rpartition(".")[0] for name in names if suffix_of(name) in IMAGE_SUFFIXES)
        if any(in_masks or _MASK_ENDING.search(stem) for stem in stems):
            return True
    return False


def _sort(tree: Iterable[Folder], *, as_masks: bool = False) -> _Sorted:
    """With `as_masks`, every file is a mask, unless it lies among the instances."""
    found = _Sorted([], [], [])
    for path, steps, names in tree:
        if any(map(_PICTURES_OF_MASKS.search, steps)):
            continue
        usual = found.masks if as_masks or any(map(_MASKS.search, steps)) else found.images
        in_instances = any(map(_INSTANCES.fullmatch, steps))
        outer = path.parts[-len(steps) - 1]
        split = next(filter(None, map(split_in, reversed(steps))), None)
        split = split or split_named(_IMAGES.sub("", _MASKS.sub("", outer)).strip("_- "))
        kinds = (split_in, _MASKS.search, _IMAGES.search, _INSTANCES.fullmatch)
        own = [step for step in steps if not any(kind(step) for kind in kinds)]
        for name in (name for name in names if suffix_of(name) in IMAGE_SUFFIXES):
            stem, dot, suffix = name.rpartition(".")
            stem, marked = _MASK_ENDING.subn("", stem)
            kind = found.instances if in_instances else found.masks if marked else usual
            plain = "/".join((*own, stem + dot + suffix))
            kind.append(ImageRecord(plain, file=LocalImage(path / name), split=split))
    return found


def _entries(files: _Sorted) -> Iterator[Entry]:
    """Each mask with its image, and then the images that have none."""
    images = match_images(files.masks, files.images)
    instances = match_images(files.masks, files.instances)
    taken = set()
    for at, mask in enumerate(files.masks):
        objects = _path(files.instances[instances[at]]) if at in instances else None
        image = files.images[images[at]] if at in images else None
        if image is None or len({image.split, mask.split} - {None}) > 1:
            yield Entry(ImageRecord(mask.name, split=mask.split), _path(mask), objects)
            continue
        taken.add(images[at])
        # Photographs of faces lie in `mask/1.jpg` and `bare/1.jpg`.
        paired = suffix_of(mask.name) not in _LOSSY or image_stem(mask.name) == image_stem(
            image.name
        )
        yield Entry(replace(image, split=mask.split or image.split), _path(mask), objects, paired)
    yield from (Entry(image) for at, image in enumerate(files.images) if at not in taken)


def _path(record: ImageRecord) -> Path:
    path = record.fetch()
    assert isinstance(path, Path)
    return path
