"""Sends one source's latest picture, on a connection of its own.

A broker hangs up on a packet that it finds too large, and that must not touch the cat's state.
"""

import io
import threading
import time

from PIL import Image, ImageOps

from catclf._support.progress import log
from catclf.images.picture import Picture
from catclf.mqtt.broker import Broker, Connection, Message
from catclf.mqtt.topics import Topics

MAX_SIDE = 1280  # pixels. Even pure noise is then under Mosquitto's usual limit of 2 MB
MIN_SIDE = 80
QUALITY = 85
RETRY = 1.0  # seconds


def bounded(picture: Picture) -> Image.Image:
    return _fitted(picture.whole(), MAX_SIDE)


def _fitted(image: Image.Image, side: int) -> Image.Image:
    """A copy, so that the thread that encodes it shares it with no other."""
    return ImageOps.contain(image, (side, side)) if max(image.size) > side else image.copy()


class PictureSender:
    """Its attributes, like a connection's, change under the lock of `changed`."""

    def __init__(self, broker: Broker, topics: Topics, changed: threading.Condition) -> None:
        self._broker = broker
        self._topics = topics
        self._changed = changed
        self._latest: Image.Image | None = None
        self._done: Image.Image | None = None  # the last that was taken, or refused at any size
        self._side = MAX_SIDE  # that the broker is not known to refuse
        self._connection: Connection | None = None
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def is_done(self) -> bool:
        return self._latest is self._done

    def offer(self, image: Image.Image) -> None:
        with self._changed:
            self._latest = image
            self._changed.notify_all()

    def start_again(self) -> None:
        """For a broker that is back: it may have forgotten the picture, or have another limit."""
        with self._changed:
            self._done, self._side = None, MAX_SIDE
            self._changed.notify_all()

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _run(self) -> None:
        was_refused = False
        while True:
            connection = self._connected()
            with self._changed:
                image, side = self._latest, self._side
            assert image is not None
            fitted = _fitted(image, side)
            is_taken = self._send(connection, fitted)

            is_settled = is_taken or side <= MIN_SIDE
            if is_settled and was_refused and side < MAX_SIDE:
                outcome = f"they are shrunk to {side} pixels" if is_taken else "it has none"
                notice = "%s: it hangs up on large pictures, so %s; raise its packet limit"
                log.warning(notice, self._broker.name, outcome)
            was_refused = not is_taken
            with self._changed:
                if is_settled:
                    self._done = image
                else:
                    self._side = max(MIN_SIDE, max(fitted.size) // 2)
                self._changed.notify_all()

    def _connected(self) -> Connection:
        """Wait for a picture to send, and a connection that is up."""
        with self._changed:
            self._changed.wait_for(lambda: not self.is_done)
        while not (self._connection and self._connection.is_up):
            self.close()
            self._connection = self._try_to_connect()
        return self._connection

    def _try_to_connect(self) -> Connection:
        connection = Connection(self._broker, f"catclf-{self._topics.name}.picture", self._changed)
        connection.open()
        with self._changed:
            self._changed.wait_for(lambda: connection.is_up or connection.problem)
        if not connection.is_up:
            connection.close()
            time.sleep(RETRY)
        return connection

    def _send(self, connection: Connection, image: Image.Image) -> bool:
        """Whether the broker took it. If not, the connection is closed, or paho would insist."""
        file = io.BytesIO()
        image.save(file, "JPEG", quality=QUALITY)
        connection.send(Message(self._topics.picture, file.getvalue(), retain=True))
        with self._changed:
            self._changed.wait_for(lambda: not (connection.unconfirmed and connection.is_up))
            is_taken = not connection.unconfirmed
        if not is_taken:
            connection.close()
        return is_taken
