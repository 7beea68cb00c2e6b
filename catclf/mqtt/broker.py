"""An MQTT broker's address, and one connection to it."""

import ssl
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from catclf._support import addresses, extras
from catclf.errors import OptionError

PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEP_ALIVE = 15  # seconds. After one and a half of these in silence, the broker sends the last will
MAX_RETRY = 10  # seconds between tries
LOGIN_REJECTED = (134, 135)  # MQTT's reason codes: bad user name or password, and not authorized
FORM = "write mqtt://user@host:1883, or mqtts:// for TLS"


class Message(NamedTuple):
    topic: str
    payload: str | bytes
    retain: bool = False


class Problem(NamedTuple):
    text: str  # the cause, and any remedy
    is_rejection: bool = False  # of the login or the certificate, which no waiting will mend


LOST = Problem("connection lost")
NO_ANSWER = Problem("it did not answer as a broker; check the port, and mqtt:// or mqtts://")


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
            self.host.encode("idna")  # as connecting will, on a thread that could not report it
        except ValueError:
            raise OptionError(f"{self.name}: not a host and a port; {FORM}") from None
        self.user, self.password = address.credentials("CATCLF_MQTT_PASSWORD")
        extras.require("--mqtt", "paho")


class Connection:
    """It connects, and connects again, on paho's own thread.

    The attributes change under the lock of `changed`, which is then notified. Never call a method
    while holding that lock: paho holds its own when it calls back.
    """

    def __init__(
        self,
        broker: Broker,
        identifier: str,
        changed: threading.Condition,
        on_change: Callable[[Connection], None] = lambda _: None,
    ) -> None:
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        self.is_up = False
        self.sessions = 0  # times that the broker has accepted it
        self.problem: Problem | None = None  # why it is down; None until the first try has failed
        self.unconfirmed = 0  # messages that the broker has yet to acknowledge
        self._broker = broker
        self._changed = changed
        self._on_change = on_change
        self._refusal: Problem | None = None  # the broker's answer to this try
        self._is_closed = False

        self._client = Client(CallbackAPIVersion.VERSION2, identifier)
        self._client.reconnect_delay_set(1, MAX_RETRY)
        self._client.on_connect = self._answered
        self._client.on_connect_fail = self._unreachable
        self._client.on_disconnect = self._disconnected
        self._client.on_publish = self._confirmed
        if broker.user:
            self._client.username_pw_set(broker.user, broker.password)
        if broker.scheme == "mqtts":
            self._client.tls_set_context(ssl.create_default_context())

    @property
    def is_rejected(self) -> bool:
        """A broker that has accepted it before is given time: its users may be loading."""
        return not self.sessions and self.problem is not None and self.problem.is_rejection

    def open(self, will: Message | None = None) -> None:
        if will:
            self._client.will_set(will.topic, will.payload, qos=1, retain=will.retain)
        self._client.connect_async(self._broker.host, self._broker.port, KEEP_ALIVE)
        self._client.loop_start()

    def send(self, message: Message) -> None:
        """After a break, paho sends it again until the broker has acknowledged it."""
        with self._changed:
            self.unconfirmed += 1
        self._client.publish(message.topic, message.payload, qos=1, retain=message.retain)

    def close(self) -> None:
        """Leave for good, without the last will."""
        self._is_closed = True
        self._client.disconnect()

    def _answered(self, _client: Any, _data: Any, _flags: Any, reason: Any, _: Any) -> None:
        if not reason.is_failure:
            self._set(None)
            return
        is_login = reason.value in LOGIN_REJECTED
        remedy = "the user, and the password or CATCLF_MQTT_PASSWORD" if is_login else "the broker"
        why = f"it refused the connection ({str(reason).lower()}); check {remedy}"
        self._refusal = Problem(why, is_rejection=is_login)

    def _unreachable(self, *_: Any) -> None:
        error = sys.exception()  # paho calls this while it handles the error
        assert error is not None
        remedy = "check that the broker is running, and its address"
        why = addresses.why_unreachable(error, self._broker.scheme, remedy)
        self._set(Problem(why, is_rejection=isinstance(error, ssl.SSLCertVerificationError)))

    def _disconnected(self, *_: Any) -> None:
        refusal, self._refusal = self._refusal, None
        self._set(LOST if self.is_up else refusal or NO_ANSWER)

    def _confirmed(self, *_: Any) -> None:
        with self._changed:
            self.unconfirmed -= 1
            self._changed.notify_all()

    def _set(self, problem: Problem | None) -> None:
        with self._changed:
            self.is_up, self.problem = problem is None, problem
            self.sessions += self.is_up
            self._changed.notify_all()
        if not self._is_closed:
            self._on_change(self)
