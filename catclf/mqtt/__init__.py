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

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # what Home Assistant allows in a discovery topic


def names(sources: Sequence[str], chosen: Sequence[str]) -> list[str]:
    """For the topics. `sources` are the names that records have, so they hold no secret."""
    if chosen and not len(set(chosen)) == len(chosen) == len(sources):
        raise OptionError("--name: give one for each source, in their order, and no two the same")
    if wrong := [name for name in chosen if not NAME.fullmatch(name)]:
        raise OptionError(f"--name '{wrong[0]}': use up to 64 letters (a to z), digits, - and _")
    found = list(chosen)
    for source in () if chosen else sources:
        text = unicodedata.normalize("NFKD", snapshots.label(source)).encode("ascii", "ignore")
        base = "-".join(re.findall("[a-z0-9]+", text.decode().lower()))[-60:] or "camera"
        found.append(next(name for name in atomic.numbered(base) if name not in found))
    return found


class Sensor:
    """One source. It has its own connection, because a connection has only one last will."""

    def __init__(self, broker: Broker, name: str) -> None:
        self._name, self._lock = name, threading.Lock()
        self._has_cat = self._is_up = False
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
            self._has_cat, self._picture = record["event"] == "arrived", picture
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
        self._connection.send(self._topic("cat"), "ON" if self._has_cat else "OFF", retain=True)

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
