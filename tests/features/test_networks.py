"""The real networks, not mocks."""

import http.server
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from reference.make_features import inputs
from support import CAT, CATS, ROOT, classes, probabilities, refusal, run, run_json

from catclf.features.weights import MOBILENET

OFFLINE = {"HF_HUB_OFFLINE": "1"}
DOWNLOADS = ROOT / "tests" / "reference" / "v1-mobilenet.h5"  # a model that needs a download


@pytest.fixture
def first_run(tmp_path):
    """The environment of a machine that has cached nothing."""
    return {
        "CATCLF_CACHE": str(tmp_path / "cache"),
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "CATCLF_WEIGHTS": "",
    }


@pytest.fixture
def hub(network):
    """A local stand-in for huggingface.co that serves MobileNet's real weights."""
    network("mobilenet")
    weights, hub = MOBILENET.fetch(), SimpleNamespace(token=None, failures=[])

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            if hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
                return self.send_error(401)
            if hub.failures and self.path.endswith(".safetensors"):
                return self.send_error(hub.failures.pop())
            self.send_response(200)
            self.send_header("Content-Length", len(weights))
            self.send_header("ETag", MOBILENET.sha256)
            self.send_header("X-Repo-Commit", MOBILENET.revision)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(weights if self.path.endswith(".safetensors") else b"")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub.env = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_OFFLINE": "0"}
        hub.env["HF_HUB_ETAG_TIMEOUT"] = "30"  # whatever this machine has set for the real hub
        yield hub
        server.shutdown()


def damage(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0x40
    path.write_bytes(data)


@pytest.mark.parametrize("name", ["mobilenet", "dinov2"])
def test_features_agree_with_the_publishers(name, network):
    references = np.load(ROOT / "tests" / "reference" / "features.npz")[name]
    for image, expected in zip(inputs(), references, strict=True):
        found = network(name).network.run(image).ravel()
        assert found @ expected / np.linalg.norm(found) / np.linalg.norm(expected) > 0.9999
        assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["mobilenet", "dinov2"])
def test_the_model_file_brings_its_features_and_batches_change_nothing(name, network):
    revision = network(name).revision
    trained = run_json("train", classes(), "--features", name)
    assert run_json("info").items() >= {"features": name, "features_revision": revision}.items()
    assert run_json("evaluate", "set").items() >= trained["train"].items()
    assert probabilities("set")[3] == probabilities(CATS[3])[0]


def test_our_own_network_needs_no_download(first_run):
    env = first_run | OFFLINE
    first = run("predict", "-m", "builtin-fast", CAT, env=env)
    assert (first.out, first.err) == (run("predict", "-m", "builtin-fast", CAT).out, "")
    trained = run_json("train", classes(), "--features", "mobilenet-patches", env=env)
    assert (trained["features"], Path("hub").exists()) == ("mobilenet-patches", False)


def test_a_warm_run_loads_no_downloader_and_leaves_no_trace(tmp_path):
    run("predict", "-m", "builtin-fast", CATS[1], env=(cache := {"CATCLF_CACHE": "cache"}))
    (tmp_path / "home").mkdir()
    env = cache | {"PYTHONPROFILEIMPORTTIME": "1", "HOME": str(tmp_path / "home")}
    err = run("predict", "-m", "builtin-fast", CAT, env=env | {"ORT_DISABLE_TELEMETRY": "0"}).err
    imported = {line.split("|")[-1].strip() for line in err.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"huggingface_hub", "onnx", "ssl", "matplotlib"}
    assert os.listdir(tmp_path / "home") == []  # telemetry would store a device id there


def test_two_first_runs_at_once_and_then_a_damaged_cache(hub, first_run):
    env, expected = first_run | hub.env, run("predict", "-m", DOWNLOADS, CAT).out
    with ThreadPoolExecutor() as pool:
        both = list(pool.map(lambda _: run("predict", "-m", DOWNLOADS, CAT, env=env), range(2)))
    assert [result.out for result in both] == [expected] * 2
    assert "downloading timm/mobilenetv3_large_100.ra_in1k (22 MB)" in both[0].err + both[1].err

    [graph], [weights] = Path("cache").glob("*.onnx"), Path("hub").rglob("model.safetensors")
    damage(graph)
    rebuilt = run("predict", "-m", DOWNLOADS, CAT, env=first_run | OFFLINE)
    assert (rebuilt.out, rebuilt.err) == (expected, "")
    damage(graph)
    damage(weights)
    assert run("predict", "-m", DOWNLOADS, CAT, env=env).out == expected


def test_a_busy_mirror_that_wants_the_user_s_token(hub, first_run):
    hub.token, hub.failures = "hf_example", [429, 503]
    env = first_run | hub.env | {"HF_TOKEN": hub.token}
    assert probabilities("-m", DOWNLOADS, CAT, env=env) == probabilities("-m", DOWNLOADS, CAT)
    assert hub.failures == []


def test_no_connection_is_one_line_that_names_the_way_round(first_run):
    line = refusal("predict", "-m", DOWNLOADS, CAT, env=first_run | OFFLINE)
    assert "cannot download timm/" in line
    assert "CATCLF_WEIGHTS" in line


def test_weights_from_a_folder(network, first_run):
    network("mobilenet")
    env = first_run | OFFLINE | {"CATCLF_WEIGHTS": "."}
    Path("model.safetensors").write_bytes(b"cut short")
    assert "no intact weights" in refusal("predict", "-m", DOWNLOADS, CAT, env=env)
    Path("model.safetensors").write_bytes(MOBILENET.fetch())
    assert probabilities("-m", DOWNLOADS, CAT, env=env) == probabilities("-m", DOWNLOADS, CAT)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ([], 0, ""),
        (["--features", "mobilenet"], 2, "pip install '.[all]'"),
        (["--report", "a.html"], 2, "pip install '.[all]'"),
    ],
)
def test_without_the_extras(options, status, message):
    absent = ["onnx", "onnxruntime", "huggingface_hub", "safetensors", "platformdirs"]
    absent += ["jinja2", "matplotlib"]
    code = f"import sys, catclf.__main__ as m; sys.modules |= dict.fromkeys({absent}); m.main()"
    command = [sys.executable, "-c", code, "train", classes(), *options]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, Path("catclf.h5").exists()) == (status, status == 0)
    assert message in result.stderr
