"""Network features kept between runs, by image content. A fault here only ever costs time."""

import hashlib
import io
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from catclf.features import Cache
from catclf.images import reading
from catclf.maths.logistic import Array

MAX_BYTES = 1_000_000_000
MAX_FILE_BYTES = 100_000_000  # a larger image is not cached, so it need not be held in memory
BATCH = 128  # records written at a time, so an interrupted run keeps most of its work

SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS records (key BLOB PRIMARY KEY, checksum INTEGER, record BLOB);
CREATE TABLE IF NOT EXISTS uses (key BLOB PRIMARY KEY, time REAL) WITHOUT ROWID;
"""


class FeatureCache:
    """A SQLite table of checksummed records, least recently used out first. Thread-safe."""

    def __init__(self, path: Path, version: str) -> None:
        self._path, self._version = path, version.encode()
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None
        self._new: list[tuple[bytes, int, bytes]] = []
        self._used: list[tuple[bytes, float]] = []

    def __enter__(self) -> Cache:
        for _ in range(2):  # the first try removes a damaged file
            with self._tolerantly():
                self._path.parent.mkdir(parents=True, exist_ok=True)
                if not self._path.exists():
                    self._path.touch(0o600)  # records include a tiny sketch of each picture
                self._database = sqlite3.connect(self._path, timeout=2, check_same_thread=False)
                self._database.executescript(SCHEMA)
                break
        return self._recall

    def __exit__(self, *_: object) -> None:
        with self._tolerantly():
            self._write()
        with self._tolerantly():
            self._close()

    def _recall(
        self, source: str | Array, name: str, compute: Callable[[reading.Source], bytes]
    ) -> bytes:
        if not isinstance(source, str):
            return self._get(source.tobytes(), lambda: compute(source))
        with reading.opened(source, name) as file:
            large = os.fstat(file.fileno()).st_size > MAX_FILE_BYTES
            content = b"" if large else file.read()
        # The bytes that were hashed are decoded, in case the file changes meanwhile.
        return (
            compute(source) if large else self._get(content, lambda: compute(io.BytesIO(content)))
        )

    def _get(self, content: bytes, compute: Callable[[], bytes]) -> bytes:
        key = hashlib.sha256(self._version + content).digest()
        with self._tolerantly():
            self._used.append((key, time.time()))
            query = "SELECT checksum, record FROM records WHERE key = ?"
            for checksum, record in self._database.execute(query, [key]) if self._database else ():
                if isinstance(record, bytes) and checksum == zlib.crc32(key + record):
                    return record
        fresh = compute()
        with self._tolerantly():
            self._new.append((key, zlib.crc32(key + fresh), fresh))
            if len(self._new) >= BATCH:
                self._write()
        return fresh

    def _write(self) -> None:
        new, used, self._new, self._used = self._new, self._used, [], []
        if self._database is None:
            return
        with self._database as database:
            database.executemany("REPLACE INTO records VALUES (?, ?, ?)", new)
            database.executemany("REPLACE INTO uses VALUES (?, ?)", used)
        oldest = "(SELECT key FROM uses ORDER BY time LIMIT 1 + (SELECT count(*) FROM uses) / 10)"
        while self._path.stat().st_size > MAX_BYTES:
            with self._database as database:
                database.execute(f"DELETE FROM records WHERE key IN {oldest}")
                if not database.execute(f"DELETE FROM uses WHERE key IN {oldest}").rowcount:
                    break

    def _close(self) -> None:
        database, self._database = self._database, None
        if database:
            database.close()

    @contextmanager
    def _tolerantly(self) -> Iterator[None]:
        """Hold the lock. Pass over a busy, full or read-only cache, and remove a damaged one."""
        with self._lock:
            try:
                yield
            except (sqlite3.Error, OSError, UnicodeError, MemoryError) as error:
                code = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
                if code.startswith(("SQLITE_READONLY", "SQLITE_FULL")):
                    return
                self._close()
                if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
                    with suppress(OSError):
                        self._path.unlink()
