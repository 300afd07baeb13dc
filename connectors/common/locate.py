"""Finding the image files that an annotation file names, and never another of the same name."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from annograde.core import IMAGE_SUFFIXES, ImageFile, ImageRecord, LocalImage

from .folders import walk
from .image_files import EmbeddedImage, UnclearImage
from .names import Steps, image_stem, path_steps, spelled_alike, suffix_of, without_upload_prefix
from .own_folders import IMAGE_FOLDERS, OUTSIDE, OwnFolders, lexical
from .splits import split_named

_ONLY_IMAGES = ("images", "upload")
_LOOKALIKE_FOLDER = re.compile(r"mask|label|annot|segment|thumb|preview|visual", re.IGNORECASE)


_Owns = Callable[[Path], bool]


@dataclass(frozen=True, slots=True)
class OtherNames:
    """The origin of a record whose image is sought under these names if its own finds none."""

    names: tuple[str, ...]


class _Hit(NamedTuple):
    """A file, and how many steps from the end of a name its path shares."""

    path: Path
    length: int


class _Listing:
    """The entries of one folder."""

    def __init__(self, folder: Path) -> None:
        try:
            self.names = set(os.listdir(folder))  # noqa: PTH208 (no Path is needed for each)
        except OSError, ValueError:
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
            for alias in {plain := spelled_alike(name), without_upload_prefix(plain)}:
                aliases[alias].append(name)
        return aliases

    @cached_property
    def splits(self) -> dict[str | None, list[str]]:
        """The entries by the split that each is named for."""
        by_split = defaultdict(list)
        for name in self.names:
            by_split[split_named(name)].append(name)
        return by_split

    def entry(self, name: str) -> str | None:
        """The entry of this name, or the only one that differs by case or an upload prefix."""
        if name in self.names:
            return name
        found = self._aliases.get(spelled := spelled_alike(name), [])
        if not found and (plain := without_upload_prefix(spelled)) != spelled:
            found = [o for o in self._aliases.get(plain, ()) if spelled_alike(o) == plain]
        return found[0] if len(found) == 1 else None

    def image(self, name: str) -> str | None:
        """As `entry`; but a name without an image's suffix means the only image of that stem."""
        found = () if suffix_of(name) in IMAGE_SUFFIXES else self.images.get(name, ())
        return found[0] if len(found) == 1 else self.entry(name)


