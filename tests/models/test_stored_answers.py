"""Every stored model gives the answers that it gave when it was saved."""

import json
import platform

import numpy as np
import pytest
from reference.record_answers import FOLDER, answers
from support import logit

import catclf
from catclf.scoring import version1

# The 8-bit network gives the same bits on every x86 processor. Others are not known to.
LOGIT, EDGE = (2e-3, 2e-4) if platform.machine() in ("x86_64", "AMD64") else (0.7, 1)
NAMES = sorted(path.stem for path in FOLDER.glob("v*-*.json"))


def check(model, name):
    recorded = json.loads((FOLDER / f"{name}.json").read_text())
    expected = np.array(list(recorded.values()))
    found = np.array(list(answers(model, list(map(int, recorded))).values()))
    assert logit(found[:, 0]) == pytest.approx(logit(expected[:, 0]), abs=LOGIT)
    assert found[:, 1:] == pytest.approx(expected[:, 1:], abs=EDGE)


@pytest.fixture(autouse=True)
def _networks(network):
    network("patches")
    network("mobilenet-448")


@pytest.mark.parametrize("name", NAMES)
def test_small_large_and_doubtful_pictures(name):
    check(catclf.load(FOLDER / f"{name}.h5"), name)


@pytest.mark.parametrize("name", ["v1-builtin", "v1-mobilenet-448"])
def test_saved_again_a_model_needs_nothing_of_version_1(name, monkeypatch):
    catclf.load(FOLDER / f"{name}.h5").save("again.h5")
    np.save("locator.npy", 0.7 * np.load(version1.LOCATOR))
    monkeypatch.setattr(version1, "LOCATOR", "locator.npy")
    with pytest.raises(AssertionError):
        check(catclf.load(FOLDER / f"{name}.h5"), name)
    for literal in "PATCHES", "ONE_VECTOR", "SCREEN_WEIGHT", "SCREEN_FLOOR":
        monkeypatch.setattr(version1, literal, None)
    check(catclf.load("again.h5"), name)
