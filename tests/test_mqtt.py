"""`watch --mqtt`, against a real Mosquitto on loopback."""

import io
import json
import signal
import subprocess
import sys
import time
from datetime import datetime

import numpy as np
import pytest
from PIL import Image
from servers import (
    PASSWORD,
    Subscriber,
    broker,
    certificate,
    free_port,
    http_camera,
    proxy,
    serving,
)
from support import CAT, OTHER, events, need, refusal, run, shoot

import catclf
from catclf import mqtt
from catclf.images.picture import Picture
from catclf.images.stills import decoded
from catclf.mqtt import outbox
from catclf.mqtt.broker import Broker
from catclf.visits.sources import parse

pytestmark = pytest.mark.usefixtures("model")
CAT_TOPIC, AVAILABLE = "catclf/door/cat", "catclf/door/available"
PICTURE, LAST_SEEN = "catclf/door/picture", "catclf/door/last_seen"


def payloads(home, topic):
    return [message.payload for message in home.heard if message.topic == topic]


def door_sensor(port):
    return mqtt.Sensor(Broker(f"mqtt://127.0.0.1:{port}"), "door", pytest.fail)


def show(sensor, event, *, is_live=True, **fields):
    picture = Picture(decoded(Image.open(CAT)))
    sensor.show({"event": event, "clock": None, **fields}, picture, is_live=is_live)


def card(visits):
    """A folder called door, with a visit every two minutes."""
    for number in range(visits):
        hours, minutes = divmod(2 * number, 60)
        shoot(CAT, f"door/{number}.jpg", f"{hours:02}:{minutes:02}:00")
    return "door"


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def door(watcher, port):
    """Starts watching a camera. Gives the camera's port, and the running command."""

    def start(camera):
        address = f"http://admin:{PASSWORD}@127.0.0.1:{camera}/cam"
        return watcher(
            address, "--gap", "1", "--mqtt", f"mqtt://127.0.0.1:{port}", "--name", "door"
        )

    return start


def test_a_visit_is_published_with_its_picture_first_and_home_assistant_can_find_it(port, clip):
    with broker(port):
        home = Subscriber(port)
        printed = events(clip("Door.mp4", "..CCCC.."), "--mqtt", f"mqtt://127.0.0.1:{port}")
        home.wait(CAT_TOPIC, b"OFF")
        late = Subscriber(port)
        late.wait(AVAILABLE, b"offline")
        late.wait(CAT_TOPIC, b"OFF")
        configs = [
            late.wait(f"homeassistant/{component}/catclf/door/config")
            for component in ("binary_sensor", "image", "event", "sensor")
        ]
        sensor, image, arrival, last_seen = entities = list(map(json.loads, configs))
        picture = late.wait(image["image_topic"])
        seen = datetime.fromisoformat(late.wait(last_seen["state_topic"]).decode())
    assert list(map(json.loads, payloads(home, "catclf/door/event"))) == printed
    heard = [(m.topic, m.payload) for m in home.heard]
    before_on = dict(heard[: heard.index((sensor["state_topic"], b"ON"))])
    assert (before_on[PICTURE], Image.open(io.BytesIO(picture)).format) == (picture, "JPEG")
    assert (sensor["availability_topic"], b"online") in heard

    [fired] = map(json.loads, payloads(home, arrival["state_topic"]))
    assert ([fired.pop("event_type")], fired) == (arrival["event_types"], printed[0])
    assert (last_seen["device_class"], seen.tzinfo is None) == ("timestamp", False)
    assert all(entity["device"] == sensor["device"] for entity in entities)
    assert len({entity["unique_id"] for entity in entities}) == 4
    assert len(late.latest) == 8  # no event is left on the broker, to fire again


def test_the_sensor_is_on_while_any_visit_is_open_and_last_seen_never_goes_back(port):
    with broker(port):
        home, sensor = Subscriber(port), door_sensor(port)
        for event, hour in ("arrived", 1), ("arrived", 2), ("left", 4), ("left", 3):
            show(sensor, event, clock=f"2026-05-01T0{hour}:00:00+05:00")
        sensor.set_available(True)
        home.wait(AVAILABLE, b"online")
        sensor.outbox.close()
    assert payloads(home, CAT_TOPIC) == [b"OFF", b"ON", b"ON", b"ON", b"OFF"]
    assert home.latest[LAST_SEEN] == b"2026-05-01T04:00:00+05:00"


