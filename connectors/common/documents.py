"""Parsing JSON and XML within stated limits."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import jiter

from annograde.core import InputError, Problem

from .text import Text

MAX_NESTING = 200
"""Levels of lists and objects in a JSON file. The parser enforces it."""

_NEXT_OBJECT = re.compile(r"\s*\{")
_DECLARATION = re.compile(r"<!(?:ENTITY|ATTLIST)")


def problem_of(path: Path, error: InputError) -> Problem:
    """The refusal of one file among many, as an item that failed."""
    return Problem(str(path), str(error).removeprefix(f"{path}: "))


def parse_json(text: Text) -> Any:
    """A JSON document, or the list of a file's lines where each is one. Raises `InputError`."""
    if not _is_json_lines(_filled(text)):
        return _json(text.content, f"{text.path}:")
    lines = enumerate(text.content.split("\n"), 1)
    return [_json(line, f"{text.path}: line {number}") for number, line in lines if line.strip()]


def _is_json_lines(content: str) -> bool:
    """Whether the first line is an object, and another follows."""
    end = content.find("\n")
    followed = end > 0 and content.startswith("{") and _NEXT_OBJECT.match(content, end)
    return bool(followed) and content[:end].rstrip().endswith("}")


def _filled(text: Text) -> str:
    if not (content := text.content.lstrip()):
        raise InputError(f"{text.path}: is empty")
    return content


def _json(content: str, where: str) -> Any:
    """NaN is let through, so that it costs one region and not the file."""
    try:
        return jiter.from_json(content.encode(), allow_inf_nan=True)
    except ValueError as error:
        if "recursion" in str(error):
            raise InputError(f"{where} nests more than {MAX_NESTING} levels deep") from error
        fault = "is cut short" if "EOF" in str(error) else "is not valid JSON"
        raise InputError(f"{where} {fault}: {error}") from error


def parse_xml(text: Text) -> ElementTree.Element:
    """The root element. Raises `InputError`."""
    if _DECLARATION.search(text.content):
        raise InputError(
            f"{text.path}: declares XML entities or defaults, which can expand without limit"
        )
    try:
        return ElementTree.fromstring(_filled(text))
    except ElementTree.ParseError as error:
        raise InputError(f"{text.path}: is not valid XML: {error}") from error
