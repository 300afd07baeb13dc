"""The export's folder: it appears whole or not at all, and only our own files are replaced."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from annograde._outputs.guard import check_writable
from annograde.connectors import MANIFEST, TOOL
from annograde.core import InputError, written_whole

Move = tuple[Path, Path]

_UNFINISHED = "unfinished"
"""The key of a manifest that stands while files are swapped: each name's possible checksums."""
_INDEXES = ("annotations.json", "data.yaml", "classes.csv", "tasks.json")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def written(path: Path, content: bytes) -> str:
    """Write a file, and give its checksum."""
    path.write_bytes(content)
    return hashlib.sha256(content).hexdigest()


class ExportFolder:
    """A folder to export to, with the `files` and the source's `images` of the export now in it.

    Making one refuses, before any work, a folder where `entries` would meet other people's files.
    """

    def __init__(self, path: Path, entries: Collection[str]) -> None:
        check_writable(path)
        self.path = path
        self.files, self.images = _listed(path)
        self._checked: set[tuple[Path, int, int]] = set()
        ours = {name.partition("/")[0] for name in self.files}
        for name in (MANIFEST, *entries):
            if name not in ours and not _is_vacant(path / name):
                raise InputError(_in_the_way(path / name))
        with _writing(path):
            self._unchanged_files()

    @contextmanager
    def drafted(self) -> Iterator[Path]:
        """Give a hidden folder whose content moves here on success, and goes on any failure."""
        out = self.path
        home = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
        scratch = home / f".annograde-{secrets.token_hex(4)}"
        with _writing(out):
            try:
                (scratch / "new").mkdir(parents=True)
                yield scratch / "new"
                if out.exists():
                    self._replace_earlier(scratch)
                else:
                    out.parent.mkdir(parents=True, exist_ok=True)
                    (scratch / "new").rename(out)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

    def _replace_earlier(self, scratch: Path) -> None:
        """Move the earlier export out and the new one in, or put everything back.

        The files that a reader opens first are the first to go and the last to come.
        """
        draft, manifest = scratch / "new", self.path / MANIFEST
        self.files, _ = _listed(self.path)
        if not self.files and os.path.lexists(manifest):
            raise InputError(_in_the_way(manifest))
        old = self._unchanged_files()
        leaving = [(path, scratch / str(number)) for number, path in enumerate(old)]
        coming = [
            move for move in _moves(draft, self.path, {*old, manifest}) if move[1] != manifest
        ]
        moves = sorted(leaving, key=_is_index, reverse=True) + sorted(coming, key=_is_index)
        with _unfinished(manifest, self.files, _listed(draft)[0]):
            _rename_all_or_none(moves)
        (draft / MANIFEST).replace(manifest)
        emptied = {folder for path in old for folder in path.relative_to(self.path).parents[:-1]}
        for folder in sorted(emptied, reverse=True):
            with suppress(OSError):
                (self.path / folder).rmdir()

    def _unchanged_files(self) -> list[Path]:
        """The earlier export's files, found by walking so that a manifest cannot lead outside."""
        found = []
        for folder, _, names in os.walk(self.path) if self.files else ():
            for path in (Path(folder, name) for name in names):
                if checksums := self.files.get(path.relative_to(self.path).as_posix()):
                    status = path.lstat()
                    state = path, status.st_size, status.st_mtime_ns
                    if path.is_symlink() or not (
                        state in self._checked or checksum(path) in checksums
                    ):
                        raise InputError(_in_the_way(path))
                    self._checked.add(state)
                    found.append(path)
        return found


def _listed(folder: Path) -> tuple[dict[str, list[str]], set[str]]:
    """The files that our manifest there lists, with their checksums, and its images' names."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["tool"] == TOOL and _UNFINISHED in manifest:
            return {**manifest[_UNFINISHED], MANIFEST: []}, set()
        if manifest["tool"] == TOOL:
            files = {name: [digest] for name, digest in manifest["files"].items()}
            return {**files, MANIFEST: []}, {entry["image"] for entry in manifest["images"]}
    return {}, set()


@contextmanager
def _unfinished(
    manifest: Path, old: Mapping[str, list[str]], new: Mapping[str, list[str]]
) -> Iterator[None]:
    """Own both exports' files meanwhile, so that a run after a kill can replace any mixture."""
    before = manifest.read_bytes() if old else None
    both = {name: [*old.get(name, ()), *new.get(name, ())] for name in {*old, *new}}
    try:
        with written_whole(manifest) as draft:
            draft.write_text(json.dumps({"tool": TOOL, _UNFINISHED: both}), encoding="utf-8")
        yield
    except BaseException:
        if before is None:
            manifest.unlink(missing_ok=True)
        else:
            with written_whole(manifest) as draft:
                draft.write_bytes(before)
        raise


def _rename_all_or_none(moves: list[Move]) -> None:
    done = []
    try:
        for source, target in moves:
            done.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(done):
            if not source.exists():
                target.rename(source)
        raise


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{out}: cannot be written: {error.strerror or error}") from error


def _is_vacant(path: Path) -> bool:
    """Whether nothing is there but empty folders."""
    if path.is_dir() and not path.is_symlink():
        return all(map(_is_vacant, path.iterdir()))
    return not os.path.lexists(path)


def _in_the_way(path: Path) -> str:
    return f"{path}: exists and is not as annograde wrote it; move it, or name another folder"


def _is_index(move: Move) -> bool:
    return move[0].name in _INDEXES


def _moves(draft: Path, folder: Path, leaving: set[Path]) -> Iterator[Move]:
    """The fewest renames that bring a draft's content into a folder."""
    for source in draft.iterdir():
        target = folder / source.name
        if target in leaving or not os.path.lexists(target):
            yield source, target
        elif source.is_dir() and target.is_dir() and not target.is_symlink():
            yield from _moves(source, target, leaving)
        else:
            raise InputError(_in_the_way(target))
