"""A camera at an address or on a device, which is connected to again and again."""

import threading
import time

from catclf._support.progress import log
from catclf.errors import ImageError
from catclf.frames import connections
from catclf.frames.clock import CameraClock
from catclf.frames.feeds import Feed
from catclf.frames.motion import Batch
from catclf.frames.responses import POLL_SECONDS, Connection, Download

FIRST_RETRY, MAX_RETRY = 0.5, 30.0
LASTING_DAMAGE = 10  # batches after a damaged frame, by which it was not just a hang-up


class Startup:
    """A camera that is down at the start is tried again, unless no live source is up."""

    def __init__(self, cameras: int, *, any_up: bool) -> None:
        self._untried, self._any_up = cameras, any_up
        self._changed = threading.Condition()

    def report(self, *, up: bool) -> None:
        with self._changed:
            self._untried, self._any_up = self._untried - 1, self._any_up or up
            self._changed.notify_all()

    def is_any_up(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._any_up or not self._untried)
            return self._any_up


class Camera(Feed):
    tolerance = 0.0

    def __init__(self, source: str, name: str, rotate: int, startup: Startup) -> None:
        super().__init__(name, CameraClock())
        kind = connections.Device if connections.is_device(source) else connections.Server
        self._endpoint = kind(source, name)
        self._rotate = rotate
        self._startup = startup
        self._has_been_up = False
        self._wait = FIRST_RETRY  # before the next try, if this one fails
        self._batches = self._damaged_batches = 0  # that this connection has given

    def fill(self) -> None:
        while self.is_live:
            connection = Connection(self._endpoint, self.name, self._rotate)
            try:
                self._read(connection)
            except ImageError as error:
                if self._state == "starting":
                    self._startup.report(up=False)
                if not (self.is_live and self._startup.is_any_up()):
                    raise
                self._back_off(error, connection)

    def _read(self, connection: Connection) -> None:
        """Returns after a snapshot or a recording. A stream can only end in an ImageError."""
        self.damage = connection.damage
        self._batches = self._damaged_batches = 0
        with connection.open() as response:
            if isinstance(response, Download):
                self._play(response)
                return
            self._deliver(response.pictures())
        if not (self._batches and response.is_complete()):
            raise connection.ending(gave_pictures=self._batches > 0)
        time.sleep(max(0, POLL_SECONDS - connection.age))

    def _back_off(self, error: ImageError, connection: Connection) -> None:
        """A connection that gave pictures is made again at once."""
        if self._batches:
            pause, when = max(0, FIRST_RETRY - connection.age), ""
        else:
            pause, when = self._wait, f" in {self._wait:g} s"
            self._wait = min(2 * self._wait, MAX_RETRY)
        why = error.reason.partition(";")[0]
        log.warning("%s: %s; not watching it, and trying again%s", self.name, why, when)
        self._set_state("down")
        time.sleep(pause)

    def _play(self, download: Download) -> None:
        if self._state == "starting":
            self._startup.report(up=False)
        self._set_state("up")
        self.is_live, self.damage = False, download.clip.damage
        for batch in download.batches():
            super()._offer(batch)

    def _offer(self, batch: Batch) -> None:
        if self._state == "starting":
            self._startup.report(up=True)
        if not self._has_been_up:
            log.info("%s: watching, at %dx%d pixels", self.name, *batch.picture.size)
        elif self._state == "down":
            log.warning("%s: reconnected", self.name)
        self._has_been_up = True
        self._set_state("up")
        self._wait = FIRST_RETRY
        self._batches += 1
        self._damaged_batches += self.damage.reason is not None
        if self._damaged_batches == LASTING_DAMAGE:
            log.warning("%s: some frames came damaged; the rest are watched", self.name)
        super()._offer(batch)
