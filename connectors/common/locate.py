"""Finding the image files that an annotation file names, and never another of the same name."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from annograde.core import IMAGE_SUFFIXES, ImageFile, ImageRecord, LocalImage

from .folders import walk
from .image_files import EmbeddedImage, UnclearImage
from .names import Steps, folded, path_steps, suffix_of, without_upload_prefix
from .splits import split_named

_IMAGE_FOLDERS = ("images", "image", "imgs", "img", "jpegimages", "data", "upload")
_ONLY_IMAGES = ("images", "upload")
_ANNOTATION_FOLDER = re.compile(r"ann|label|json|coco", re.IGNORECASE)
_LOOKALIKE_FOLDER = re.compile(r"mask|label|annot|segment|thumb|preview|visual", re.IGNORECASE)


class _Hit(NamedTuple):
    """A file, and how many steps from the end of a name its path shares."""

    path: Path
    length: int


class _Listing:
    """The entries of one folder."""

    def __init__(self, folder: Path) -> None:
        try:
            self.names = set(os.listdir(folder))  # noqa: PTH208 (no Path is needed for each)
        except (OSError, ValueError):
            self.names = set()

    @cached_property
    def images(self) -> dict[str, list[str]]:
        """The image files by their stem."""
        by_stem = defaultdict(list)
        for name in self.names:
            if suffix_of(name) in IMAGE_SUFFIXES:
                by_stem[name.rpartition(".")[0]].append(name)
        return by_stem

    @cached_property
    def _aliases(self) -> dict[str, list[str]]:
        aliases = defaultdict(list)
        for name in self.names:
            for alias in {plain := folded(name), without_upload_prefix(plain)}:
                aliases[alias].append(name)
        return aliases

    def entry(self, name: str) -> str | None:
        """The entry of this name, or the only one that differs by case or an upload prefix."""
        if name in self.names or name == "..":
            return name
        plain = without_upload_prefix(folded(name))
        found = self._aliases.get(folded(name)) or [
            other for other in self._aliases.get(plain, ()) if folded(other) == plain
        ]
        return found[0] if len(found) == 1 else None


class ImageFinder:
    """Looks for images beside annotation files, or in `folder` alone. Lists each folder once."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder and folder.absolute()
        self._listings: dict[Path, _Listing] = {}
        self._trees: dict[Path, dict[str, list[Steps]]] = {}

    def attach(self, records: Sequence[ImageRecord], source: Path) -> tuple[ImageRecord, ...]:
        """The records of the annotation file `source`, each with its image where that is found.

        All images come from one folder, so that a missing one is not replaced by a stranger.
        """
        sought = {
            at: path_steps(record.name) or ("",)
            for at, record in enumerate(records)
            if not isinstance(record.file, LocalImage | EmbeddedImage)
        }
        if not sought:
            return tuple(records)
        names = set(sought.values())
        root, hits = self._search(names, Path(os.path.abspath(source)), records[0].split)  # noqa: PTH100
        files = _unambiguous(hits, names)
        attached = list(records)
        for at, steps in sought.items():
            record = records[at]
            file = (None if self._folder else _as_written(record.name)) or files.get(steps)
            if file is None and root:
                file = UnclearImage(f"image file not found in {root}")
            if isinstance(file, LocalImage) or record.file is None:
                attached[at] = replace(record, file=file)
        return tuple(attached)

    def beside(self, record: ImageRecord, source: Path) -> ImageRecord:
        """A LabelMe record with the image that it names, or else the one named as its file is.

        Renaming both files leaves the old name inside. An embedded picture is always preferred.
        """
        folder, steps = source.absolute().parent, path_steps(record.name)
        suffix = suffix_of(record.name)
        namesakes = [
            name
            for name in self._listing(folder).images.get(source.stem, ())
            if suffix not in IMAGE_SUFFIXES or suffix_of(name) == suffix
        ]
        hit = self._along(folder, steps)
        if hit and hit.length == len(steps):
            path = hit.path
        elif len(namesakes) == 1:
            path, record = folder / namesakes[0], replace(record, name=namesakes[0])
        else:
            return record
        return record if record.file or self._folder else replace(record, file=LocalImage(path))

    def _search(
        self, names: set[Steps], source: Path, split: str | None
    ) -> tuple[Path | None, dict[Steps, _Hit]]:
        """The first usual place that has a whole name, or else the one with most ends of names."""
        for roots in self._places(source, split):
            best: tuple[Path | None, dict[Steps, _Hit]] = (None, {})
            for root in roots:
                hits = {steps: hit for steps in names if (hit := self._along(root, steps))}
                if any(hit.length == len(steps) for steps, hit in hits.items()):
                    best = root, hits
                    break
                best = (root, hits) if len(hits) > len(best[1]) else best
            for root in [best[0]] if best[0] else roots:
                if root == self._folder or root.name.lower() in _ONLY_IMAGES:
                    rest = names - best[1].keys()
                    deeper = {s: hit for s in rest if (hit := self._below(root, s, split))}
                    if deeper:
                        return root, best[1] | deeper
            if best[0]:
                return best
        return self._folder, {}

    def _places(self, source: Path, split: str | None) -> Iterator[list[Path]]:
        """Folders in order of likelihood: around the file, and then around its own folder."""
        near = source.parent
        for base in [self._folder] if self._folder else [near, near.parent]:
            usual = [folder for name in _IMAGE_FOLDERS for folder in self._child(base, name)]
            roots = [own for parent in usual for own in self._named_after(parent, source)]
            for parent in (*usual, base):
                for own in self._split_folders(parent, source, split):
                    roots += [*self._child(own, "images"), own]
            roots += [base, *usual] if self._folder else usual
            if base == near or _ANNOTATION_FOLDER.search(near.name):
                roots += [base, *self._named_after(base, source)]
            yield list(dict.fromkeys(roots))

    def _named_after(self, parent: Path, source: Path) -> list[Path]:
        """Subfolders named after the annotation file, as `default` is after `instances_default`."""
        words = source.stem.split("_")
        names = ("_".join(words[start:]) for start in range(len(words)))
        found = (folder for name in names for folder in self._child(parent, name))
        return [folder for folder in found if not _LOOKALIKE_FOLDER.search(folder.name)]

    def _split_folders(self, parent: Path, source: Path, split: str | None) -> list[Path]:
        """The subfolder for a split. Of `val2014` and `val2017`, only one that the path names."""
        if split is None:
            return []
        names = [name for name in self._listing(parent).names if split_named(name) == split]
        if len(names) > 1:
            names = [
                name for name in names if name in (source.parent.name, *source.stem.split("_"))
            ]
        return [parent / name for name in sorted(names)]

    def _listing(self, folder: Path) -> _Listing:
        if folder not in self._listings:
            self._listings[folder] = _Listing(folder)
        return self._listings[folder]

    def _child(self, folder: Path, name: str) -> list[Path]:
        entry = self._listing(folder).entry(name)
        return [folder / entry] if entry else []

    def _along(self, root: Path, steps: Steps) -> _Hit | None:
        """The longest end of the name that exists under `root`."""
        for start in range(len(steps)):
            found = [root]
            for step in steps[start:]:
                if not (found := self._child(found[0], step)):
                    break
            else:
                return _Hit(found[0], len(steps) - start)
        return None

    def _below(self, root: Path, steps: Steps, split: str | None) -> _Hit | None:
        """The only file at any depth whose path ends in the whole name."""
        if root not in self._trees:
            self._trees[root] = defaultdict(list)
            for _, between, files in walk(root):
                for name in () if any(map(_LOOKALIKE_FOLDER.search, between)) else files:
                    self._trees[root][without_upload_prefix(name)].append((*between, name))
        found = (
            path
            for path in self._trees[root].get(without_upload_prefix(steps[-1]), ())
            if steps[-1] in (path[-1], without_upload_prefix(path[-1]))
            and path[-len(steps) : -1] == steps[:-1]
            and not (split and any(split_named(step) not in (None, split) for step in path[:-1]))
        )
        first = next(found, None)
        return _Hit(root.joinpath(*first), len(steps)) if first and not next(found, None) else None


def _as_written(name: str) -> LocalImage | None:
    """An absolute path that exists on this machine."""
    absolute = name.startswith("/") or name[1:2] == ":"
    return LocalImage(Path(name)) if absolute and os.path.isfile(name) else None  # noqa: PTH113


def _unambiguous(hits: dict[Steps, _Hit], names: set[Steps]) -> dict[Steps, ImageFile]:
    """Each name's file, unless the part of the name that matched fits another name too."""
    endings = Counter(steps[start:] for steps in names for start in range(len(steps)))
    claims = Counter(hit.path for hit in hits.values())
    files: dict[Steps, ImageFile] = {}
    for steps, (path, length) in hits.items():
        if length == len(steps):
            certain = claims[path] == 1 or path.name == steps[-1]
        else:
            certain = claims[path] == 1 and endings[steps[-length:]] == 1
        why = f"{path} could be this image or another; name their folder with --images"
        files[steps] = LocalImage(path) if certain else UnclearImage(why)
    return files
