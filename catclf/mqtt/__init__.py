"""`--mqtt`: each source as a cat sensor and a picture, which Home Assistant finds by itself."""

import json
import re
import threading
import unicodedata
from collections.abc import Sequence
from typing import Any

from catclf._support import atomic
from catclf._support.version import __version__
from catclf.errors import OptionError
from catclf.mqtt.broker import Broker, Connection
from catclf.saving import snapshots
from catclf.visits.sources import Source

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # what Home Assistant allows in a discovery topic


def names(sources: Sequence[Source]) -> list[str]:
    """Each source's name in the topics: its --name, or else one made from its safe name."""
    found: list[str] = []
    for source in sources:
        if source.name and not NAME.fullmatch(source.name):
            rule = "with --mqtt, use up to 64 letters (a to z), digits, - and _"
            raise OptionError(f"--name '{source.name}': {rule}")
        found.append(source.name or _unused_name(source.safe_name, found))
    return found


def _unused_name(source: str, taken: list[str]) -> str:
    text = unicodedata.normalize("NFKD", snapshots.label(source)).encode("ascii", "ignore")
    base = "-".join(re.findall("[a-z0-9]+", text.decode().lower()))[-60:] or "camera"
    return next(name for name in atomic.numbered(base) if name not in taken)


class Sensor:
    """One source. It has its own connection, because a connection has only one last will."""

    def __init__(self, broker: Broker, name: str) -> None:
        self._name, self._lock = name, threading.Lock()
        self._open_visits = 0
        self._is_up = False
        self._picture = b""
        will = self._topic("available"), "offline"
        self._connection = Connection(broker, name, will, self._send_all)
        self._connection.open()

    def set_available(self, is_up: bool) -> None:
        with self._lock:
            self._is_up = is_up
            self._send_available()

    def show(self, record: dict[str, Any], picture: bytes) -> None:
        """The picture goes first, so that an alert can show it."""
        with self._lock:
            self._open_visits += 1 if record["event"] == "arrived" else -1
            self._picture = picture
            self._send_visit()
        self._connection.send_surely(self._topic("event"), json.dumps(record))

    def close(self) -> None:
        self._connection.close()

    def _send_all(self) -> None:
        """A broker that is back may have forgotten everything."""
        for component, own in self._entities().items():
            topic = f"homeassistant/{component}/catclf/{self._name}/config"
            self._connection.send(topic, json.dumps(own), retain=True)
        with self._lock:
            self._send_visit()
            self._send_available()

    def _send_visit(self) -> None:
        if self._picture:
            self._connection.send(self._topic("picture"), self._picture)
        state = "ON" if self._open_visits > 0 else "OFF"
        self._connection.send(self._topic("cat"), state, retain=True)

    def _send_available(self) -> None:
        state = "online" if self._is_up else "offline"
        self._connection.send(self._topic("available"), state, retain=True)

    def _entities(self) -> dict[str, dict[str, Any]]:
        identifier = f"catclf_{self._name}"
        shared = {
            "availability_topic": self._topic("available"),
            "device": {"identifiers": [identifier], "name": self._name, "model": "catclf"},
            "origin": {"name": "catclf", "sw_version": __version__},
        }
        sensor = {"state_topic": self._topic("cat"), "device_class": "occupancy", "icon": "mdi:cat"}
        image = {"image_topic": self._topic("picture"), "content_type": "image/jpeg"}
        return {
            "binary_sensor": {"name": "Cat", "unique_id": f"{identifier}_cat", **sensor, **shared},
            "image": {"name": "Picture", "unique_id": f"{identifier}_picture", **image, **shared},
        }

    def _topic(self, last: str) -> str:
        return f"catclf/{self._name}/{last}"
