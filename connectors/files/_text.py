"""Files as text and as JSON, within stated limits."""

import json
from pathlib import Path
from typing import Any

import jiter

from annograde.core import InputError

MAX_FILE_BYTES = 2 << 30
"""Bytes in one annotation file."""

MAX_NESTING = 200
"""Levels of lists and objects in a JSON file. The parser enforces it."""


def read_text(path: Path) -> str:
    """A Unicode file's text. Raises `InputError`."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: is larger than {MAX_FILE_BYTES >> 30} GiB; split it")
        content = path.read_bytes()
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
        fault = "is cut short" if "EOF" in str(error) else "is not valid JSON"
        raise InputError(f"{path}: {fault}: {error}") from error
