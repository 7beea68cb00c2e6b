"""One source's messages on their way to the broker: in order, and none lost in silence."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from PIL import Image

from catclf._support.progress import log
from catclf._support.words import count
from catclf.mqtt.broker import Broker, Connection, Message
from catclf.mqtt.notices import Notices
from catclf.mqtt.pictures import PictureSender
from catclf.mqtt.topics import Topics

PATIENCE = 60.0  # seconds that a recording waits for a broker which takes nothing
PICTURE_WAIT = 2.0  # seconds for which a state waits for its picture
CLOSING_WAIT = 1.5  # seconds for the last messages, after a signal or an error
MAX_EVENTS = 200  # that are held for a live source
ROOM = 4  # updates that may wait before a recording does, and before old pictures are let go


@dataclass(eq=False)
class Update:
    """Messages that belong together, and a picture to send ahead of them."""

    messages: list[Message]
    picture: Image.Image | None = None
    is_event: bool = False


class Outbox:
    """A thread sends one update at a time. Each source has its own, for its own last will."""

    def __init__(
        self,
        broker: Broker,
        topics: Topics,
        first: list[Message],
        fail: Callable[[Exception], None],
    ) -> None:
        self._label = f"{broker.name}, for {topics.name}"
        self._changed = threading.Condition()
        self._waiting: deque[Update] = deque()
        self._taken: Update | None = None  # from there, and about to be sent
        self._sent: Update | None = None  # the latest, which may be unconfirmed
        self._retained = {message.topic: message for message in first}
        self._session = 0  # in which the broker was last given all of those
        self._moved_at = time.monotonic()  # when an update last left, or came to an empty outbox
        self._dropped = 0  # events
        self._dropped_and_told = 0

        self._notices = Notices(self._label, fail)
        self._pictures = PictureSender(broker, topics, self._changed)
        # With a fixed identifier, a dead run's last will cannot come after the next run's start.
        identifier = f"catclf-{topics.name}"
        self._connection = Connection(broker, identifier, self._changed, self._notices.see)
        self._connection.open(will=Message(topics.available, "offline", retain=True))
        threading.Thread(target=self._run, daemon=True).start()

    def wait_for_answer(self, deadline: float) -> None:
        """Until the first try to connect has ended. A rejected login raises a SetupError."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._connection.sessions or self._connection.problem,
                deadline - time.monotonic(),
            )
            self._notices.raise_if_rejected(self._connection)

    def put(self, update: Update, *, is_live: bool = True) -> None:
        """This never waits. A recording loses nothing, until the broker has been given up on."""
        with self._changed:
            if self._is_empty():
                self._moved_at = time.monotonic()
            is_outdated = self._waiting and not (update.is_event or self._waiting[-1].is_event)
            if is_outdated:  # only the latest availability matters
                self._waiting.pop()
            self._waiting.append(update)
            if update.is_event and (is_live or self._patience() <= 0):
                self._shed()
            self._changed.notify_all()

    def wait_for_room(self) -> None:
        self._wait_patiently(lambda: len(self._waiting) < ROOM)

    def flush(self) -> bool:
        """Wait for the broker to take everything, and say whether it has had every event."""
        self._wait_patiently(self._is_finished)
        with self._changed:
            self._notices.raise_if_rejected(self._connection)
            return not (self._dropped or self._undelivered())

    def close(self) -> None:
        """If the last messages do not get out in time, the last will speaks instead."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._is_finished() or not self._connection.is_up, CLOSING_WAIT
            )
            missed = self._dropped + self._undelivered()
            is_empty = self._is_empty()
        if missed:
            notice = "%s: it never got %s; check the broker and the network"
            log.warning(notice, self._label, count(missed, "event"))
        if is_empty:
            self._connection.close()
        self._pictures.close()

    def _run(self) -> None:
        while True:
            update = self._take()
            if update.picture:
                self._pictures.offer(update.picture)
                with self._changed:
                    self._changed.wait_for(lambda: self._pictures.is_done, PICTURE_WAIT)
            with self._changed:  # one at a time, so that none overtakes another after a break
                self._changed.wait_for(
                    lambda: self._connection.is_up and not self._connection.unconfirmed
                )
            for message in update.messages:
                self._connection.send(message)
            with self._changed:
                self._taken, self._sent = None, update
                self._moved_at = time.monotonic()
                self._changed.notify_all()

    def _take(self) -> Update:
        """The next update. A broker that is back may have forgotten the state, so that is first."""
        connection = self._connection
        with self._changed:
            self._changed.wait_for(
                lambda: connection.is_up and (self._waiting or self._session != connection.sessions)
            )
            if self._session != connection.sessions:
                self._session = connection.sessions
                self._pictures.start_again()
                self._taken = Update(list(self._retained.values()))
                return self._taken

            self._taken = self._waiting.popleft()
            for message in self._taken.messages:
                if message.retain:
                    self._retained[message.topic] = message
            if not self._waiting and self._dropped > self._dropped_and_told:
                dropped = count(self._dropped - self._dropped_and_told, "event")
                log.warning("%s: it has caught up; dropped %s", self._label, dropped)
                self._dropped_and_told = self._dropped
            return self._taken

    def _shed(self) -> None:
        """Let go of all but the latest pictures, and of the oldest event if there are too many."""
        events = [update for update in self._waiting if update.is_event]
        for update in events[:-ROOM]:
            update.picture = None
        if len(events) <= MAX_EVENTS:
            return
        if self._dropped == self._dropped_and_told:
            notice = "%s: %d events are waiting for it, so the oldest are being dropped"
            log.warning(notice, self._label, MAX_EVENTS)
        self._waiting.remove(events[0])  # each event holds the whole state, so that stays right
        self._dropped += 1

    def _wait_patiently(self, is_done: Callable[[], bool]) -> None:
        with self._changed:
            while not is_done() and self._patience() > 0 and not self._connection.is_rejected:
                self._changed.wait(min(1, self._patience()))  # or Windows would not hear Ctrl-C

    def _patience(self) -> float:
        return self._moved_at + PATIENCE - time.monotonic()

    def _is_empty(self) -> bool:
        return not (self._waiting or self._taken or self._connection.unconfirmed)

    def _is_finished(self) -> bool:
        """A broker that is down is waited for only if it has events to get."""
        if not self._connection.is_up:
            return not self._undelivered()
        has_state = self._session == self._connection.sessions
        return has_state and self._is_empty() and self._pictures.is_done

    def _undelivered(self) -> int:
        unconfirmed = self._sent if self._connection.unconfirmed else None
        updates = [*self._waiting, self._taken, unconfirmed]
        return sum(update.is_event for update in updates if update)
