"""Bytes kept between runs, in SQLite. A fault here only ever costs time."""

import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from catclf._support.progress import log

MAX_BYTES, PAGE = 1_000_000_000, 4096
LOCK_WAIT = 2.0  # seconds
# WAL would need shared memory, which a network folder lacks. Checksums stand in for syncing.
SET_UP = """
    PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;
    PRAGMA max_page_count = {pages};
    CREATE TABLE IF NOT EXISTS cache (key BLOB PRIMARY KEY, checked BLOB);
    SELECT checked FROM cache LIMIT 1
"""
DROP_OLDEST_TENTH = """
    DELETE FROM cache WHERE rowid <= (SELECT (9 * min(rowid) + max(rowid)) / 10 FROM cache)
"""
DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


def folder() -> Path:
    return Path(os.environ.get("CATCLF_CACHE") or platformdirs.user_cache_dir("catclf"))


class Cache:
    """Checksummed values by key, the oldest out first. Thread-safe."""

    def __init__(self) -> None:
        self._path, self._lock = folder() / "store", threading.Lock()
        self._store: sqlite3.Connection | None = None
        self._is_locked = False

    def __enter__(self) -> Cache:
        file = self._path / "cache.db"
        for _ in range(2):  # the first try removes a damaged store
            with self._ignoring_faults():
                self._path.mkdir(0o700, parents=True, exist_ok=True)  # it describes users' pictures
                self._store = sqlite3.connect(file, timeout=LOCK_WAIT, check_same_thread=False)
                self._store.isolation_level = None  # each statement commits itself
                self._store.executescript(SET_UP.format(pages=MAX_BYTES // PAGE))
            if self._store or self._is_locked:
                break
        return self

    def __exit__(self, *_: object) -> None:
        with self._ignoring_faults():
            self._close()

    def get(self, key: bytes) -> bytes | None:
        query = "SELECT checked FROM cache WHERE key = ?"
        with self._ignoring_faults():
            for [found] in self._store.execute(query, [key]).fetchall() if self._store else ():
                if isinstance(found, bytes) and found[:4] == _checksum(key, found[4:]):
                    return found[4:]
        return None

    def put(self, key: bytes, value: bytes) -> None:
        insert = "REPLACE INTO cache VALUES (?, ?)", (key, _checksum(key, value) + value)
        with self._ignoring_faults():
            try:
                if self._store:
                    self._store.execute(*insert)
            except sqlite3.OperationalError as error:
                if not self._store or error.sqlite_errorname != "SQLITE_FULL":
                    raise
                self._store.execute(DROP_OLDEST_TENTH)
                self._store.execute(*insert)

    def _close(self) -> None:
        store, self._store = self._store, None
        if store:
            store.close()

    @contextmanager
    def _ignoring_faults(self) -> Iterator[None]:
        """Hold the lock. Do without a locked store, and remove a damaged one."""
        with self._lock:
            try:
                yield
            except OSError, MemoryError:
                self._close()
            except (sqlite3.Error, UnicodeError) as error:
                code = getattr(error, "sqlite_errorname", None) or "SQLITE_CORRUPT"
                if not code.startswith(("SQLITE_READONLY", "SQLITE_FULL")):
                    self._close()
                if code.startswith(DAMAGED):
                    with suppress(OSError):
                        for file in self._path.glob("cache.db*"):
                            file.unlink()
                if code.startswith("SQLITE_BUSY"):
                    self._is_locked = True
                    log.warning("%s: locked by another program; going on without it", self._path)


def _checksum(key: bytes, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(key)).to_bytes(4)
