"""Saved scores and report pictures, keyed by image content, geometry and scorer version.

The store is one SQLite file in write-ahead mode, which survives a killed process and serves several
runs at once. It only ever saves time, so when it cannot be used the run goes on without it.
"""

import hashlib
import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from annograde.core import Area, Box, Polygon, Size, cache_folder
from annograde.scorers import BUILT_IN, Measurement, scorer_version

MAX_CACHE_BYTES = 1 << 30

_REGIONS_PER_IMAGE = 20_000
_WRITES_PER_TRIM = 1000
_DAY = 86_400
# A file written twice within its clock's resolution keeps its times, so a new file is reread.
_SETTLED_SECONDS = 2


@dataclass(slots=True)
class ImageScores:
    """What is known of one image: its size as annotated, and measurements by shape digest."""

    size: Size
    stored: dict[str, list[Any]] = field(default_factory=dict)

    def get(self, digest: str) -> Measurement | None:
        if digest not in self.stored:
            return None
        scores, reason, suggestion, unusable = self.stored[digest]
        return Measurement(dict(scores), reason, _shape_from_json(suggestion), unusable)

    def put(self, digest: str, result: Measurement) -> None:
        """Keep our own scorers' results. A user's function has no version, so it always runs."""
        scores = {name: score for name, score in result.scores.items() if name in BUILT_IN}
        self.stored.pop(digest, None)
        self.stored[digest] = [scores, result.reason, _to_json(result.suggestion), result.unusable]


class ScoreCache:
    """The store. Thread-safe."""

    def __init__(self, max_bytes: int = MAX_CACHE_BYTES) -> None:
        self._max_bytes = max_bytes
        self._path = cache_folder() / "scores.sqlite"
        self._lock = threading.Lock()
        self._writes = 0
        self._db: sqlite3.Connection | None = None
        with suppress(OSError, sqlite3.Error):
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)  # It will hold crops.
            self._db = sqlite3.connect(
                self._path, 10, isolation_level=None, check_same_thread=False
            )
        self._run("PRAGMA journal_mode = WAL")
        self._run("PRAGMA synchronous = NORMAL")
        self._run("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, day INT, value BLOB)")

    def close(self) -> None:
        if self._writes:
            self._trim()
        with self._lock:
            if self._db is not None:
                self._db.close()
            self._db = None

    def known_digest(self, file: os.stat_result) -> bytes | None:
        """The digest of a file's content, if it has been read and has not changed since."""
        return self._get(_stamp(file))

    def remember_digest(self, file: os.stat_result, digest: bytes) -> None:
        if time.time() - max(file.st_mtime, file.st_ctime) > _SETTLED_SECONDS and file.st_ino:
            self._put(_stamp(file), digest)

    def load(self, digest: bytes, annotated_size: Size | None) -> ImageScores | None:
        if (value := self._get(_scores_key(digest, annotated_size))) is None:
            return None
        (width, height), stored = orjson.loads(value)
        return ImageScores((width, height), stored)

    def save(self, digest: bytes, annotated_size: Size | None, scores: ImageScores) -> None:
        newest = dict(list(scores.stored.items())[-_REGIONS_PER_IMAGE:])
        self._put(_scores_key(digest, annotated_size), orjson.dumps([scores.size, newest]))

    def kept(self, key: bytes, make: Callable[[], bytes]) -> bytes:
        """What was made under this key before, or else what `make` gives now."""
        key = hashlib.sha256(key).digest()
        if (value := self._get(key)) is None:
            self._put(key, value := make())
        return value

    def _get(self, key: bytes) -> bytes | None:
        row = self._run("SELECT value, day FROM entries WHERE key = ?", key)
        if row is None:
            return None
        if row[1] != _today():
            self._run("UPDATE entries SET day = ? WHERE key = ?", _today(), key)
        return bytes(row[0])

    def _put(self, key: bytes, value: bytes) -> None:
        self._run("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", key, _today(), value)
        self._writes += 1
        if self._writes % _WRITES_PER_TRIM == 0:
            self._trim()

    def _trim(self) -> None:
        """Drop the least recently used tenth until under the bound. SQLite reuses the pages."""
        used = (
            "SELECT (page_count - freelist_count) * page_size, EXISTS (SELECT 1 FROM entries) "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        oldest = (
            "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries ORDER BY day, rowid "
            "LIMIT (SELECT count(*) / 10 + 1 FROM entries))"
        )
        while (row := self._run(used)) and row[0] > self._max_bytes and row[1]:
            self._run(oldest)

    def _run(self, statement: str, *values: object) -> Any:
        with self._lock:
            if self._db is None:
                return None
            try:
                return self._db.execute(statement, values).fetchone()
            except sqlite3.Error as error:
                self._db.close()
                self._db = None
                if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    _remove(self._path)
                return None


def _remove(database: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        with suppress(OSError):
            database.with_name(database.name + suffix).unlink()


def _today() -> int:
    return int(time.time() // _DAY)


def _stamp(file: os.stat_result) -> bytes:
    # The change time cannot be set back, so it catches a copy that preserves the other times.
    identity = (file.st_dev, file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns)
    return repr(identity).encode()


def _scores_key(digest: bytes, annotated_size: Size | None) -> bytes:
    return hashlib.sha256(scorer_version() + digest + repr(annotated_size).encode()).digest()


def _to_json(shape: Area | None) -> Any:
    if isinstance(shape, Polygon):
        return {"parts": [[ring.round(1).ravel().tolist() for ring in p] for p in shape.parts]}
    if isinstance(shape, Box):
        numbers = (shape.x, shape.y, shape.width, shape.height, shape.rotation)
        return {"box": [round(float(number), 1) for number in numbers]}
    return None


def _shape_from_json(stored: Any) -> Area | None:
    if stored is None:
        return None
    return Box(*stored["box"]) if "box" in stored else Polygon.from_parts(stored["parts"])
