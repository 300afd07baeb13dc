"""Finding the image files that an annotation file names, and never another of the same name."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit

from annograde.core import IMAGE_SUFFIXES, ImageRecord, LocalImage

from ._image_files import EmbeddedImage, UnclearImage
from ._splits import split_named
from ._text import walk

Steps = tuple[str, ...]

_IMAGE_FOLDERS = ("images", "image", "imgs", "img", "jpegimages", "data", "upload")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def path_steps(name: str) -> Steps:
    """The folders and file name in a path from any system, or in a web address."""
    if re.match(r"[a-z][a-z0-9]+://[^\[\]]*$", name) and name.isascii():
        name = unquote(urlsplit(name).path)
    return tuple(step for step in re.split(r"[\\/]", name) if step not in ("", "."))


def without_upload_prefix(file_name: str) -> str:
    """A file's name before Label Studio put eight hexadecimal digits in front of it."""
    return _UPLOAD_PREFIX.sub("", file_name)


def folded(name: str) -> str:
    """The form in which Windows and macOS compare names."""
    return unicodedata.normalize("NFC", name).casefold()


class _Listing:
    """The entries of one folder."""

    def __init__(self, folder: Path) -> None:
        try:
            self.names = set(os.listdir(folder))  # noqa: PTH208 (no Path is needed for each)
        except (OSError, ValueError):
            self.names = set()

    @cached_property
    def _aliases(self) -> dict[str, list[str]]:
        aliases = defaultdict(list)
        for name in self.names:
            for alias in {folded(name), without_upload_prefix(folded(name))}:
                aliases[alias].append(name)
        return aliases

    @cached_property
    def images(self) -> dict[str, list[str]]:
        """The image files by their stem."""
        by_stem = defaultdict(list)
        for name in self.names:
            stem, dot, suffix = name.rpartition(".")
            if f"{dot}{suffix}".lower() in IMAGE_SUFFIXES:
                by_stem[stem].append(name)
        return by_stem

    def entry(self, name: str) -> str | None:
        """The entry of this name, or the only one that differs by case or an upload prefix."""
        if name in self.names:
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

        All images come from one folder: of the usual places, the one that holds most of them.
        """
        settled = [isinstance(r.file, LocalImage | EmbeddedImage) for r in records]
        names = [path_steps(r.name) for r, done in zip(records, settled, strict=True) if not done]
        sought = [r for r, done in zip(records, settled, strict=True) if not done]
        split = records[0].split if records else None
        best: list[tuple[Path, int] | None] = [None] * len(names)
        roots = list(dict.fromkeys(self._roots(source.absolute(), split)))
        searches = [(self._along, root) for root in roots]
        searches += [(self._below, root) for root in roots if self._is_for_images(root)]
        for search, root in searches:
            if all(best):
                break
            found = [search(root, steps, split) if steps else None for steps in names]
            if found.count(None) < best.count(None):
                best = found
        if not self._folder:
            best = [_as_written(r.name) or hit for r, hit in zip(sought, best, strict=True)]
        found_records = iter(_attached(sought, names, best))
        return tuple(
            r if done else next(found_records) for r, done in zip(records, settled, strict=True)
        )

    def beside(self, record: ImageRecord, source: Path) -> ImageRecord:
        """A LabelMe record with the image that it names, or else the one named as its file is.

        Renaming both files leaves the old name inside. An embedded picture is always preferred.
        """
        folder, steps = source.absolute().parent, path_steps(record.name)
        namesakes = self._listing(folder).images.get(source.stem, [])
        hit = self._along(folder, steps, None)
        if hit and hit[1] == len(steps):
            path = hit[0]
        elif len(namesakes) == 1:
            path, record = folder / namesakes[0], replace(record, name=namesakes[0])
        else:
            return record
        return record if record.file or self._folder else replace(record, file=LocalImage(path))

    def _roots(self, source: Path, split: str | None) -> Iterator[Path]:
        """The usual places, most likely first."""
        near = source.parent
        for base in [self._folder] if self._folder else [near, near.parent]:
            parents = [f for name in _IMAGE_FOLDERS for f in self._child(base, name)] + [base]
            for parent in parents:
                for own in self._own_folders(parent, source, split):
                    yield from self._child(own, "images")
                    yield own
            yield from parents

    def _own_folders(self, parent: Path, source: Path, split: str | None) -> list[Path]:
        """Subfolders named after the annotation file, as `val2017` is after `instances_val2017`."""
        words = source.stem.split("_")
        names = ["_".join(words[start:]) for start in range(len(words))]
        if split:
            others = sorted(n for n in self._listing(parent).names if split_named(n) == split)
            names += [source.parent.name] if source.parent.name in others else others
        return [folder for name in names for folder in self._child(parent, name)]

    def _is_for_images(self, root: Path) -> bool:
        """Whether all that lies below a folder is this dataset's images."""
        return root == self._folder or root.name.lower() in ("images", "upload")

    def _listing(self, folder: Path) -> _Listing:
        if folder not in self._listings:
            self._listings[folder] = _Listing(folder)
        return self._listings[folder]

    def _child(self, folder: Path, name: str) -> list[Path]:
        entry = ".." if name == ".." else self._listing(folder).entry(name)
        return [folder / entry] if entry else []

    def _along(self, root: Path, steps: Steps, split: str | None) -> tuple[Path, int] | None:
        """The longest end of the name that exists under `root`, and how many steps that has."""
        for start in range(len(steps)):
            found = [root]
            for step in steps[start:]:
                if not (found := self._child(found[0], step)):
                    break
            else:
                return found[0], len(steps) - start
        return None

    def _below(self, root: Path, steps: Steps, split: str | None) -> tuple[Path, int] | None:
        """As `_along`, or else the only file at any depth whose path ends in the whole name."""
        if direct := self._along(root, steps, split):
            return direct
        if root not in self._trees:
            self._trees[root] = defaultdict(list)
            for _, between, files in walk(root):
                for name in files:
                    if name[name.rfind(".") :].lower() in IMAGE_SUFFIXES:
                        self._trees[root][name].append((*between, name))
        found = (
            path
            for path in self._trees[root].get(steps[-1], ())
            if path[-len(steps) :] == steps
            and not (split and any(split_named(step) not in (None, split) for step in path[:-1]))
        )
        first = next(found, None)
        return (root.joinpath(*first), len(steps)) if first and not next(found, None) else None


def _as_written(name: str) -> tuple[Path, int] | None:
    """An absolute path that exists on this machine."""
    exists = name.startswith(os.sep) or name[1:2] == ":"
    return (Path(name), len(name)) if exists and os.path.isfile(name) else None  # noqa: PTH113


def _attached(
    records: Sequence[ImageRecord], names: list[Steps], hits: list[tuple[Path, int] | None]
) -> tuple[ImageRecord, ...]:
    """Give each record its file, unless the part of its name that matched fits another too."""
    endings = Counter(steps[start:] for steps in set(names) for start in range(len(steps)))
    claims = Counter(hit[0] for steps, hit in set(zip(names, hits, strict=True)) if hit)
    attached = []
    for record, steps, hit in zip(records, names, hits, strict=True):
        if hit:
            path, length = hit
            whole = length >= len(steps)
            shared = not whole and endings[steps[-length:]] > 1
            if not shared and (claims[path] == 1 or (whole and path.name == steps[-1])):
                record = replace(record, file=LocalImage(path))
            elif record.file is None:
                why = f"{path} could be this image or another; name their folder with --images"
                record = replace(record, file=UnclearImage(why))
        attached.append(record)
    return tuple(attached)
