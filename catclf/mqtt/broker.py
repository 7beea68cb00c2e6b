"""A connection to an MQTT broker, on paho's own thread, which never holds up the watching."""

import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from catclf._support import addresses, extras
from catclf._support.progress import log
from catclf.errors import OptionError, SetupError

PORTS = {"mqtt": 1883, "mqtts": 8883}
TIMEOUT = 8.0  # seconds in which a broker must answer, at the start and at the end
KEEP_ALIVE = 15  # seconds. After one and a half of these in silence, the broker sends the last will
MAX_RETRY, MAX_WAITING = 10, 200  # seconds between tries, and messages held meanwhile
FORM = "write mqtt://user@host:1883, or mqtts:// for TLS"


class Broker:
    """Its address, checked. `name` holds neither the user nor the password."""

    def __init__(self, url: str) -> None:
        address = addresses.parse(url)
        if not address or address.scheme not in PORTS or address.rest not in ("", "/"):
            raise OptionError(
                f"--mqtt: not a broker's address; {FORM}, and any @ in a password as %40"
            )
        self.name, self.scheme = f"{address.scheme}://{address.host}", address.scheme
        try:
            server = urlsplit(f"//{address.host}")
            self.host, self.port = server.hostname or "", server.port or PORTS[address.scheme]
        except ValueError:
            raise OptionError(f"{self.name}: not a host and a port; {FORM}") from None
        self.user, self.password = address.credentials("CATCLF_MQTT_PASSWORD")
        extras.require("--mqtt", "paho")


class Connection:
    """`on_connect` runs each time that the broker is reached, on the connection's thread."""

    def __init__(
        self, broker: Broker, name: str, will: tuple[str, str], on_connect: Callable[[], None]
    ) -> None:
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        self._broker, self._name, self._on_connect = broker, name, on_connect
        self._answered, self._state = threading.Event(), "starting"  # then up, down or closed
        self._refusal = "it did not answer as a broker; check the port, and mqtt:// or mqtts://"
        self._last: dict[int, Any] = {}  # message, by its quality of service
        # With a fixed identifier, a dead run's last will cannot come after the next run's start.
        self._client = client = Client(CallbackAPIVersion.VERSION2, f"catclf-{name}")
        client.will_set(*will, qos=1, retain=True)
        client.reconnect_delay_set(1, MAX_RETRY)
        client.max_queued_messages_set(MAX_WAITING)
        client.on_connect, client.on_disconnect = self._connected, self._disconnected
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if broker.scheme == "mqtts":
            client.tls_set_context(ssl.create_default_context())

    def open(self) -> None:
        try:
            self._client.connect(self._broker.host, self._broker.port, KEEP_ALIVE)
        except (OSError, ValueError) as error:
            remedy = "check that the broker is running, and its address"
            why = addresses.why_unreachable(error, self._broker.scheme, remedy)
            raise SetupError(f"{self._broker.name}: {why}") from None
        self._client.loop_start()
        self._answered.wait(TIMEOUT)
        if self._state == "starting":
            raise SetupError(f"{self._broker.name}: {self._refusal}")

    def send(self, topic: str, payload: str | bytes, *, retain: bool = False) -> None:
        """Now or never. A state that waited out a break could overwrite a newer one."""
        self._last[0] = self._client.publish(topic, payload, retain=retain)

    def send_surely(self, topic: str, payload: str) -> None:
        self._last[1] = self._client.publish(topic, payload, qos=1)

    def close(self) -> None:
        """If what was sent does not get out in time, the last will speaks instead."""
        was_up, self._state = self._state == "up", "closed"
        with suppress(RuntimeError, ValueError):  # it was never sent
            for message in [*self._last.values()] if was_up else ():
                message.wait_for_publish(TIMEOUT)
            if was_up and self._last[0].is_published():
                self._client.disconnect()

    def _connected(self, _client: Any, _data: Any, _flags: Any, reason: Any, _: Any) -> None:
        if reason.is_failure:
            remedy = "check the user, and the password or CATCLF_MQTT_PASSWORD"
            self._refusal = f"it refused the connection ({str(reason).lower()}); {remedy}"
        else:
            if self._state == "down":
                log.warning("%s: reconnected, for %s", self._broker.name, self._name)
            self._state = "up"
            self._on_connect()
        self._answered.set()

    def _disconnected(self, *_: Any) -> None:
        if self._state == "up":
            self._state = "down"
            text = "%s: connection lost, for %s; still watching, and trying again"
            log.warning(text, self._broker.name, self._name)
        self._answered.set()
