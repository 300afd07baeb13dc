"""Bytes by key, for saved scores, report pictures and the encoder's features.

The store is one SQLite file in write-ahead mode, which survives a killed process and serves several
runs at once. It only ever saves time, so when it cannot be used the run goes on without it.
"""

import hashlib
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from annograde.core import cache_folder

MAX_CACHE_BYTES = 1 << 30

_CHECKSUM_BYTES = 4
_WRITES_PER_TRIM = 1000
_DAY = 86_400
# A file written twice within its clock's resolution keeps its times, so a new file is reread.
_SETTLED_SECONDS = 2
# On Windows `st_ctime` is when a file was made, and no time shows every change.
_HAS_CHANGE_TIME = os.name == "posix"


class Cache:
    """The store. Thread-safe."""

    def __init__(self, max_bytes: int = MAX_CACHE_BYTES, *, name: str = "scores") -> None:
        self._max_bytes = max_bytes
        self._path = cache_folder() / f"{name}.sqlite"
        self._lock = threading.Lock()
        self._writes = 0
        self._db: sqlite3.Connection | None = None
        with suppress(OSError, sqlite3.Error):
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)  # It will hold crops.
            self._db = sqlite3.connect(
                self._path, timeout=10, isolation_level=None, check_same_thread=False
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
        return self.get(_stamp(file))

    def remember_digest(self, file: os.stat_result, digest: bytes) -> None:
        settled = time.time() - max(file.st_mtime, file.st_ctime) > _SETTLED_SECONDS
        if settled and file.st_ino and _HAS_CHANGE_TIME:
            self.put(_stamp(file), digest)

    def kept(self, key: bytes, make: Callable[[], bytes]) -> bytes:
        """What was made under this key before, or else what `make` gives now."""
        if (value := self.get(key)) is None:
            self.put(key, value := make())
        return value

    def get(self, key: bytes) -> bytes | None:
        """The value, unless there is none or it is damaged."""
        key = hashlib.sha256(key).digest()
        row = self._run("SELECT CAST(value AS BLOB), day FROM entries WHERE key = ?", key)
        stored = row[0] if row and row[0] else b""
        value = stored[_CHECKSUM_BYTES:]
        if stored[:_CHECKSUM_BYTES] != _checksum(key, value):
            return None
        if row[1] != _today():
            self._run("UPDATE entries SET day = ? WHERE key = ?", _today(), key)
        return value

    def put(self, key: bytes, value: bytes) -> None:
        key = hashlib.sha256(key).digest()
        stored = _checksum(key, value) + value
        self._run("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", key, _today(), stored)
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


def _checksum(key: bytes, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(key)).to_bytes(_CHECKSUM_BYTES)


def _today() -> int:
    return int(time.time() // _DAY)


def _stamp(file: os.stat_result) -> bytes:
    # The change time cannot be set back, so it catches a copy that preserves the other times.
    identity = (file.st_dev, file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns)
    return repr(identity).encode()
