"""Notices that a live source has stopped giving pictures, whatever else it still sends."""

import time

TIMEOUT = 8.0  # seconds without a picture that count as a stall
KEY_FRAME_WAIT = 30.0  # for the first, while video comes that cannot be decoded yet
STALLED = f"no picture for {TIMEOUT:g} s"


class Watchdog:
    def __init__(self) -> None:
        self._started = self._fed = time.monotonic()

    def feed(self) -> None:
        self._fed = time.monotonic()

    def await_key_frame(self) -> None:
        if time.monotonic() - self._started < KEY_FRAME_WAIT - TIMEOUT:
            self.feed()

    @property
    def expired(self) -> bool:
        return time.monotonic() - self._fed > TIMEOUT
