import io
import os
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image
from support import CATS, put

import catclf
from catclf import answer_cache
from catclf.features.networks import Network
from catclf.inputs import files
from catclf.scoring.stages import Scorer


@pytest.fixture
def counted(monkeypatch):
    """The fast model, and a list that grows with each run of its network and each full read."""
    monkeypatch.setenv("CATCLF_CACHE", "cache")
    monkeypatch.setattr(answer_cache, "SETTLED_AFTER", 0)
    run, digest, calls = Network.run, files.digest, []
    monkeypatch.setattr(Network, "run", lambda *both: calls.append("run") or run(*both))
    monkeypatch.setattr(files, "digest", lambda *both: calls.append("read") or digest(*both))
    return catclf.load("builtin-fast"), calls


def test_a_rerun_neither_computes_nor_reads_and_a_moved_file_is_only_read(counted):
    model, calls = counted
    first = model.predict(CATS[:3])
    calls.clear()
    assert (repr(model.predict(CATS[:3])), calls) == (repr(first), [])
    put(CATS[0], "moved.png")
    assert (model.predict("moved.png")[0].probability, calls) == (first[0].probability, ["read"])


def test_a_changed_file_or_model_gets_no_stale_answer(counted):
    model, _ = counted
    for source in CATS[:2]:  # the same name, size and date
        Image.open(source).save("a.bmp")
        os.utime("a.bmp", (1e9, 1e9))
        assert (
            model.predict("a.bmp")[0].probability
            == model.predict(Image.open(source))[0].probability
        )
    [stage], [before] = model.scorer.stages, model.predict("a.bmp", threshold=0)
    other = replace(model, scorer=Scorer((replace(stage, b=model.b + 1),)))
    assert other.predict("a.bmp")[0].probability > model.predict("a.bmp")[0].probability
    network = 1.01 * stage.features.own_weights["network"]
    for change in (
        {"features": stage.features.with_own_weights({"network": network})},
        {"rules": stage.rules._replace(box=stage.rules.box._replace(min_score=99))},
    ):
        other = replace(model, scorer=Scorer((replace(stage, **change),)))
        assert repr(other.predict("a.bmp", threshold=0)) != repr([before])


def test_nothing_is_kept_of_a_stream(counted):
    model, _ = counted
    model.predict([io.BytesIO(CATS[0].read_bytes()), Image.open(CATS[1])])
    assert not Path("cache/store").exists()
