"""Which names mean cat, and which mean a split."""

import os
import re
import shlex
import unicodedata
from collections.abc import Collection, Sequence

from catclf._support.progress import log
from catclf._support.words import listed
from catclf.errors import DataError

KNOWN = {"cat": True, "noncat": False, "notcat": False, "nocat": False}
KNOWN |= {"dog": False, "other": False}
SPLITS = {
    "train": r"train(ing)?",
    "test": r"test(ing|s|1)?",
    "val": r"val(id|idate|idation)?|dev|eval(uation)?",
}


def normalised(name: str) -> str:
    """A name without its letter case and separators."""
    return re.sub(r"[\s_.\-/+]+", "", unicodedata.normalize("NFC", name).casefold())


def singular(name: str) -> str:
    return normalised(name).removesuffix("s")


def split_role(name: str) -> str | None:
    for role, spelling in SPLITS.items():
        if re.fullmatch(f"({spelling})(set|data|images)?", normalised(name)):
            return role
    return None


def in_file_name(path: str) -> str:
    """`cat` for cat.12.jpg, cat_12.jpg or cat (12).jpg."""
    stem = os.path.splitext(os.path.basename(path))[0]
    return re.split(r"[\d(]|(?<!\bno)(?<!\bno[nt])\.", stem, flags=re.I)[0].strip(" _.-")


class Labels:
    """The built-in names, or else the user's `--cat` names."""

    def __init__(self, cats: Sequence[str]) -> None:
        self.cats = {singular(name): name for name in cats}
        self.seen: dict[str, str] = {}  # by singular, like `cats`

    def knows(self, name: str) -> bool:
        return (key := singular(name)) in self.cats or key in KNOWN or key in self.seen

    def resolve(self, names: Collection[str], where: str, what: str) -> dict[str, bool]:
        """Whether each name means cat. `what` says, for an error, what the names are of."""
        self.seen |= {singular(name): name for name in names}
        if self.cats:
            return {name: singular(name) in self.cats for name in names}
        if unknown := sorted(name for name in names if singular(name) not in KNOWN):
            cat = next((name for name in sorted(names) if singular(name) == "cat"), None)
            remedy = (
                f"if none is, add --cat {shlex.quote(cat)}"
                if cat
                else "name the cats with --cat NAME (all others are then non-cats)"
            )
            raise DataError(
                f"{where}: cannot tell which of these {what} are cats: {listed(unknown)}; {remedy}"
            )
        return {name: KNOWN[singular(name)] for name in names}

    def check_used(self, where: str) -> None:
        """A mistyped --cat would silently turn cats into non-cats."""
        if unused := [name for key, name in self.cats.items() if key not in self.seen]:
            raise DataError(
                f"{where}: --cat {listed(unused)} matches nothing; "
                f"choose from {listed(sorted(self.seen.values()))}"
            )
        if self.cats and "cat" in self.seen.keys() - self.cats:
            log.warning("%s: 'cat' counts as non-cat, because no --cat names it", where)
