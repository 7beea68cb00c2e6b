"""`catclf watch` on real servers on loopback."""

import hashlib
import io
import os
import random
import re
import signal
import time
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from urllib.request import parse_http_list, parse_keqv_list

import av
import pytest
from PIL import Image
from servers import PASSWORD, certificate, free_port, http_camera, proxy, rtsp_camera, serving
from support import CAT, OTHER, events, ffmpeg, refusal, run

from catclf.frames import connections, decoding
from catclf.frames.damage import Damage

pytestmark = pytest.mark.usefixtures("model")

H264 = ["-c:v", "libx264", "-tune", "zerolatency", "-g", "5"]
FRAGMENTS = ["-f", "mp4", "-movflags", "frag_keyframe+empty_moov"]


def encoded(picture, format="JPEG"):
    Image.open(picture).save(file := io.BytesIO(), format, quality=95)
    return file.getvalue()


def snapshots(request):
    request.reply(encoded(CAT))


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


@pytest.mark.parametrize(
    ("path", "format", "sized"),
    [
        ("/snap.jpg", "JPEG", True),
        ("/cgi-bin/api.cgi?cmd=Snap", "JPEG", False),
        ("/a", "PNG", True),
    ],
)
def test_a_snapshot_is_polled_in_silence(path, format, sized, watcher):
    shown = [OTHER]
    with serving(lambda request: request.reply(encoded(shown[0], format), sized=sized)) as server:
        watch = watcher(server.url + path, "--gap", "1")
        while len(server.requests) < 4 and watch.process.poll() is None:
            time.sleep(0.1)
        shown[0] = CAT
        assert watch.event()["event"] == "arrived"
        shown[0] = OTHER
        assert watch.event()["event"] == "left"
        assert watch.err.get_nowait().endswith(": watching, at 64x64 pixels\n")
        assert watch.err.empty()
    times = [time for time, _ in server.requests]
    assert (times[-1] - times[0]) / (len(times) - 1) > 0.2  # it does not hammer the camera


def test_isolated_errors_of_a_snapshot_camera_never_add_up_to_a_long_wait(watcher):
    def answer(request):
        return snapshots(request) if len(server.requests) % 2 else request.reply(status=503)

    with serving(answer) as server:
        watch = watcher(f"{server.url}/snap.jpg")
        waits = [watch.told("trying again") for _ in range(9)]
    assert all(line.endswith(" in 0.5 s\n") for line in waits)


def is_logged_in(header, method, algorithm):
    """Whether an Authorization header answers `challenge(algorithm)`."""

    def digest(*parts):
        return hashlib.new(algorithm.replace("-", ""), ":".join(parts).encode()).hexdigest()

    given = parse_keqv_list(parse_http_list(header.removeprefix("Digest ")))
    wanted = digest(digest("admin", "cam", PASSWORD), "n", digest(method, given.get("uri", "")))
    return given.get("response") == wanted


def challenge(algorithm):
    return f'Digest realm="cam", nonce="n", algorithm="{algorithm}"'


def test_an_rtsp_camera_that_offers_only_sha_256_is_logged_in_to(watcher):
    def guard(data, client):
        request = data.decode("latin-1")
        sequence = re.search(r"CSeq: \d+", request)
        header = "".join(re.findall(r"Authorization: (.*)\r", request))
        if not sequence or is_logged_in(header, request.split()[0], "SHA-256"):
            return data
        reply = (
            "RTSP/1.0 401 Unauthorized",
            sequence[0],
            f"WWW-Authenticate: {challenge('SHA-256')}",
        )
        client.sendall("\r\n".join([*reply, "", ""]).encode())
        return b""

    with rtsp_camera(port := free_port(), CAT, is_open=True), proxy(port, guard) as guarded:
        address = f"rtsp://admin@127.0.0.1:{guarded}/cam"
        assert watcher(address, CATCLF_PASSWORD=PASSWORD).event()["event"] == "arrived"
        assert "password was rejected" in refusal("watch", address, env={"CATCLF_PASSWORD": "no"})


@pytest.mark.parametrize("algorithm", ["MD5", "SHA-256"])
def test_digest_authentication(algorithm, watcher):
    def answer(request):
        if is_logged_in(request.headers.get("Authorization", ""), "GET", algorithm):
            return snapshots(request)
        return request.reply(status=401, **{"WWW-Authenticate": challenge(algorithm)})

    with serving(answer) as server:
        address = server.url.replace("//", "//admin@") + "/snap.jpg"
        assert watcher(address, CATCLF_PASSWORD=PASSWORD).event()["event"] == "arrived"


