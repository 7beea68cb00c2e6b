"""A bound on the pixels that all threads hold decoded at once."""

import threading

PIXELS = 50_000_000  # a larger picture still gets its turn, alone
TRIFLE = 500_000  # not worth a lock

_changed = threading.Condition()
_claims: dict["Claim", int] = {}


class Claim:
    """One open picture's share. Leaving the `with` gives it back."""

    _over = False  # a camera's snapshot is decoded after its file has been closed

    def __enter__(self) -> "Claim":
        return self

    def __exit__(self, *_: object) -> None:
        self._over = True
        if self in _claims:
            with _changed:
                del _claims[self]
                _changed.notify_all()

    def add(self, pixels: int) -> None:
        """Wait for room. What was held is given up meanwhile, so two cannot wait for each other."""
        if pixels < TRIFLE or self._over:
            return
        with _changed:
            wanted = _claims.pop(self, 0) + pixels
            _changed.notify_all()
            _changed.wait_for(lambda: not _claims or sum(_claims.values()) + wanted <= PIXELS)
            _claims[self] = wanted
