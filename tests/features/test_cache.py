import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from support import CATS, classes, put

import catclf
from catclf._support import cache
from catclf.features.networks import Network


@pytest.fixture
def train(network, monkeypatch):
    """Trains on `set`, and gives the weights and how many images went through the network."""
    network("mobilenet")
    run, calls = Network.run, []
    monkeypatch.setattr(Network, "run", lambda *both: calls.append(1) or run(*both))
    monkeypatch.setenv("CATCLF_CACHE", "cache")
    classes()

    def train():
        calls.clear()
        return catclf.train("set", features="mobilenet").w.tolist(), len(calls)

    return train


def test_only_new_content_is_computed(train):
    w, computed = train()
    assert computed == 12
    assert train() == (w, 0)
    Path("set/cat", CATS[0].name).rename("set/noncat/moved.png")
    put(CATS[50], Path("set/cat", CATS[1].name))
    assert train()[1] == 1


def test_a_damaged_cache_changes_no_answer_and_mends(train):
    w, _ = train()
    path, rng = Path("cache/store/cache.db"), np.random.default_rng(0)
    intact = np.fromfile(path, np.uint8)
    for reach in [100, 4096, 20_000, len(intact)] * 3:
        damaged = intact.copy()
        damaged[rng.integers(reach, size=30)] = rng.integers(256, size=30)
        damaged.tofile(path)
        assert train()[0] == w
    for content in (b"not a database" * 100, intact[:30_000].tobytes()):
        path.write_bytes(content)
        assert train()[0] == w
        assert train() == (w, 0)


def test_a_cache_that_cannot_be_written_changes_no_answer(train):
    w, _ = train()
    shutil.rmtree("cache")
    Path("cache").write_text("a file in the way, which stops even root")
    assert train() == (w, 12)


def test_the_size_limit_evicts_the_oldest(monkeypatch):
    monkeypatch.setenv("CATCLF_CACHE", "cache")
    monkeypatch.setattr(cache, "MAX_BYTES", 300_000)
    with cache.Cache() as store:
        for number in range(200):
            store.put(b"%d" % number, bytes(5000))
        assert (store.get(b"0"), store.get(b"199")) == (None, bytes(5000))
    assert sum(path.stat().st_size for path in Path("cache/store").iterdir()) <= 300_000


@pytest.mark.parametrize("error", [MemoryError, OSError])
def test_a_passing_fault_does_not_cost_the_cache(error, monkeypatch):
    monkeypatch.setenv("CATCLF_CACHE", "cache")
    with cache.Cache() as store, monkeypatch.context() as patch:
        store.put(b"key", b"value")
        patch.setattr("catclf._support.cache._checksum", Mock(side_effect=error))
        assert store.get(b"key") is None
    with cache.Cache() as store:
        assert store.get(b"key") == b"value"


@pytest.mark.parametrize("lock", ["IMMEDIATE", "EXCLUSIVE"])
def test_a_locked_cache_is_waited_for_once_named_and_kept(lock, monkeypatch, caplog):
    monkeypatch.setenv("CATCLF_CACHE", "cache")
    monkeypatch.setattr(cache, "LOCK_WAIT", 0.05)
    with cache.Cache() as store:
        store.put(b"key", b"value")
    with closing(sqlite3.connect("cache/store/cache.db")) as other:
        assert other.execute("PRAGMA journal_mode").fetchone() != ("wal",)
        other.execute(f"BEGIN {lock}")
        with cache.Cache() as store:
            for number in range(5):
                store.put(b"%d" % number, b"")
    assert ["locked" in record.message for record in caplog.records] == [True]
    with cache.Cache() as store:
        assert store.get(b"key") == b"value"


def test_a_store_of_another_form_is_replaced(monkeypatch):
    monkeypatch.setenv("CATCLF_CACHE", "cache")
    Path("cache/store").mkdir(parents=True)
    with closing(sqlite3.connect("cache/store/cache.db")) as other:
        other.executescript("PRAGMA journal_mode = WAL; CREATE TABLE Cache (key, value)")
    with cache.Cache() as store:
        store.put(b"key", b"value")
        assert store.get(b"key") == b"value"