class ImageFinder:
    """Looks for images in a dataset's own folders, or in `folder` alone. Lists each folder once.

    Whatever lies in the folders that the user `named` as sources is the dataset's own too.
    """

    def __init__(self, folder: Path | None, named: Sequence[Path] = ()) -> None:
        self._folder = folder and lexical(folder)
        self._named = [lexical(path) for path in named]
        self._listings: dict[Path, _Listing] = {}
        self._trees: dict[tuple[Path, int], dict[Steps, list[Steps]]] = {}
        self._files_below = cache(_files_below)

    def attach(self, records: Sequence[ImageRecord], source: Path) -> tuple[ImageRecord, ...]:
        """The records of the annotation file `source`, each with its image where that is found.

        A split's images come from one folder, so that a missing one is not replaced by a stranger.
        """
        attached = list(records)
        by_split: dict[str | None, list[int]] = defaultdict(list)
        for at, record in enumerate(records):
            if not isinstance(record.file, LocalImage | EmbeddedImage):
                by_split[record.split].append(at)
        for split, positions in by_split.items():
            files = self._files([records[at].name for at in positions], lexical(source), split)
            for at, file in zip(positions, files, strict=True):
                if isinstance(file, LocalImage) or (file and records[at].file is None):
                    attached[at] = replace(records[at], file=file)
        return self._under_other_names(attached, source)

    def beside(self, record: ImageRecord, source: Path) -> ImageRecord:
        """A record with the image that it names, or else the one named as its file is.

        Renaming both files leaves the old name inside. An embedded picture is always preferred.
        """
        folder, steps = lexical(source).parent, path_steps(record.name)
        suffix = suffix_of(record.name)
        namesakes = [
            name
            for name in self._listing(folder).images.get(source.stem, ())
            if suffix not in IMAGE_SUFFIXES or suffix_of(name) == suffix
        ]
        hit = self._along(folder, steps, self._owner(folder))
        if hit and hit.length == len(steps):
            path = hit.path
        elif len(namesakes) == 1:
            path, record = folder / namesakes[0], replace(record, name=namesakes[0])
        else:
            return record
        return record if record.file or self._folder else replace(record, file=LocalImage(path))

    def _files(self, names: list[str], source: Path, split: str | None) -> list[ImageFile | None]:
        """Each name's file, or why it has none."""
        owns = self._owner(source.parent)
        sought = [path_steps(name) or ("",) for name in names]
        root, hits = self._search(set(sought), source, split, owns)
        found = _unambiguous(hits, set(sought))
        missing = UnclearImage(f"image file not found in {root}") if root else None
        files = []
        for name, steps in zip(names, sought, strict=True):
            file = found.get(steps)
            if name.startswith("/") or name[1:2] == ":" or ".." in steps:
                written = lexical((self._folder or source.parent) / name.replace("\\", "/"))
                if not owns(written):
                    file = file or (None if self._folder else UnclearImage(OUTSIDE))
                elif os.path.isfile(written):  # noqa: PTH113 (it takes any text)
                    file = LocalImage(written)
            files.append(file or missing)
        return files

    def _under_other_names(
        self, records: list[ImageRecord], source: Path
    ) -> tuple[ImageRecord, ...]:
        again = {
            at: replace(record, name=names[0], origin=OtherNames(names[1:]))
            for at, record in enumerate(records)
            if isinstance(record.origin, OtherNames)
            and (names := record.origin.names)
            and not isinstance(record.file, LocalImage)
        }
        retried = self.attach(list(again.values()), source) if again else ()
        for at, record in zip(again, retried, strict=True):
            if isinstance(record.file, LocalImage):
                records[at] = record
        return tuple(map(_with_suffix, records))

    def _owner(self, near: Path) -> _Owns:
        """Whether a path may be the image of an annotation file in the folder `near`."""
        if folder := self._folder:
            return lambda path: path.parts[: len(folder.parts)] == folder.parts
        own = OwnFolders(near)
        return lambda path: path in own or any(map(path.is_relative_to, self._named))

    def _search(
        self, names: set[Steps], source: Path, split: str | None, owns: _Owns
    ) -> tuple[Path | None, dict[Steps, _Hit]]:
        """The first usual place that has a whole name, or else the one with most ends of names."""
        for roots in self._places(source, split):
            best: tuple[Path | None, dict[Steps, _Hit]] = (None, {})
            for root in roots:
                hits = {steps: hit for steps in names if (hit := self._along(root, steps, owns))}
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
        own = OwnFolders(near)
        for base in (
            [self._folder] if self._folder else dict.fromkeys([near, near.parent, own.root])
        ):
            usual = [folder for name in IMAGE_FOLDERS for folder in self._child(base, name)]
            roots = [folder for parent in usual for folder in self._named_after(parent, source)]
            for parent in (*usual, base):
                for folder in self._split_folders(parent, source, split):
                    roots += [*self._child(folder, "images"), folder]
            roots += [base, *usual] if self._folder else usual
            if base in own:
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
        names = self._listing(parent).splits.get(split, [])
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

    def _along(self, root: Path, steps: Steps, owns: _Owns) -> _Hit | None:
        """The longest end of the name that exists under `root`, and is the dataset's own."""
        for start in range(len(steps)):
            found = [root]
            for step in steps[start:-1]:
                if not (
                    found := [found[0].parent] if step == ".." else self._child(found[0], step)
                ):
                    break
            else:
                name = self._listing(found[0]).image(steps[-1])
                if name and owns(path := found[0] / name):
                    return _Hit(path, len(steps) - start)
        return None

    def _below(self, root: Path, steps: Steps, split: str | None) -> _Hit | None:
        """The only file at any depth whose path ends in the whole name."""
        if (tree := self._trees.get((root, len(steps)))) is None:
            tree = self._trees[root, len(steps)] = defaultdict(list)
            for path in self._files_below(root):
                tree[_ending(path[-len(steps) :])].append(path)
        found = (
            path
            for path in tree.get(_ending(steps), ())
            if steps[-1] in (path[-1], without_upload_prefix(path[-1]), image_stem(path[-1]))
            and not (split and any(split_named(step) not in (None, split) for step in path[:-1]))
        )
        first = next(found, None)
        return _Hit(root.joinpath(*first), len(steps)) if first and not next(found, None) else None


def _files_below(root: Path) -> list[Steps]:
    usual = (f for f in walk(root) if not any(map(_LOOKALIKE_FOLDER.search, f.steps)))
    return [(*folder.steps, name) for folder in usual for name in folder.names]


def _ending(steps: Steps) -> Steps:
    return *steps[:-1], without_upload_prefix(image_stem(steps[-1]))


def _with_suffix(record: ImageRecord) -> ImageRecord:
    """A record that is named only after its annotation file takes the suffix of its image."""
    path = record.file.content if isinstance(record.file, LocalImage) else None
    if (
        isinstance(record.origin, OtherNames)
        and isinstance(path, Path)
        and path.stem == record.name
    ):
        return replace(record, name=path.name)
    return record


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