@pytest.mark.parametrize(
    "container", [["-f", "flv"], FRAGMENTS, ["-f", "mpegts"], ["-f", "mpjpeg"]]
)
def test_a_camera_that_keeps_hanging_up_is_taken_up_at_once(container, clip, watcher):
    empty, cat = clip("empty.mkv", "...", *H264), clip("cat.mkv", ".CC", *H264)
    codec = ["-q:v", "2"] if "mpjpeg" in container else ["-c", "copy"]

    def answer(request):
        request.relay("-i", cat if len(server.requests) == 5 else empty, *codec, *container)

    with serving(answer) as server:
        watch = watcher(f"{server.url}/flv?port=1935&app=bcs&stream=channel0_main.bcs")
        assert watch.event()["event"] == "arrived"
    assert len(server.requests) >= 5
    assert not [line for line in watch.everything if "trying again in" in line]


@pytest.mark.parametrize("name", ["a.ts", "a.mp4", "a.flv", "a.mjpeg", "a.gif"])
def test_a_recording_on_a_web_server_is_watched_once_as_a_file_is(name, clip):
    path = clip(name, "." * 20 + "CCCC" + "." * 20)
    with serving(lambda request: request.reply(path.read_bytes())) as server:
        found = events(f"{server.url}/{name}")
    assert len(server.requests) == 1
    assert [e | {"source": name, "camera": name} for e in found] == events(name) != []


def test_video_that_stops_while_sound_goes_on_is_retried(clip, watcher):
    sound = ["-f", "lavfi", "-i", "sine=d=60", "-c:v", "copy", "-max_interleave_delta", "100000"]
    ffmpeg("-i", clip("a.mkv", "....", *H264), *sound, "mute.ts")
    cat = clip("cat.ts", "C" * 20, *H264)
    play = ["-c", "copy", "-max_interleave_delta", "100000", "-f", "mpegts"]

    def answer(request):
        request.relay("-i", "mute.ts" if len(server.requests) == 1 else cat, *play)

    with serving(answer) as server:
        watch = watcher(f"{server.url}/live")
        watch.told("no picture for 8 s")
        assert watch.event()["event"] == "arrived"
    assert server.requests[1][0] - server.requests[0][0] < 50  # the sound was still going


def test_a_camera_that_is_down_at_the_start_stops_no_other(watcher):
    port = free_port()
    with serving(snapshots) as server:
        watch = watcher(f"http://127.0.0.1:{port}/snap.jpg", f"{server.url}/snap.jpg")
        assert watch.event()["source"] == f"{server.url}/snap.jpg"
        watch.told("connection refused")
        with serving(snapshots, port) as late:
            assert watch.event()["source"] == f"{late.url}/snap.jpg"


def test_with_no_camera_up_each_is_named_and_files_are_still_watched(clip):
    down = [f"{scheme}://127.0.0.1:{free_port()}/cam" for scheme in ("http", "rtsp")]
    result = run("watch", *down, clip("a.mp4", ".CC."), status=2)
    assert len(result.out.splitlines()) == 2
    assert sorted(line.partition("; ")[0] for line in result.err.splitlines()) == [
        f"catclf: {address}: connection refused" for address in down
    ]


def test_errors_name_the_cause(watcher):
    with serving(snapshots, certificate=certificate()) as server:
        for address in server.url, server.url.replace("https", "rtsps"):
            assert "certificate was rejected (self" in refusal("watch", f"{address}/cam")
        assert not server.requests
        assert watcher(f"{server.url}/cam", SSL_CERT_FILE="cert.pem").event()["event"] == "arrived"
    for status, body, words in [
        (401, b"", "password was rejected"),
        (404, b"", "no such stream"),
        (200, b"<html>Please log in</html>", "a page or a playlist"),
        (200, b"#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXTINF:8,\na.ts\n", "a page or a playlist"),
        (200, encoded(CAT)[:-400], "no picture that decodes"),
    ]:
        with serving(lambda r, given=(body, status): r.reply(*given)) as server:
            assert words in refusal("watch", f"{server.url}/cam")
        assert {path for _, path in server.requests} == {"/cam"}


@pytest.mark.parametrize(
    ("subject", "hosts"),
    [("/CN=IP Camera", None), ("/CN=192.168.1.64", "IP:192.168.1.64"), ("/O=a", "DNS:*.cam.test")],
)
def test_a_camera_s_own_certificate_is_trusted_at_any_address(subject, hosts, watcher):
    with serving(snapshots, certificate=certificate(subject, hosts)) as server:
        assert "SSL_CERT_FILE" in refusal("watch", f"{server.url}/cam")
        assert watcher(f"{server.url}/cam", SSL_CERT_FILE="cert.pem").event()["event"] == "arrived"