@pytest.mark.parametrize(("limit", "is_shrunk"), [(2_000_000, False), (20_000, True)])
def test_a_4k_picture_is_bounded_and_the_state_never_depends_on_it(limit, is_shrunk, port):
    cat = np.asarray(Image.open(CAT).convert("RGB").resize((3840, 2160)))
    grain = np.random.default_rng(0).integers(-25, 25, cat.shape)
    shoot(Image.fromarray((cat + grain).clip(0, 255).astype(np.uint8)), "door/a.jpg", "21:00:00")
    with broker(port, "allow_anonymous true", f"max_packet_size {limit}"):
        home = Subscriber(port)
        result = run("watch", "door", "--mqtt", f"mqtt://127.0.0.1:{port}", env={"TZ": "EST5"})
        size = Image.open(io.BytesIO(Subscriber(port).wait(PICTURE))).size
        home.wait(AVAILABLE, b"offline")
    assert payloads(home, CAT_TOPIC) == [b"OFF", b"ON", b"OFF"]
    assert payloads(home, AVAILABLE) == [b"offline", b"online", b"offline"]
    assert home.latest[LAST_SEEN] == b"2024-05-01T21:00:00-05:00"
    if is_shrunk:
        [notice] = result.err.splitlines()
        assert (size[0] < 1280, f"shrunk to {size[0]} pixels" in notice) == (True, True)
    else:
        assert (size, result.err) == ((1280, 720), "")


def test_a_card_waits_for_a_slow_link_and_loses_nothing(port):
    def slowly(data, _):
        time.sleep(0.05 + len(data) / 1e6)
        return data

    with broker(port), proxy(port, slowly) as slow:
        home = Subscriber(port)
        printed = events(card(300), "--mqtt", f"mqtt://127.0.0.1:{slow}")
        home.wait(AVAILABLE, b"offline")
    assert list(map(json.loads, payloads(home, "catclf/door/event"))) == printed
    assert (len(printed), len(payloads(home, PICTURE))) == (600, 600)
    assert home.latest[CAT_TOPIC] == b"OFF"


def test_a_live_source_never_waits_and_says_what_it_dropped(port, caplog):
    with broker(port) as server:
        home, sensor = Subscriber(port), door_sensor(port)
        home.wait(CAT_TOPIC)
        server.send_signal(signal.SIGSTOP)
        for number in range(301):
            show(sensor, "left" if number % 2 else "arrived", number=number)
        assert "the oldest are being dropped" in caplog.text
        server.send_signal(signal.SIGCONT)
        assert not sensor.outbox.flush()
        sensor.set_available(True)
        home.wait(AVAILABLE, b"online")
        sensor.outbox.close()
    numbers = [json.loads(payload)["number"] for payload in payloads(home, "catclf/door/event")]
    assert (numbers[-200:], home.latest[CAT_TOPIC]) == (list(range(101, 301)), b"ON")
    assert f"dropped {301 - len(numbers)} events" in caplog.text


def test_a_recording_gives_up_on_a_broker_that_never_comes_with_status_2(port):
    code = "import catclf.mqtt.outbox as o, catclf.__main__ as m; o.PATIENCE = 2; m.main()"
    words = "watch", card(10), "--mqtt", f"mqtt://127.0.0.1:{port}"
    result = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    assert (result.returncode, len(result.stdout.splitlines())) == (2, 20)
    first, last = result.stderr.splitlines()
    assert ("connection refused" in first, "never got 20 events" in last) == (True, True)


