"""`--mqtt`: each source as a cat sensor, with its picture and its events."""

import json
import re
import time
import unicodedata
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from catclf._support import addresses, atomic
from catclf.errors import OptionError
from catclf.images.picture import Picture
from catclf.mqtt import pictures, topics
from catclf.mqtt.broker import Broker, Message
from catclf.mqtt.outbox import Outbox, Update
from catclf.saving import snapshots
from catclf.visits.sources import Source

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # what Home Assistant allows in a discovery topic
FIRST_ANSWER = 3.0  # seconds to wait at the start, so that a wrong password is said at once


def connect(url: str, sources: Sequence[Source], fail: Callable[[Exception], None]) -> list[Sensor]:
    """Each source's sensor. `fail` is told if a broker that starts later rejects the login."""
    broker = Broker(url)
    source_names = names(sources)
    sensors = {name: Sensor(broker, name, fail) for name in dict.fromkeys(source_names)}
    deadline = time.monotonic() + FIRST_ANSWER
    for sensor in sensors.values():
        sensor.outbox.wait_for_answer(deadline)
    return [sensors[name] for name in source_names]


def names(sources: Sequence[Source]) -> list[str]:
    """Each source's name in the topics: its --name, or else one made from its safe name."""
    found: list[str] = []
    for source in sources:
        if source.name and not NAME.fullmatch(source.name):
            rule = "with --mqtt, use up to 64 letters (a to z), digits, - and _"
            raise OptionError(f"--name '{source.name}': {rule}")
        found.append(source.name or _unused_name(source, found))
    return found


def _unused_name(source: Source, taken: list[str]) -> str:
    """A name for this source. A camera's comes from its address alone, so separate runs differ."""
    checksum = addresses.checksum(source.given)
    label = snapshots.label(source.safe_name)
    if checksum:
        label = f"{snapshots.label(addresses.safe_name(source.given))}-{checksum}"
    text = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode().lower()
    base = "-".join(re.findall("[a-z0-9]+", text))[-60:] or "camera"
    return next(name for name in atomic.numbered(base) if name not in taken)


class Sensor:
    """Turns one source's events into messages."""

    def __init__(self, broker: Broker, name: str, fail: Callable[[Exception], None]) -> None:
        self._topics = topics.Topics(name)
        self._open_visits = 0
        self._is_available = False
        self._last_seen: datetime | None = None
        first = [*self._topics.discovery(), self._cat(), self._availability()]
        self.outbox = Outbox(broker, self._topics, first, fail)

    def set_available(self, is_up: bool) -> None:
        if is_up != self._is_available:
            self._is_available = is_up
            self.outbox.put(Update([self._availability()]))

    def show(self, record: dict[str, Any], picture: Picture, *, is_live: bool) -> None:
        """`record` is the event as `--json` prints it."""
        has_arrived = record["event"] == "arrived"
        self._open_visits += 1 if has_arrived else -1
        seen = _time_of(record)
        self._last_seen = max(seen, self._last_seen or seen)

        messages = [
            Message(self._topics.last_seen, self._last_seen.isoformat(), retain=True),
            Message(self._topics.event, json.dumps(record)),
        ]
        if has_arrived:
            arrival = json.dumps({"event_type": "arrived", **record})
            messages.append(Message(self._topics.arrival, arrival))
        update = Update([self._cat(), *messages], pictures.bounded(picture), is_event=True)
        self.outbox.put(update, is_live=is_live)

    def _cat(self) -> Message:
        return Message(self._topics.cat, "ON" if self._open_visits > 0 else "OFF", retain=True)

    def _availability(self) -> Message:
        state = "online" if self._is_available else "offline"
        return Message(self._topics.available, state, retain=True)


def _time_of(record: dict[str, Any]) -> datetime:
    """The event's time, or now. Home Assistant needs a zone, so this machine's stands in."""
    if record["clock"] is None:
        return datetime.now().astimezone().replace(microsecond=0)
    clock = datetime.fromisoformat(record["clock"])
    return clock.replace(tzinfo=clock.tzinfo or clock.astimezone().tzinfo)
