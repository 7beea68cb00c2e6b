"""`catclf watch`, on files and on real servers on loopback."""

import base64
import hashlib
import json
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

import pytest
from support import CAT, CATCLF, OTHER, ROOT, need, put, records, refusal, run

pytestmark = pytest.mark.usefixtures("model")

PASSWORD = "s3cr@t/word"


def events(*words, **options):
    return [json.loads(line) for line in run("watch", "--json", *words, **options).out.splitlines()]


def test_visits_in_a_file(clip):
    clip("a.mp4", "....CCCC....CC" + "." * 12 + "C...CCC.")
    lines = [line.split("\t") for line in run("watch", "a.mp4").out.splitlines()]
    assert [line[:2] for line in lines] == [
        ["arrived", "0:00:02"],
        ["left", "0:00:06"],
        ["arrived", "0:00:15"],
        ["left", "0:00:16"],
    ]
    assert {line[3] for line in lines} == {"a.mp4"}
    found = events("a.mp4", "--gap", 1)
    assert [(e["event"], e["time"], e["clock"]) for e in found[:2]] == [
        ("arrived", 2, None),
        ("left", 3.5, None),
    ]
    assert "0 or more" in refusal("watch", "a.mp4", "--gap", -1)


def test_each_visit_s_best_frame_is_saved_and_nothing_is_overwritten(clip):
    clip("a.mp4", "..CCCC", "-metadata", "creation_time=2024-05-01T10:00:00Z")
    for name in ("a_2024-05-01T10-00-01.jpg", "a_2024-05-01T10-00-01-2.jpg"):
        arrived, left = events("a.mp4", "--save", "kept", env={"TZ": "UTC"})
        assert arrived["picture"] == left["picture"] == f"kept/{name}"
        assert left["clock"] == "2024-05-01T10:00:02+00:00"
    assert [record["label"] for record in records("kept")] == ["cat", "cat"]
    assert len(os.listdir("kept")) == 2


def test_a_bad_recording_is_named_and_the_rest_are_watched(clip):
    put(CAT, "card/still.png")
    Path("card/1.mp4").write_bytes(clip("card/2.mp4", "CCCC").read_bytes()[:-200])
    result = run("watch", "card", "absent.mp4", "card/still.png", status=2)
    assert [line.split("\t")[3] for line in result.out.splitlines()] == ["card/2.mp4"] * 2
    names = [line.split(": ")[1] for line in result.err.splitlines()]
    assert names == ["card/1.mp4", "absent.mp4", "card/still.png"]


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.mp4"])
def test_a_recording_poured_into_stdin_loses_no_visit(name, clip):
    data = clip(name, "." * 20 + "CCCC" + "." * 20).read_bytes()
    assert [event["time"] for event in events("-", stdin=data)] == pytest.approx(
        [10, 11.5], abs=0.6
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def running(*command):
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(port):
    for _ in range(300):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise TimeoutError


@contextmanager
def http_camera(port, picture):
    with running(sys.executable, ROOT / "tests" / "camera.py", port, picture, PASSWORD) as server:
        wait_for(port)
        yield server


@contextmanager
def rtsp_camera(port, picture):
    need("mediamtx", "ffmpeg")
    secret = hashlib.sha256(PASSWORD.encode()).digest()
    settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
        "logLevel": "error",
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        "paths": {"cam": {}},
        "authInternalUsers": [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {
                "user": "admin",
                "pass": f"sha256:{base64.b64encode(secret).decode()}",
                "permissions": [{"action": "read"}],
            },
        ],
    }
    Path("server.yml").write_text(json.dumps(settings))
    with running("mediamtx", "server.yml") as server:
        wait_for(port)
        encode = ["-c:v", "libx264", "-tune", "zerolatency", "-pix_fmt", "yuv420p", "-g", "5"]
        send = ["-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://127.0.0.1:{port}/cam"]
        with running(
            "ffmpeg", "-v", "quiet", "-re", "-loop", 1, "-r", 10, "-i", picture, *encode, *send
        ):
            time.sleep(3)
            yield server


class Watcher:
    def __init__(self, *words, **env):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [CATCLF, "watch", "--json", *words]
        self.process = subprocess.Popen(command, env=os.environ | env, **pipes)
        self.out, self.err, self.everything = queue.Queue(), queue.Queue(), []
        for pair in (self.process.stdout, self.out), (self.process.stderr, self.err):
            threading.Thread(target=self._read, args=pair, daemon=True).start()

    def _read(self, stream, lines):
        for line in stream:
            self.everything.append(line)
            lines.put(line)

    def event(self):
        return json.loads(self.out.get(timeout=60))

    def told(self, words):
        while words not in self.err.get(timeout=60):
            pass


@pytest.fixture
def watcher():
    with ExitStack() as stack:

        def start(*words, **env):
            stack.callback((started := Watcher(*words, **env)).process.kill)
            return started

        yield start


@pytest.mark.parametrize(("scheme", "camera"), [("http", http_camera), ("rtsp", rtsp_camera)])
def test_a_visit_outlasts_a_restart_of_the_camera(scheme, camera, watcher):
    port = free_port()
    with camera(port, CAT):
        watch = watcher(
            f"{scheme}://admin:{PASSWORD}@127.0.0.1:{port}/cam", "--gap", "1", "--save", "kept"
        )
        arrived = watch.event()
        assert (arrived["event"], arrived["source"]) == (
            "arrived",
            f"{scheme}://127.0.0.1:{port}/cam",
        )
        assert datetime.fromisoformat(arrived["clock"]).timestamp() == pytest.approx(
            time.time(), abs=30
        )
    watch.told("trying again")
    with camera(port, CAT):
        watch.told("reconnected")
        time.sleep(2)
        assert watch.out.empty()  # the silence was longer than the gap
    with camera(port, OTHER):
        left = watch.event()
    assert (left["event"], left["time"] > arrived["time"] + 2) == ("left", True)
    assert "s3cr" not in str([watch.everything, os.listdir("kept")])


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_closes_the_open_visit(stop, watcher):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with http_camera(port := free_port(), CAT):
        watch = watcher(f"http://admin@127.0.0.1:{port}/cam", CATCLF_PASSWORD=PASSWORD)
        signal.signal(signal.SIGINT, before)
        assert watch.event()["event"] == "arrived"
        watch.process.send_signal(stop)
        assert (watch.event()["event"], watch.process.wait(30)) == ("left", 128 + stop)


def test_a_stalled_camera_is_reported_and_taken_up_again(watcher):
    with http_camera(port := free_port(), CAT) as server:
        watch = watcher(f"http://admin:{PASSWORD}@127.0.0.1:{port}/cam")
        watch.event()
        server.send_signal(signal.SIGSTOP)
        watch.told("trying again")
        server.send_signal(signal.SIGCONT)
        watch.told("reconnected")
        assert watch.out.empty()


def test_a_camera_that_cannot_be_opened_is_status_2_with_no_password():
    with http_camera(port := free_port(), CAT):
        lines = [refusal("watch", f"http://admin:s3crwrong@127.0.0.1:{port}/cam")]
    assert "401" in lines[0]
    for address in ("rtsp://a:s3cr#?@{}/x", "http://{}/x?user=a&pwd=s3cr", "ftp://a:s3cr@{}/x"):
        for command in ("watch", "predict", "info"):
            lines.append(refusal(command, address.format(f"127.0.0.1:{port}")))
    assert "s3cr" not in str(lines)
    assert "/dev/null: " in refusal("watch", "/dev/null")
