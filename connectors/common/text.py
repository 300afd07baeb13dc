"""Where a file's bytes become text, for every reader."""

import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path

from bs4.dammit import UnicodeDammit

from annograde.core import InputError

MAX_FILE_BYTES = 2 << 30
"""Bytes in one annotation file."""

# Tried in order, unless the file starts with a byte order mark. Statistical detectors misread
# files with as little text as labels have, even UTF-8. Latin-1 fits any bytes, so ends the list.
_TRIED = ("utf-8", "gb2312", "cp1252", "latin-1")
_NAMES = {"gb2312": "GBK", "cp1252": "Windows-1252", "utf-16le": "UTF-16", "utf-16be": "UTF-16"}
_NOT_ASCII = re.compile(r"[A-Za-z]{0,20}[^\x00-\x7f][^\x00-\x40]{0,20}")

# It warns of undecodable characters in a file that is empty but for its byte order mark.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


@dataclass(frozen=True, slots=True)
class Text:
    """A file's text, and the encoding that it was read in."""

    path: Path
    content: str
    encoding: str

    @property
    def notes(self) -> tuple[str, ...]:
        """For the summary: any encoding but UTF-8, with a word by which to tell if it is right."""
        if self.encoding == "utf-8":
            return ()
        note = f"{self.path.name} was read as {_NAMES.get(self.encoding, self.encoding)}"
        if not self.encoding.startswith("utf") and (word := _NOT_ASCII.search(self.content)):
            note += f"; if '{word[0]}' is misspelt, save it as UTF-8"
        return (note,)


def read_bytes(path: Path, most_bytes: int = MAX_FILE_BYTES) -> bytes:
    """A file's content. Raises `InputError`, at once if the file is past the limit."""
    try:
        with path.open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > most_bytes:
                raise InputError(f"{path}: is larger than the limit of {most_bytes >> 20:,} MB")
            return file.readall()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error


def read_text(path: Path, most_bytes: int = MAX_FILE_BYTES) -> Text:
    """A file in UTF-8, UTF-16, GBK or Windows-1252, with its own line ends. Raises `InputError`."""
    decoded = UnicodeDammit(read_bytes(path, most_bytes), user_encodings=_TRIED)
    content = decoded.unicode_markup or ""
    if decoded.original_encoding == "latin-1" or "\0" in content:
        raise InputError(
            f"{path}: is not text in UTF-8, UTF-16, GBK or Windows-1252; save it as UTF-8"
        )
    return Text(path, content, decoded.original_encoding or "utf-8")