def test_a_recording_waits_for_a_late_broker_and_holds_up_no_camera(port, watcher):
    broker_option = "--mqtt", f"mqtt://127.0.0.1:{port}"
    with http_camera(camera := free_port(), OTHER):
        address = f"http://admin:{PASSWORD}@127.0.0.1:{camera}/cam"
        watch = watcher(card(150), address, *broker_option)
        watch.told("watching, at")
    with http_camera(camera, CAT):
        ahead = 0
        while watch.event()["camera"] == "door":
            ahead += 1
    assert ahead < 3 * outbox.ROOM
    watch.process.send_signal(signal.SIGSTOP)  # or it may be there before the subscriber
    with broker(port):
        home = Subscriber(port)
        watch.process.send_signal(signal.SIGCONT)
        home.wait(AVAILABLE, b"online")
        home.wait(AVAILABLE, b"offline")
    assert len(payloads(home, "catclf/door/event")) == 300


def test_a_broker_that_starts_later_gets_the_visit_that_began_without_it(port, door):
    with http_camera(camera := free_port(), CAT):
        watch = door(camera)
        assert "still watching" in watch.told("connection refused")
        assert watch.event()["event"] == "arrived"
        with broker(port):
            watch.told(": connected")
            home = Subscriber(port)
            home.wait(CAT_TOPIC, b"ON")
            home.wait(AVAILABLE, b"online")
            assert home.wait(PICTURE)
    assert sum("connection refused" in line for line in watch.everything) == 1


def test_a_broker_that_starts_later_and_rejects_the_login_is_status_2(port, door):
    with http_camera(camera := free_port(), OTHER):
        watch = door(camera)
        watch.told("connection refused")
        with broker(port, "allow_anonymous false"):
            watch.told("not authorized")
            assert watch.process.wait(30) == 2


def test_two_runs_on_one_host_keep_apart_and_two_of_one_name_are_told_why(port, watcher):
    def start(path, *words):
        address = f"http://admin:{PASSWORD}@127.0.0.1:{camera}/{path}"
        return watcher(address, "--mqtt", f"mqtt://127.0.0.1:{port}", *words)

    with broker(port), http_camera(camera := free_port(), CAT):
        home = Subscriber(port)
        apart = [start("patio"), start("shed")]
        for rival in [start(path, "--name", "door") for path in ("patio", "shed")]:
            assert "its own --name" in rival.told("two runs share a name")
        assert [watch.event()["event"] for watch in apart] == ["arrived"] * 2
        assert "mqtt://" not in str([watch.everything for watch in apart])
    assert len([topic for topic in home.latest if topic.endswith("/cat")]) == 3


def test_a_broker_that_restarts_mid_visit_gets_the_true_state_and_what_it_missed(port, door):
    camera = free_port()
    with http_camera(camera, CAT):
        with broker(port):
            watch = door(camera)
            Subscriber(port).wait(CAT_TOPIC, b"ON")
        watch.told("connection lost")
        with broker(port):
            home = Subscriber(port)
            home.wait(AVAILABLE, b"online")
            assert home.wait(CAT_TOPIC) == b"ON"
            assert home.wait("homeassistant/image/catclf/door/config")
            assert home.wait(PICTURE)
            assert home.wait(LAST_SEEN)
    watch.told("connection lost")
    with http_camera(camera, OTHER):
        assert [watch.event()["event"] for _ in range(2)] == ["arrived", "left"]
        watch.process.send_signal(signal.SIGSTOP)  # or it may be back before the subscriber
        with broker(port):
            home = Subscriber(port)
            watch.process.send_signal(signal.SIGCONT)
            assert json.loads(home.wait("catclf/door/event"))["event"] == "left"
            assert home.wait(CAT_TOPIC) == b"OFF"


def test_a_broker_that_hangs_does_not_hold_up_the_watching(port, door):
    camera = free_port()
    with broker(port) as server:
        with http_camera(camera, OTHER):
            watch = door(camera)
            Subscriber(port).wait(AVAILABLE, b"online")
            server.send_signal(signal.SIGSTOP)
        with http_camera(camera, CAT):
            assert watch.event()["event"] == "arrived"


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_dead_camera_or_a_stopped_catclf_is_unavailable_and_never_no_cat(stop, port, door):
    camera = free_port()
    with broker(port):
        home = Subscriber(port)
        with http_camera(camera, CAT):
            watch = door(camera)
            home.wait(CAT_TOPIC, b"ON")
        home.wait(AVAILABLE, b"offline")
        assert home.latest[CAT_TOPIC] == b"ON"
        with http_camera(camera, CAT):
            home.wait(AVAILABLE, b"online")
            home.heard.clear()
            watch.process.send_signal(stop)
            home.wait(AVAILABLE, b"offline")
        assert next(m.topic for m in home.heard if m.topic != PICTURE) == AVAILABLE
        assert "s3cr" not in str([home.latest, watch.everything])


