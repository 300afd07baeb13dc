"""An image's bytes and their digest, which keys all that the cache knows of it."""

import hashlib
from functools import cached_property
from pathlib import Path

from annograde.core import ItemError, image_bytes, image_status

from .cache import Cache


class ImageContent:
    """An image's content and its digest. An unchanged file is not read until it is needed."""

    def __init__(self, source: Path | bytes, cache: Cache) -> None:
        self._source = source
        self._status = None if isinstance(source, bytes) else image_status(source)
        digest = self._status and cache.known_digest(self._status)
        self.digest = digest or hashlib.sha256(self.content).digest()
        if self._status and not digest:
            cache.remember_digest(self._status, self.digest)

    @cached_property
    def content(self) -> bytes:
        content = image_bytes(self._source)
        if hasattr(self, "digest") and hashlib.sha256(content).digest() != self.digest:
            raise ItemError("the image changed during the run; score it again")
        return content
