"""Which folder and file names mean cat."""

import os
import re
import unicodedata
from collections.abc import Collection, Sequence

from catclf._support.progress import log
from catclf._support.words import listed
from catclf.errors import DataError

KNOWN = {"cat": True, "noncat": False, "notcat": False, "nocat": False}
KNOWN |= {"dog": False, "other": False}


def plain(name: str) -> str:
    """A name without its letter case and separators."""
    return re.sub(r"[\s_.\-/+]+", "", unicodedata.normalize("NFC", name).casefold())


def in_file_name(path: str) -> str:
    """`cat` for cat.12.jpg, cat_12.jpg or cat (12).jpg."""
    stem = os.path.splitext(os.path.basename(path))[0]
    return re.split(r"[\d(]|(?<!\bno)(?<!\bno[nt])\.", stem, flags=re.I)[0].strip(" _.-")


class Labels:
    """The built-in names, or else the user's `--cat` names."""

    def __init__(self, cats: Sequence[str]) -> None:
        self.cats = {plain(name): name for name in cats}
        self.seen: set[str] = set()

    def knows(self, name: str) -> bool:
        return plain(name) in self.cats or plain(name).removesuffix("s") in KNOWN

    def resolve(self, names: Collection[str], where: str, what: str) -> dict[str, bool]:
        """Whether each name means cat. `what` says, for an error, what the names are of."""
        self.seen.update(names)
        if self.cats:
            return {name: plain(name) in self.cats for name in names}
        if unknown := sorted(name for name in names if not self.knows(name)):
            raise DataError(
                f"{where}: cannot tell which of these {what} are cats: {listed(unknown)}; "
                "name the cats with --cat NAME (all others are then non-cats), or rename them"
            )
        return {name: KNOWN[plain(name).removesuffix("s")] for name in names}

    def check_used(self, where: str) -> None:
        """A mistyped --cat would silently turn cats into non-cats."""
        seen = {plain(name) for name in self.seen}
        if unused := [name for key, name in self.cats.items() if key not in seen]:
            raise DataError(
                f"{where}: --cat {listed(unused)} matches nothing; "
                f"choose from {listed(sorted(self.seen))}"
            )
        if self.cats and (seen & {"cat", "cats"}) - set(self.cats):
            log.warning("%s: 'cat' counts as non-cat, because no --cat names it", where)
