"""The guard on every output: nothing that we read, or did not write, is replaced."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from annograde.connectors import SourceLike, folded, is_own_result, source_paths
from annograde.core import Dataset, InputError

from .tables import check_table_path, holds_decisions

PathLike = str | os.PathLike[str]

# Under any other suffix, a later run might take the page for an image or for labels.
_REPORT_SUFFIXES = (".html", ".htm", "")


class Outputs:
    """The files that one run will write. Each method raises `InputError`, and none writes.

    Make it from all that the user named to be read, ask it for each output's path before any
    work, and show it what was pulled before scoring.
    """

    def __init__(self, *inputs: SourceLike | None) -> None:
        self._named = [path for one in inputs if one is not None for path in source_paths(one)]
        self._paths: list[Path] = []

    def table(self, name: PathLike) -> Path:
        """The path for a CSV, JSON or Parquet table."""
        path = self.file(name)
        check_table_path(path)
        return path

    def report(self, name: PathLike) -> Path:
        """The path for an HTML report."""
        path = self.file(name)
        if path.suffix.lower() not in _REPORT_SUFFIXES:
            raise InputError(f"{path}: a report's name must end in .html")
        return path

    def file(self, name: PathLike) -> Path:
        """The path for a result: nothing is there, or only an earlier result of ours."""
        path = Path(name).expanduser()
        if os.path.isdir(path):  # noqa: PTH112 (unlike Path's, it takes a name that is too long)
            raise InputError(f"{path}: is a folder; name a file to write")
        if any(_collide(path, other) for other in self._paths):
            raise InputError(f"{path}: is named for two outputs; give each its own file")
        check_writable(path.parent)
        _check_unread([path], self._named)
        _check_replaceable(path)
        self._paths.append(path)
        return path

    def protect(self, *datasets: Dataset) -> None:
        """Refuse if an output is among the files that these were read from.

        Images need no comparing, as none passes for a result of ours.
        """
        _check_unread(self._paths, (path for dataset in datasets for path in dataset.files))


def check_writable(folder: Path) -> None:
    """Refuse a folder that can be neither written in nor made."""
    home = next(p for p in (folder, *folder.absolute().parents) if os.path.lexists(p))
    if not home.is_dir():
        raise InputError(f"{home}: is not a folder")
    if not os.access(home, os.W_OK):
        raise InputError(f"{home}: cannot be written: permission denied")


def identity(path: Path) -> tuple[int, int] | None:
    """What all names of one file or folder share, whatever their links and letter case."""
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def _collide(one: Path, other: Path) -> bool:
    """Whether two paths are one, or one lies within the other, as Windows and macOS see them."""
    first, second = (Path(folded(os.path.realpath(path))) for path in (one, other))
    return first.is_relative_to(second) or second.is_relative_to(first)


def _check_unread(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    existing = {found: path for path in outputs if (found := identity(path))}
    for found in map(identity, inputs if existing else ()):
        if found in existing:
            raise InputError(
                f"{existing[found]}: is the source itself, or is read with it; write elsewhere"
            )


def _check_replaceable(path: Path) -> None:
    if not identity(path) or (path.is_file() and not path.stat().st_size):
        return
    if not (path.is_file() and is_own_result(path)):
        raise InputError(
            f"{path}: exists and is no result of annograde; move it, or write elsewhere"
        )
    if holds_decisions(path):
        raise InputError(f"{path}: holds a reviewer's decisions; move it, or write elsewhere")
