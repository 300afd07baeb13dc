"""Images that are not simply a file on disk."""

import base64
from dataclasses import dataclass
from pathlib import Path

from annograde.core import InputError, ItemError

from .documents import parse_json
from .text import read_text


@dataclass(frozen=True, slots=True)
class UnclearImage:
    """Stands for an image whose file cannot be told for certain."""

    why: str

    def fetch(self) -> Path:
        raise ItemError(self.why)


@dataclass(frozen=True, slots=True)
class EmbeddedImage:
    """The picture inside a LabelMe file, read again when needed so that few are in memory."""

    path: Path
    checksum: int

    def fetch(self) -> bytes:
        try:
            return base64.b64decode(parse_json(read_text(self.path))["imageData"])
        except (InputError, KeyError, TypeError, ValueError) as error:
            raise ItemError(f"the image inside {self.path} is damaged") from error
