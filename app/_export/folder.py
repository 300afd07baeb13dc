"""The export's folder: it appears whole or not at all, and only our own files are replaced."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from annograde.connectors import MANIFEST, TOOL
from annograde.core import InputError

Move = tuple[Path, Path]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_folder(out: Path, entries: Collection[str], sources: Sequence[Path]) -> None:
    """Refuse, before any work, a folder in which the export would meet other people's files."""
    if os.path.lexists(out) and not out.is_dir():
        raise InputError(f"{out}: is not a folder")
    earlier = _earlier_files(out)
    ours = {name.partition("/")[0] for name in earlier}
    for name in (MANIFEST, *entries):
        if name not in ours and os.path.lexists(out / name):
            raise InputError(_in_the_way(out / name))
    for source in map(Path.resolve, sources):
        if earlier and source.is_relative_to(out.resolve()):
            inside = source.relative_to(out.resolve()).parts
            if not inside or inside[0] in ours:
                raise InputError(f"{out}: holds the source; name another folder to write")


@contextmanager
def drafted(out: Path) -> Iterator[Path]:
    """Give a hidden folder whose content moves to `out` on success, and goes on any failure."""
    home = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    scratch = home / f".annograde-{secrets.token_hex(4)}"
    try:
        try:
            (scratch / "new").mkdir(parents=True)
            yield scratch / "new"
            if out.exists():
                _replace_earlier(out, scratch)
            else:
                out.parent.mkdir(parents=True, exist_ok=True)
                (scratch / "new").rename(out)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise InputError(f"{out}: cannot be written: {error.strerror or error}") from error


def _earlier_files(out: Path) -> dict[str, str | None]:
    """The files that an earlier export lists, with their checksums."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        manifest = json.loads((out / MANIFEST).read_bytes())
        if manifest["tool"] == TOOL:
            return {**manifest["files"], MANIFEST: None}
    return {}


def _in_the_way(path: Path) -> str:
    return f"{path}: exists and is not as annograde wrote it; move it, or name another folder"


def _replace_earlier(out: Path, scratch: Path) -> None:
    """Move the earlier export out and the new one in, or put everything back.

    The files that a reader opens first are the first to go and the last to come.
    """
    old = _unchanged_files(out)
    leaving = [(path, scratch / str(number)) for number, path in enumerate(old)]
    coming = list(_moves(scratch / "new", out, set(old)))
    done = []
    try:
        for source, target in sorted(leaving, key=_is_index, reverse=True) + sorted(
            coming, key=_is_index
        ):
            done.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(done):
            if not source.exists():
                target.rename(source)
        raise
    emptied = {folder for path in old for folder in path.relative_to(out).parents[:-1]}
    for folder in sorted(emptied, reverse=True):
        with suppress(OSError):
            (out / folder).rmdir()


def _is_index(move: Move) -> bool:
    return move[0].name in (MANIFEST, "annotations.json", "data.yaml", "classes.csv", "tasks.json")


def _unchanged_files(out: Path) -> list[Path]:
    """The earlier export's files. They are found by walking, so a manifest cannot lead outside."""
    earlier = _earlier_files(out)
    found = []
    for folder, _, names in os.walk(out) if earlier else ():
        for path in (Path(folder, name) for name in names):
            name = path.relative_to(out).as_posix()
            if name in earlier:
                if path.is_symlink() or earlier[name] not in (None, checksum(path)):
                    raise InputError(_in_the_way(path))
                found.append(path)
    return found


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
