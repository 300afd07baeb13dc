"""Telling from a path which split it belongs to."""

import re
from collections.abc import Sequence
from pathlib import Path

SPLITS = ("train", "val", "test")

_SPLIT = re.compile(
    r"(?<![a-z])(?:(?P<train>train(?:ing)?)|(?P<val>val(?:id(?:ation)?)?)|(?P<test>test(?:ing)?))"
    r"\d*(?![a-z])",
    re.IGNORECASE,
)
_GENERIC_FOLDERS = ("annotations", "labels", "labeltxt", "annfiles", "images")


def split_in(name: str) -> str | None:
    """`train`, `val` or `test`, where a name such as `instances_val2017` holds exactly one."""
    found = {match.lastgroup for match in _SPLIT.finditer(name)}
    return found.pop() if len(found) == 1 else None


def split_named(name: str) -> str | None:
    """The split that a folder's whole name stands for, as `valid` and `train2017` do."""
    match = _SPLIT.fullmatch(name)
    return match.lastgroup if match else None


def split_among(folders: Sequence[str]) -> str | None:
    """The split that the last of these folders to be named for one stands for."""
    return next(filter(None, map(split_named, reversed(folders))), None)


def split_of(path: Path) -> str | None:
    """The split of an annotation file, from its own name or else its folder."""
    folder = path.absolute().parent
    if folder.name.lower() in _GENERIC_FOLDERS:
        folder = folder.parent
    return split_in(path.stem) or split_named(folder.name)
