"""`watch --mqtt`, against a real Mosquitto on loopback."""

import io
import json
import signal
import subprocess

import pytest
from PIL import Image
from servers import (
    PASSWORD,
    Subscriber,
    broker,
    certificate,
    free_port,
    http_camera,
    serving,
)
from support import CAT, OTHER, events, need, refusal, run

import catclf
from catclf import mqtt
from catclf.mqtt.broker import Broker
from catclf.visits.sources import parse

pytestmark = pytest.mark.usefixtures("model")
CAT_TOPIC, AVAILABLE = "catclf/door/cat", "catclf/door/available"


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
            late.wait(f"homeassistant/{c}/catclf/door/config") for c in ("binary_sensor", "image")
        ]
    sensor, image = map(json.loads, configs)
    assert [json.loads(m.payload) for m in home.heard if m.topic.endswith("/event")] == printed
    heard = [(m.topic, m.payload) for m in home.heard]
    topic, picture = heard[heard.index((sensor["state_topic"], b"ON")) - 1]
    assert (topic, Image.open(io.BytesIO(picture)).format) == (image["image_topic"], "JPEG")
    assert (sensor["availability_topic"], b"online") in heard
    assert sensor["device"] == image["device"]
    assert sensor["unique_id"] != image["unique_id"]
    assert len(late.latest) == 4  # no picture or event is left on the broker


def test_the_sensor_is_on_while_any_visit_is_open(port):
    with broker(port):
        home = Subscriber(port)
        sensor = mqtt.Sensor(Broker(f"mqtt://127.0.0.1:{port}"), "door")
        for event in "arrived", "arrived", "left", "left":
            sensor.show({"event": event}, b"")
        sensor.set_available(True)
        home.wait(AVAILABLE, b"online")
        sensor.close()
    states = [message.payload for message in home.heard if message.topic == CAT_TOPIC]
    assert states == [b"OFF", b"ON", b"ON", b"ON", b"OFF"]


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
        assert home.heard[0].topic == AVAILABLE
        assert "s3cr" not in str([home.latest, watch.everything])


def test_a_password_is_used_and_never_shown(port, clip):
    need("mosquitto_passwd")
    subprocess.run(["mosquitto_passwd", "-b", "-c", "users", "me", PASSWORD], check=True)
    host, watch = f"127.0.0.1:{port}", ["watch", clip("a.mp4", "..CC"), "--mqtt"]
    lines = [refusal(*watch, f"mqtt://me:s3cr@{host}")]
    with broker(port, "password_file users"):
        assert run(*watch, f"mqtt://me:{PASSWORD}@{host}").err == ""
        assert run(*watch, f"mqtt://me@{host}", env={"CATCLF_MQTT_PASSWORD": PASSWORD}).err == ""
        lines.append(refusal(*watch, f"mqtt://me:s3cr@{host}"))
    for address in f"me:s3cr@{host}", f"http://me:s3cr@{host}", "mqtt://me:s3cr@localhost:99999":
        lines.append(refusal(*watch, address))
    causes = ["connection refused", "not authorized", *["write mqtt://"] * 3]
    assert all(cause in line for cause, line in zip(causes, lines, strict=True))
    assert "s3cr" not in str(lines)


def test_tls_checks_the_certificate_and_its_host(port, clip):
    trusted, watch = {"SSL_CERT_FILE": certificate()[0]}, ["watch", clip("a.mp4", "..CC"), "--mqtt"]
    with broker(port, "allow_anonymous true", "certfile cert.pem", "keyfile key.pem"):
        assert "was rejected (self" in refusal(*watch, f"mqtts://127.0.0.1:{port}")
        assert "mismatch" in refusal(*watch, f"mqtts://localhost:{port}", env=trusted)
        assert "mqtts://" in refusal(*watch, f"mqtt://127.0.0.1:{port}")
        assert run(*watch, f"mqtts://127.0.0.1:{port}", env=trusted).err == ""
    with serving(None) as web:
        assert "not answer as a broker" in refusal(*watch, web.url.replace("http", "mqtt"))


def test_names_are_safe_in_a_topic_and_distinct():
    sources = ["rtsp://cam.local:554/key1", "rtsp://cam.local:554/key2", "a/Tür +#.mp4", "b/tur"]
    assert mqtt.names(parse([*sources, "-", "猫.mp4"], [])) == [
        "cam-local-554-1",
        "cam-local-554-2",
        "tur",
        "tur-2",
        "camera",
        "camera-2",
    ]
    for chosen in ["a"], ["a", "a"], ["a", "b/#"]:
        with pytest.raises(catclf.OptionError):
            mqtt.names(parse(sources[:2], chosen))
