"""Reading files as text and as JSON within stated limits."""

import json
import os
from pathlib import Path
from typing import Any

import jiter

from annograde.core import InputError, Problem

MAX_FILE_BYTES = 2 << 30
"""Bytes in one annotation file."""

MAX_NESTING = 200
"""Levels of lists and objects in a JSON file. The parser enforces it."""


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
