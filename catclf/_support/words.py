"""Numbers and lists as they read in a sentence."""

from collections.abc import Sequence


def percent(rate: float | None) -> str:
    """Never 100% or 0% unless it is exactly that."""
    if rate is None:
        return "n/a"
    return f"{min(max(rate, 0.001), 0.999) if 0 < rate < 1 else rate:.1%}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
