"""Where our files go, and how they are written whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from ._errors import InputError


def cache_folder() -> Path:
    """The folder for saved scores and downloaded images. `ANNOGRADE_CACHE` moves it."""
    return Path(os.environ.get("ANNOGRADE_CACHE") or platformdirs.user_cache_dir("annograde"))


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Give a draft path that becomes `path` on success, and is removed on any failure."""
    draft = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error
