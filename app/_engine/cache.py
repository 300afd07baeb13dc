"""Bytes by key, for saved scores, report pictures and the encoder's features.

The store is one SQLite file in write-ahead mode, which survives a killed process and serves several
runs at once. It only ever saves time, so when it cannot be used the run goes on without it.

A run may need more than a store's usual size, and which entries it needs shows only as it goes. So
a store grows during a run, up to half of the disk's room, and `trim_caches` cuts it back later.
"""

import hashlib
import os
import shutil
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from annograde.core import cache_folder

USUAL_BYTES = {"scores": 1 << 30, "features": 8 << 30}
"""By store. Features have their own, so that they never push scores out."""
SPARED_DAYS = 7

_CHECKSUM_BYTES = 4
_DAY = 86_400
# A file written twice within its clock's resolution keeps its times, so a new file is reread.
_SETTLED_SECONDS = 2
# On Windows `st_ctime` is when a file was made, and no time shows every change.
_HAS_CHANGE_TIME = os.name == "posix"


class Cache:
    """The store. Thread-safe."""

    def __init__(self, name: str = "scores") -> None:
        self._path = _path(name)
        self._lock = threading.RLock()
        self._unused_today = self._unused_since(_today())
        self._db: sqlite3.Connection | None = None
        with suppress(OSError, sqlite3.Error):
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)  # It will hold crops.
            self._db = sqlite3.connect(
                self._path, timeout=10, isolation_level=None, check_same_thread=False
            )
        self._run("PRAGMA auto_vacuum = FULL")
        self._run("PRAGMA journal_mode = WAL")
        self._run("PRAGMA synchronous = NORMAL")
        self._run("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, day INT, value BLOB)")

    def close(self) -> None:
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
        rows = self._run("SELECT CAST(value AS BLOB), day FROM entries WHERE key = ?", key)
        stored = rows[0][0] if rows and rows[0][0] else b""
        value = stored[_CHECKSUM_BYTES:]
        if stored[:_CHECKSUM_BYTES] != _checksum(key, value):
            return None
        if rows[0][1] != _today():
            self._run("UPDATE entries SET day = ? WHERE key = ?", _today(), key)
        return value

    def put(self, key: bytes, value: bytes) -> None:
        """Keep the value, unless the disk has no room beside what is in use."""
        key = hashlib.sha256(key).digest()
        stored = _checksum(key, value) + value
        with suppress(OSError), self._lock:
            room = (shutil.disk_usage(self._path).free + self._path.stat().st_size) // 2
            if self._shrink(room - len(stored), self._unused_today):
                self._run("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", key, _today(), stored)

    def trim(self, size: int, *, since: int) -> None:
        """Shrink to this size, but spare what has been used since that day."""
        self._shrink(size, self._unused_since(since))

    def _shrink(self, size: int, unused: Iterator[tuple[int, int]]) -> bool:
        """Drop entries until the store has this size, and say whether it does."""
        used = (
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        while (rows := self._run(used)) and rows[0][0] > size:
            if (entry := next(unused, None)) is None:
                return False
            self._run("DELETE FROM entries WHERE rowid = ? AND day = ?", *entry)
        return True

    def _unused_since(self, day: int) -> Iterator[tuple[int, int]]:
        """The longest unused first. Of one day's, the last written: a rerun needs those last."""
        query = "SELECT rowid, day FROM entries WHERE day < ? ORDER BY day, rowid DESC"
        yield from self._run(query, day)

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            if self._db is None:
                return []
            try:
                return self._db.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                self.close()
                if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    _remove(self._path)
                return []


def trim_caches() -> None:
    """Cut each store back to its usual size, or to what has been used lately if that is more."""
    for name, size in USUAL_BYTES.items():
        with suppress(OSError):
            if _path(name).stat().st_size > size:
                with closing(Cache(name)) as cache:
                    cache.trim(size, since=_today() - SPARED_DAYS)


def _path(name: str) -> Path:
    return cache_folder() / f"{name}.sqlite"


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
