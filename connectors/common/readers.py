"""What the module of a format gives, so that its files are recognised and read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from annograde.core import Dataset, InputError, ReadOptions

from .folders import Folder

Syntax = Literal["json", "xml", "text", "csv"]
"""A file's content is parsed JSON, an XML element, text or, for any table, None."""


class UnknownFormatError(InputError):
    """A file or folder with no annotations that we know. Within a folder, it is passed over."""


@dataclass(frozen=True, slots=True)
class FileReader:
    """A format whose files are read one by one. Their images are sought afterwards.

    `name` is what `--from` takes. `recognises`, `read` and `per_image` are given a file's content
    and its path. `per_image` tells whether the file is one of many that hold an image each.
    With `beside`, such a file's image may lie beside it under the same stem. For a folder of
    such files, `split_lists` gives the text files that list the stems of each split.
    """

    name: str
    title: str
    syntax: Syntax
    recognises: Callable[[Any, Path], bool]
    read: Callable[[Any, Path, ReadOptions], Dataset]
    per_image: Callable[[Any, Path], bool] = lambda content, path: False
    beside: bool = False
    split_lists: Callable[[Path], Sequence[Path]] = lambda folder: ()


@dataclass(frozen=True, slots=True)
class TreeReader:
    """A format that is a tree of files. It finds its images itself.

    `read` is given one folder, or files of one folder that `claims` accepted. `marks` are the
    files of a tree that only this format would read. Unless `automatic`, it needs `--from`.
    """

    name: str
    read: Callable[[Sequence[Path], ReadOptions], Dataset]
    claims: Callable[[Path], bool] = lambda path: False
    marks: Callable[[Sequence[Folder]], Sequence[Path]] = lambda tree: ()
    automatic: bool = True


Reader = FileReader | TreeReader


def always(content: Any, path: Path) -> bool:
    return True
