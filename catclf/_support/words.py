"""Numbers and lists as they read in a sentence."""

from collections import Counter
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


def numbered(names: list[str]) -> list[str]:
    """Names that are the same get #1, #2 and so on, in the order given."""
    totals, seen = Counter(names), Counter[str]()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(f"{name}#{seen[name]}" if totals[name] > 1 else name)
    return distinct
