"""A bound on the pixels that all threads hold decoded at once."""

import threading

MAX_HELD = 50_000_000  # a larger picture still gets its turn, alone
MIN_RESERVED = 500_000  # pixels; fewer are not worth a lock

_changed = threading.Condition()
_reserved: dict[PixelBudget, int] = {}


class PixelBudget:
    """One open picture's share. Leaving the `with` gives it back."""

    def __init__(self, waits: bool = True) -> None:
        self._waits = waits

    def __enter__(self) -> PixelBudget:
        return self

    def __exit__(self, *_: object) -> None:
        self._waits = False  # a camera's snapshot is decoded after its file has been closed
        if self in _reserved:
            with _changed:
                del _reserved[self]
                _changed.notify_all()

    def reserve(self, pixels: int) -> None:
        """Wait for room. What was held is given up meanwhile, so two cannot wait for each other."""
        if pixels < MIN_RESERVED or not self._waits:
            return
        with _changed:
            wanted = _reserved.pop(self, 0) + pixels
            _changed.notify_all()
            _changed.wait_for(lambda: not _reserved or sum(_reserved.values()) + wanted <= MAX_HELD)
            _reserved[self] = wanted
