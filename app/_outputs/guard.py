"""Checking where results will be written, before any work is done."""

import os
from pathlib import Path

from annograde.connectors import SourceLike, source_paths
from annograde.core import InputError

PathLike = str | os.PathLike[str]


def output_path(name: PathLike | None, *sources: SourceLike) -> Path | None:
    """The path of a file to write, unless writing it would replace a folder or annotations."""
    if name is None:
        return None
    path = Path(name).expanduser()
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a file to write")
    inputs = (p for source in sources for p in source_paths(source) if p.exists())
    if path.exists() and any(path.samefile(p) for p in inputs):
        raise InputError(f"{path}: is the source itself; name another file to write")
    return path
