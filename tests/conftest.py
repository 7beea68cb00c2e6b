import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from PIL import Image
from servers import Watcher
from support import CAT, DRAWINGS, OTHER, SHARED, lacking, need

import catclf
from catclf.features.sets import SETS
from catclf.scoring import version1

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CATCLF_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("CATCLF_MODEL", raising=False)
        yield


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        lacking("the real data in ../shared/data is absent")
    return SHARED


@pytest.fixture(scope="session")
def drawings_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "drawings.h5"
    catclf.train(DRAWINGS).save(path)
    return path


@pytest.fixture
def model(drawings_model):
    """The plain drawings' model, also saved as the default model of the working folder."""
    shutil.copy(drawings_model, "catclf.h5")
    return catclf.load("catclf.h5")


@pytest.fixture(scope="session")
def network():
    """Gives a real network by name. Without a connection the test skips, except in CI."""
    failures = {}

    def get(name):
        if name not in failures:
            try:
                features = version1.untrained(SETS[name]).features
                features.network.session()
                return features
            except catclf.SetupError as error:
                failures[name] = str(error)
        lacking(failures[name])

    return get


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Makes a clip from a story such as "..CCC..": each letter is half a second of a drawing."""
    need("ffmpeg")

    def make(path, story, *options):
        folder = tmp_path_factory.mktemp("frames")
        drawings = {"C": folder / "cat.png", ".": folder / "other.png"}
        for drawing, target in zip((CAT, OTHER), drawings.values(), strict=True):
            Image.open(drawing).resize((128, 128)).save(target)
        for index in range(5 * len(story)):
            (folder / f"{index:05}.png").hardlink_to(drawings[story[index // 5]])
        Path(path).parent.mkdir(exist_ok=True)
        command = ["ffmpeg", "-v", "error", "-y", "-r", "10", "-i", folder / "%05d.png"]
        colours = [] if "mjpeg" in (*options, Path(path).suffix[1:]) else ["-pix_fmt", "yuv420p"]
        subprocess.run([*command, *colours, *options, path], check=True)
        return Path(path)

    return make


@pytest.fixture
def watcher():
    with ExitStack() as stack:

        def start(*words, **env):
            stack.callback((started := Watcher(*words, **env)).process.kill)
            return started

        yield start
