"""One source's topics, and the messages by which Home Assistant finds them."""

import json
from typing import Any

from catclf._support.version import __version__
from catclf.mqtt.broker import Message


class Topics:
    def __init__(self, name: str) -> None:
        self.name = name
        self.cat = f"catclf/{name}/cat"
        self.event = f"catclf/{name}/event"
        self.arrival = f"catclf/{name}/arrival"
        self.last_seen = f"catclf/{name}/last_seen"
        self.picture = f"catclf/{name}/picture"
        self.available = f"catclf/{name}/available"

    def discovery(self) -> list[Message]:
        """Arrivals and the last sighting are history, so they stay available when nothing runs."""
        return [
            self._entity(
                "binary_sensor",
                "Cat",
                state_topic=self.cat,
                availability_topic=self.available,
                device_class="occupancy",
                icon="mdi:cat",
            ),
            self._entity(
                "image",
                "Picture",
                image_topic=self.picture,
                availability_topic=self.available,
                content_type="image/jpeg",
            ),
            self._entity(
                "event",
                "Arrival",
                state_topic=self.arrival,
                event_types=["arrived"],
                icon="mdi:cat",
            ),
            self._entity(
                "sensor", "Last seen", state_topic=self.last_seen, device_class="timestamp"
            ),
        ]

    def _entity(self, component: str, title: str, **fields: Any) -> Message:
        device = f"catclf_{self.name}"
        config = {
            "name": title,
            "unique_id": f"{device}_{title.lower().replace(' ', '_')}",
            "device": {"identifiers": [device], "name": self.name, "model": "catclf"},
            "origin": {"name": "catclf", "sw_version": __version__},
            **fields,
        }
        topic = f"homeassistant/{component}/catclf/{self.name}/config"
        return Message(topic, json.dumps(config), retain=True)
