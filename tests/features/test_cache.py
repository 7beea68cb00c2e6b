import shutil
from pathlib import Path

import numpy as np
import pytest
from support import CATS, classes, put

import catclf
from catclf.features import cache


@pytest.fixture
def train(network, monkeypatch):
    """Trains on `set`, and gives the weights and how many images went through the network."""
    mobilenet, calls = network("mobilenet"), []
    extract = mobilenet.extract
    monkeypatch.setattr(mobilenet, "extract", lambda image: calls.append(1) or extract(image))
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
    path, rng = Path("cache/features.sqlite"), np.random.default_rng(0)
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


def test_the_size_limit_evicts_the_least_recently_used(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 300_000)
    path = Path("features.sqlite")

    def recall(numbers, record, version="1"):
        with cache.FeatureCache(path, version) as cached:
            return [cached(np.array(number), "", lambda _: record) for number in numbers]

    old, new = bytes(5000), b"new"
    for start in range(0, 200, 20):
        recall([0, *range(start, start + 20)], old)
    assert path.stat().st_size <= 300_000
    assert recall([0, 1, 199], new) == [old, new, old]
    assert recall([0], new, version="2") == [new]
