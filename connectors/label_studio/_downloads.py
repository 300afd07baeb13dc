"""Downloading images, through a cache of bounded size that is checked against the source."""

import hashlib
import json
import os
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import httpx

from annograde.core import (
    MAX_IMAGE_BYTES,
    InputError,
    ItemError,
    cache_folder,
    written_whole,
)

from ._http import SHORT_WAITS, anonymous_client, cause_of, retried

MAX_CACHE_BYTES = 2 << 30
MAX_DOWNLOAD_SECONDS = 600
MAX_REDIRECTS = 5

Headers = dict[str, str]
Opener = Callable[[str, Headers], httpx.Response]
"""Starts a GET, whose body is still to be read."""

_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_SECONDS_GIVEN_UP = 30
_given_up: dict[bytes, tuple[float, str]] = {}
_trimming = threading.Lock()
_room: dict[Path, int] = {}


def open_anonymously(url: str, headers: Headers) -> httpx.Response:
    """A host found dead is left alone a while, or each of its images would wait in turn."""
    request = anonymous_client().build_request("GET", url, headers=headers)
    until, cause = _given_up.get(request.url.netloc, (0.0, ""))
    if time.monotonic() < until:
        raise ItemError(cause)
    return anonymous_client().send(request, stream=True)


def download(url: str, opener: Opener = open_anonymously, *, immutable: bool = False) -> bytes:
    """An image's bytes, or `ItemError`. Only the first request goes through `opener`.

    A saved copy is used if the source confirms it, or without asking if it is `immutable`.
    """
    name = hashlib.blake2b(url.encode(errors="replace"), digest_size=16).hexdigest()
    entry = cache_folder() / "images" / name
    conditions, saved = _load(entry)
    if saved and immutable:
        return saved
    content, conditions = _fetch(url, opener, conditions)
    if content is None:
        return saved
    if conditions or immutable:
        _save(entry, conditions, content)
    return content


def _fetch(url: str, opener: Opener, conditions: Headers) -> tuple[bytes | None, Headers]:
    try:
        return retried(lambda: _follow(url, opener, conditions), SHORT_WAITS)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, ItemError) as error:
        cause = cause_of(error)
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
            _given_up[error.request.url.netloc] = time.monotonic() + _SECONDS_GIVEN_UP, cause
        raise ItemError(f"the image cannot be downloaded: {cause}") from error


def _follow(url: str, opener: Opener, conditions: Headers) -> tuple[bytes | None, Headers]:
    """The content, None if it has not changed, and the headers that ask whether it has."""
    for _ in range(MAX_REDIRECTS + 1):
        with closing(opener(url, conditions)) as response:
            if response.status_code == 304 and conditions:
                return None, conditions
            if not response.has_redirect_location:
                given = response.raise_for_status().headers
                return _read(response), {b: given[a] for a, b in _VALIDATORS.items() if a in given}
            url, opener = str(response.url.join(response.headers["Location"])), open_anonymously
    raise ItemError(f"more than {MAX_REDIRECTS} redirects")


def _read(response: httpx.Response) -> bytes:
    too_large = ItemError(f"it has more than {MAX_IMAGE_BYTES:,} bytes")
    if int(response.headers.get("Content-Length", 0)) > MAX_IMAGE_BYTES:
        raise too_large
    deadline = time.monotonic() + MAX_DOWNLOAD_SECONDS
    chunks, size = [], 0
    for chunk in response.iter_bytes():
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_IMAGE_BYTES:
            raise too_large
        if time.monotonic() > deadline:
            raise ItemError(f"it takes more than {MAX_DOWNLOAD_SECONDS} seconds")
    return b"".join(chunks)


def _load(entry: Path) -> tuple[Headers, bytes]:
    """An entry is a line of JSON, with the headers that check it, and then the image."""
    try:
        with entry.open("rb") as file:
            entry.touch()
            return json.loads(file.readline()), file.read()
    except OSError, ValueError:
        return {}, b""


def _save(entry: Path, conditions: Headers, content: bytes) -> None:
    # A cache that cannot be written costs time, and nothing else.
    with suppress(OSError, InputError):
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with written_whole(entry) as draft, draft.open("wb") as file:
            file.writelines([json.dumps(conditions).encode(), b"\n", content])
            size = file.tell()
        with _trimming:
            _room[entry.parent] = _room.get(entry.parent, 0) - size
            if _room[entry.parent] < 0:
                _room[entry.parent] = _trim(entry.parent)


def _trim(folder: Path) -> int:
    """Drop the least recently used entries, and return the room that this leaves."""
    step = MAX_CACHE_BYTES // 10
    with os.scandir(folder) as found:
        entries = [(entry.stat(), entry.path) for entry in found if entry.name[0] != "."]
    kept = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        kept += status.st_size
        if kept > MAX_CACHE_BYTES - step:
            Path(path).unlink(missing_ok=True)
    return step
