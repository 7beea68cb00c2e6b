"""Tells the user of each change in a connection to the broker, once."""

import time
from collections.abc import Callable

from catclf._support.progress import log
from catclf.errors import SetupError
from catclf.mqtt.broker import LOST, Connection, Problem

BRIEF = 5.0  # seconds. Two runs with one name take the connection from each other sooner than this
BRIEF_SESSIONS = 3  # in a row, that suggest such a rival
RIVAL = "it keeps hanging up, as it does if two runs share a name; give each its own --name"


class Notices:
    def __init__(self, label: str, fail: Callable[[Exception], None]) -> None:
        self._label = label
        self._fail = fail
        self._told: Problem | None = None  # the last problem, if it still stands
        self._up_at = 0.0
        self._brief_sessions = 0

    def see(self, connection: Connection) -> None:
        """Call this when the connection comes up, drops, or fails to come up."""
        problem = connection.problem
        if problem is None:
            self._up_at = time.monotonic()
        elif problem is LOST:
            was_brief = time.monotonic() - self._up_at < BRIEF
            self._brief_sessions = self._brief_sessions + 1 if was_brief else 0
            if self._brief_sessions == BRIEF_SESSIONS:
                log.warning("%s: %s", self._label, RIVAL)
        else:
            self._brief_sessions = 0

        if connection.is_rejected:
            self._fail(self._rejection(connection))
        elif problem != self._told and self._brief_sessions < BRIEF_SESSIONS:
            self._told = problem
            if problem:
                log.warning("%s: %s; still watching, and trying again", self._label, problem.text)
            else:
                word = "connected" if connection.sessions == 1 else "reconnected"
                log.warning("%s: %s", self._label, word)

    def raise_if_rejected(self, connection: Connection) -> None:
        if connection.is_rejected:
            raise self._rejection(connection)

    def _rejection(self, connection: Connection) -> SetupError:
        assert connection.problem is not None
        return SetupError(f"{self._label}: {connection.problem.text}")
