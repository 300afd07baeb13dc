"""Which label files and images make up a YOLO dataset."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from annograde.connectors.common.names import suffix_of
from annograde.connectors.common.own_folders import OwnFolders, lexical
from annograde.connectors.common.text import read_text
from annograde.core import IMAGE_SUFFIXES, ReadOptions, counted

from .description import (
    DESCRIPTION_SUFFIXES,
    Description,
    describe,
    description_in,
    description_near,
    is_class_list,
)
from .layout import Pair, image_folder, listed_pairs, pair_of, pairs_under, resolve, twin


def find_pairs(paths: Sequence[Path], options: ReadOptions) -> tuple[Description, list[Pair]]:
    """The dataset of a description, a list of classes, a folder, or text files of one folder."""
    path = paths[0].resolve() if paths[0].is_dir() else paths[0].parent.resolve() / paths[0].name
    folder = path if path.is_dir() else path.parent
    is_description = path.suffix.lower() in DESCRIPTION_SUFFIXES and path.is_file()
    own = describe(path) if is_description else description_in(path)
    described = own or description_near(folder, below=path.is_dir())
    notes: list[str] = []
    pairs = list(_described_pairs(own, options, notes)) if own else []
    texts = [folder / p.name for p in paths if not is_class_list(p)]
    if pairs:
        described.notes += notes
    elif is_description or path.is_dir() or not texts:
        pairs = _folder_pairs(folder, options)
    else:
        pairs = [pair for text in texts for pair in _text_file_pairs(text, options)]
    unique = {pair.label or pair.images[0]: pair for pair in reversed(pairs)}
    return described, _confined(list(reversed(unique.values())), folder, described)


def _described_pairs(own: Description, options: ReadOptions, notes: list[str]) -> Iterator[Pair]:
    for split, written in own.places:
        place = resolve(written, own.bases)
        if place is None:
            notes.append(f"the {split} split was not found: {written}")
            continue
        if place.is_file():
            own.files.insert(0, place)
            pairs = listed_pairs(place, _folder_pairs(own.bases[0], options))
        else:
            other = _elsewhere(options.images, place)
            labels = twin(place) or place
            pairs = pairs_under(labels, other or place, options.passed_over, all_images=not other)
        yield from (pair._replace(split=split, declared=True) for pair in pairs)


def _folder_pairs(folder: Path, options: ReadOptions) -> list[Pair]:
    usual, only_ours = image_folder(folder)
    other = _elsewhere(options.images, usual)
    all_images = only_ours and not other
    return pairs_under(folder, other or usual, options.passed_over, all_images=all_images)


def _elsewhere(images: Path | None, usual: Path) -> Path | None:
    """The folder that the user named, unless it only confirms the usual one."""
    if not images or images.resolve() == usual.resolve() / "images":
        return None
    return None if usual.is_dir() and usual.resolve().is_relative_to(images.resolve()) else images


def _text_file_pairs(path: Path, options: ReadOptions) -> list[Pair]:
    """The pairs of one label file, or of a list of images."""
    first = read_text(path).content.strip().partition("\n")[0].strip()
    if suffix_of(first) not in IMAGE_SUFFIXES:
        return [pair_of(path, options.images)]
    pairs = listed_pairs(path, _folder_pairs(path.parent, options))
    return [pair._replace(declared=True) for pair in pairs]


def _confined(pairs: list[Pair], folder: Path, described: Description) -> list[Pair]:
    """Less the images that a description names elsewhere, unless they lie in a labelled dataset."""
    own = OwnFolders(folder)
    labelled = {pair.images[0].parent for pair in pairs if pair.label and pair.images}
    unlabelled = {pair.images[0].parent for pair in pairs if pair.declared and not pair.label}
    foreign = {
        place for place in unlabelled - labelled if lexical(place) not in own and not twin(place)
    }
    kept = [pair for pair in pairs if pair.label or pair.images[0].parent not in foreign]
    if foreign:
        described.notes.append(
            f"passed over {counted(len(pairs) - len(kept), 'image')} without labels outside the "
            f"dataset's folders, in {min(foreign)}"
        )
    return kept