def test_over_rtsps_too(watcher):
    pem, key = certificate("/CN=IPC", None)
    secure = {
        "rtspEncryption": "optional",
        "rtspsAddress": f"127.0.0.1:{free_port()}",
        "rtspServerCert": pem,
        "rtspServerKey": key,
    }
    with rtsp_camera(free_port(), CAT, is_open=True, **secure):
        watch = watcher(f"rtsps://{secure['rtspsAddress']}/cam", SSL_CERT_FILE=pem)
        assert watch.event()["event"] == "arrived"


def test_no_other_certificate_of_that_name_is_trusted_even_after_a_good_start(watcher):
    port = free_port()
    with serving(snapshots, port, certificate("/CN=IPC", None)) as server:
        Path("trusted.pem").write_bytes(Path("cert.pem").read_bytes())
        watch = watcher(f"{server.url}/cam", SSL_CERT_FILE="trusted.pem")
        watch.event()
    with serving(snapshots, port, certificate("/CN=IPC", None)) as impostor:
        watch.told("certificate was rejected")
    assert not impostor.requests


@pytest.mark.parametrize("subject", ["/O=Cameras", "/CN=192.168.1.64"])
def test_a_certificate_with_no_name_to_check_gets_advice_that_works(subject):
    with serving(snapshots, certificate=certificate(subject, None)) as server:
        line = refusal("watch", f"{server.url}/cam", env={"SSL_CERT_FILE": "cert.pem"})
    assert ("make a new one" in line, "SSL_CERT_FILE" in line) == (True, False)


def test_a_wrong_rtsp_password_is_named():
    with rtsp_camera(port := free_port(), CAT):
        assert "password was rejected" in refusal("watch", f"rtsp://admin:no@127.0.0.1:{port}/cam")


def test_secrets_reach_the_camera_and_nothing_else_and_channels_stay_apart(watcher):
    paths = [
        "/snap.jpg?user=admin&password=@Secret123&channel=1",
        "/snap.jpg?user=admin&p=SEC&RET3&channel=2",
        "/Secret456/snap.jpg",
        "/Secret789/snap.jpg",
    ]
    with serving(snapshots) as server:
        watch = watcher(*(server.url + path for path in paths), "--save", "kept")
        arrivals = [watch.event() for _ in paths]
    watch.told("trying again")
    assert {path for _, path in server.requests} == set(paths)
    assert {event["source"].removeprefix(server.url) for event in arrivals} == {
        "/snap.jpg?channel=1",
        "/snap.jpg?channel=2",
        "/***#1",
        "/***#2",
    }
    assert len({name.rpartition("_")[0] for name in os.listdir("kept")}) == 4
    shown = str([watch.everything, os.listdir("kept")]).lower()
    assert not [secret for secret in ("secret", "sec&", "ret3", "admin") if secret in shown]


@pytest.mark.parametrize("seed", range(2))
def test_a_file_a_pipe_and_a_camera_give_the_same_visits(seed, clip, watcher):
    chance = random.Random(seed)
    story = "".join("." * chance.randint(1, 5) + "C" * chance.randint(1, 3) for _ in range(5))
    path = clip("a.ts", story + "." * 8, *H264)

    def visits(records):
        return [(record["event"], record["time"], record["probability"]) for record in records]

    expected = visits(events(path, "--gap", 1.2))
    assert len(expected) >= 4
    assert visits(events("-", "--gap", 1.2, stdin=path.read_bytes())) == expected
    with serving(lambda request: request.relay("-i", path, "-c", "copy", "-f", "mpegts")) as server:
        watch = watcher(f"{server.url}/live", "--gap", "1.2")
        assert visits(watch.event() for _ in expected) == expected


def test_a_mac_s_camera_is_asked_for_each_usual_rate(monkeypatch):
    def open_container(device, name, kind, timeout, framerate, **_):
        if framerate != "25":
            raise av.error.OSError(5, "Input/output error")
        return device

    monkeypatch.setattr(av, "formats_available", {"avfoundation"})
    monkeypatch.setattr(decoding, "open_container", open_container)
    assert connections.Device("avfoundation:0", "camera").open() == "0"


def test_a_device_that_has_no_frame_yet_is_waited_for(clip):
    with av.open(str(clip("a.mkv", "..", *H264))) as container:
        packets = container.demux()

        def demux():  # as AVFoundation, which does not block
            yield next(packets)
            raise BlockingIOError

        names = ("streams", "format", "metadata", "duration")
        device = SimpleNamespace(demux=demux, **{name: getattr(container, name) for name in names})
        video = decoding.Video(device, None, "camera", Damage())
        assert (len(list(video.pictures(live=True))), video.damage.reason) == (10, None)