def test_a_password_is_used_and_never_shown(port, clip):
    need("mosquitto_passwd")
    subprocess.run(["mosquitto_passwd", "-b", "-c", "users", "me", PASSWORD], check=True)
    host, watch = f"127.0.0.1:{port}", ["watch", clip("a.mp4", "..CC"), "--mqtt"]
    lines = []
    with broker(port, "password_file users"):
        assert run(*watch, f"mqtt://me:{PASSWORD}@{host}").err == ""
        assert run(*watch, f"mqtt://me@{host}", env={"CATCLF_MQTT_PASSWORD": PASSWORD}).err == ""
        lines.append(refusal(*watch, f"mqtt://me:s3cr@{host}"))
    for address in f"me:s3cr@{host}", f"http://me:s3cr@{host}", "mqtt://me:s3cr@localhost:99999":
        lines.append(refusal(*watch, address))
    causes = ["not authorized", *["write mqtt://user@host"] * 3]
    assert all(cause in line for cause, line in zip(causes, lines, strict=True))
    assert "s3cr" not in str(lines)


def test_tls_checks_the_certificate_and_its_host(port, clip, watcher):
    trusted, watch = {"SSL_CERT_FILE": certificate()[0]}, ["watch", clip("a.mp4", "..CC"), "--mqtt"]
    with broker(port, "allow_anonymous true", "certfile cert.pem", "keyfile key.pem"):
        assert "was rejected (self" in refusal(*watch, f"mqtts://127.0.0.1:{port}")
        mismatch = refusal(*watch, f"mqtts://localhost:{port}", env=trusted)
        assert ("mismatch" in mismatch, "SSL_CERT_FILE" in mismatch) == (True, False)
        assert "mqtts://" in watcher(*watch[1:], f"mqtt://127.0.0.1:{port}").told("trying again")
        assert run(*watch, f"mqtts://127.0.0.1:{port}", env=trusted).err == ""
    with serving(None) as web:
        waiting = watcher(*watch[1:], web.url.replace("http", "mqtt"))
        assert "not answer as a broker" in waiting.told("trying again")


def test_names_are_safe_in_a_topic_and_distinct():
    sources = ["rtsp://cam.local:554/key1", "rtsp://cam.local:554/key2", "a/Tür +#.mp4", "b/tur"]
    first, second, *others = mqtt.names(parse([*sources, "-", "猫.mp4"], []))
    assert (first[:-4], second[:-4], first == second) == ("cam-local-554-", "cam-local-554-", False)
    assert others == ["tur", "tur-2", "camera", "camera-2"]
    assert mqtt.names(parse(sources[1:2], [])) == [second]  # whatever else is watched
    for chosen in ["a"], ["a", "a"], ["a", "b/#"]:
        with pytest.raises(catclf.OptionError):
            mqtt.names(parse(sources[:2], chosen))


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://admin:{}@cam.local/patio",
        "http://cam.local/api/frame.jpeg?src=patio&user=admin&password={}",
        "rtsp://cam.local/user=admin_password={}_channel=1",
    ],
)
def test_a_name_outlasts_a_change_of_password(address):
    before, after = (mqtt.names(parse([address.format(word)], [])) for word in ("Old1", "New2"))
    assert before == after


def test_a_plain_address_is_its_own_name():
    plain = ["rtsp://admin@camera.local/stream", "http://nvr/snap.jpg?user=a&pwd=b&channel=2"]
    assert mqtt.names(parse(plain, [])) == ["camera-local-stream", "nvr-snap-jpg-channel-2"]
