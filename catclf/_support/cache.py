"""Bytes kept between runs. A fault here only ever costs time."""

import os
import shutil
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import diskcache
import platformdirs

MAX_BYTES = 1_000_000_000
DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


def folder() -> Path:
    return Path(os.environ.get("CATCLF_CACHE") or platformdirs.user_cache_dir("catclf"))


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """diskcache would unpickle whatever a row says is a pickle."""

    def fetch(self, mode: int, filename: str, value: object, read: bool) -> object:
        return value


class Cache:
    """Checksummed values by key, the oldest out first. Thread-safe."""

    def __init__(self) -> None:
        self._path = folder() / "store"
        self._lock = threading.Lock()
        self._store: Any = None

    def __enter__(self) -> "Cache":
        for _ in range(2):  # the first try removes a damaged store
            with self._tolerantly():
                self._path.mkdir(0o700, parents=True, exist_ok=True)  # it describes users' pictures
                self._store = diskcache.Cache(
                    self._path,
                    timeout=2,
                    disk=_BytesOnly,
                    disk_min_file_size=MAX_BYTES,
                    size_limit=MAX_BYTES * 0.98,  # the rest is for SQLite's log
                    sqlite_mmap_size=0,
                    sqlite_cache_size=256,
                )
                break
        return self

    def __exit__(self, *_: object) -> None:
        with self._tolerantly():
            store, self._store = self._store, None
            if store is not None:
                store.close()

    def get(self, key: bytes) -> bytes | None:
        with self._tolerantly():
            found = None if self._store is None else self._store.get(key)
            if isinstance(found, bytes) and found[:4] == _checksum(key, found[4:]):
                return found[4:]
        return None

    def put(self, key: bytes, value: bytes) -> None:
        with self._tolerantly():
            if self._store is not None:
                self._store.set(key, _checksum(key, value) + value)

    @contextmanager
    def _tolerantly(self) -> Iterator[None]:
        """Hold the lock. Pass over a busy, full or read-only store, and remove a damaged one."""
        with self._lock:
            try:
                yield
            except (OSError, MemoryError, diskcache.Timeout):
                self._store = None
            except (sqlite3.Error, ValueError, TypeError, LookupError, AttributeError) as error:
                # Damaged settings reach diskcache as nonsense of any type.
                code = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
                if code.startswith(DAMAGED):
                    with suppress(OSError):
                        shutil.rmtree(self._path)
                if not code.startswith(("SQLITE_READONLY", "SQLITE_FULL")):
                    self._store = None


def _checksum(key: bytes, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(key)).to_bytes(4)
