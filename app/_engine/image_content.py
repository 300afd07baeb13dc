"""An image's bytes and their digest, which keys all that the cache knows of it."""

import hashlib
import os
from functools import cached_property
from pathlib import Path

from annograde.core import MAX_IMAGE_BYTES, ItemError

from .cache import Cache


class ImageContent:
    """An image's content and its digest. An unchanged file is not read until it is needed."""

    def __init__(self, source: Path | bytes, cache: Cache) -> None:
        self._source = source
        self._status = None if isinstance(source, bytes) else _status(source)
        digest = self._status and cache.known_digest(self._status)
        self.digest = digest or hashlib.sha256(self.content).digest()
        if self._status and not digest:
            cache.remember_digest(self._status, self.digest)

    @cached_property
    def content(self) -> bytes:
        if isinstance(self._source, bytes):
            return self._source
        try:
            content = self._source.read_bytes()
        except OSError as error:
            raise ItemError(f"{self._source} cannot be read: {error.strerror}") from error
        if hasattr(self, "digest") and hashlib.sha256(content).digest() != self.digest:
            raise ItemError("the image changed during the run; score it again")
        return content


def _status(path: Path) -> os.stat_result:
    if not path.is_file():
        raise ItemError(f"image file not found: {path}")
    status = path.stat()
    if status.st_size > MAX_IMAGE_BYTES:
        raise ItemError(f"the image file is larger than {MAX_IMAGE_BYTES >> 20:,} MB")
    return status
