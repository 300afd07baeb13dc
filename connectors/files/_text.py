"""Listing files, and reading them as text and as JSON within stated limits."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import jiter

from annograde.core import InputError, Problem

MAX_FILE_BYTES = 2 << 30
"""Bytes in one annotation file."""

MAX_NESTING = 200
"""Levels of lists and objects in a JSON file. The parser enforces it."""


MANIFEST = "manifest.json"
"""The file in which an export describes itself."""

TOOL = "annograde"
"""The value of a manifest's first key, by which we know our own."""


def walk(folder: Path) -> Iterator[tuple[Path, tuple[str, ...], list[str]]]:
    """Each folder in a tree, with the steps to it and its files' names, in order.

    Hidden files are left out, and so are exports that were written into the tree.
    """
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        steps = here.relative_to(folder).parts
        if here.resolve() in seen or (steps and MANIFEST in names and _is_ours(here / MANIFEST)):
            folders.clear()
            continue
        seen.add(here.resolve())
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        if MANIFEST in names and _is_ours(here / MANIFEST):
            names.remove(MANIFEST)
        yield here, steps, sorted(name for name in names if not name.startswith("."))


def _is_ours(manifest: Path) -> bool:
    with suppress(OSError), manifest.open("rb") as file:
        return f'"tool": "{TOOL}"'.encode() in file.read(64)
    return False


def problem_of(path: Path, error: InputError) -> Problem:
    """The refusal of one file among many, as an item that failed."""
    return Problem(str(path), str(error).removeprefix(f"{path}: "))


def read_text(path: Path, most_bytes: int = MAX_FILE_BYTES) -> str:
    """A Unicode file's text. Raises `InputError`."""
    try:
        with path.open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > most_bytes:
                raise InputError(f"{path}: is larger than the limit of {most_bytes >> 20:,} MB")
            content = file.read()
        return content.decode(json.detect_encoding(content))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"{path}: is not Unicode text; save it as UTF-8") from error


def read_json(path: Path) -> Any:
    """A JSON document. NaN is let through, so that it costs one region and not the file."""
    try:
        return jiter.from_json(read_text(path).encode(), allow_inf_nan=True)
    except ValueError as error:
        if "recursion" in str(error):
            raise InputError(f"{path}: nests more than {MAX_NESTING} levels deep") from error
        if not path.stat().st_size:
            raise InputError(f"{path}: is empty") from error
        fault = "is cut short" if "EOF" in str(error) else "is not valid JSON"
        raise InputError(f"{path}: {fault}: {error}") from error
