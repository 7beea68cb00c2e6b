"""The files that belong with a picture: the other half of a Live Photo, edits, and metadata."""

import os
import re
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from catclf.images import formats
from catclf.inputs.folders import MEDIA_SUFFIXES

LIVE_CLIPS, LIVE_STILLS = (".mov", ".mp4", ".mp"), (".heic", ".heif", ".jpg", ".jpeg", ".mp.jpg")
TAKEOUT, TAKEOUT_LENGTH = ".supplemental-metadata", 46  # it cuts a name and that to this length
EDITED = "edited|bearbeitet|modifié|editado|modificato|bewerkt|edytowane|redigerad|編集済み"
SUFFIX = "|".join(map(re.escape, sorted(MEDIA_SUFFIXES)))
NAME = re.compile(
    rf"(?P<root>.+?)(?P<copy>\(\d+\))?(?:-(?:{EDITED}))?(?P<copy2>\(\d+\))?"
    rf"(?P<suffix>(?:\.mp)?(?:{SUFFIX})?)"
    r"(?:\.xmp|\.aae|(?:\.(?:s[a-z-]*)?)?(?P<copy3>\(\d+\))?\.json)?",
    re.IGNORECASE | re.DOTALL,
)


class Name(NamedTuple):
    """IMG_1(2)-edited.jpg has the root IMG_1, the copy (2), and the suffix .jpg."""

    root: str
    copy: str
    suffix: str

    @staticmethod
    def of(name: str) -> Name:
        found = NAME.fullmatch(name)
        assert found  # any name can be a root
        copy = found["copy"] or found["copy2"] or found["copy3"] or ""
        return Name(found["root"], copy, found["suffix"])

    @property
    def family(self) -> str:
        """What other programs match a picture and its companions by."""
        return re.sub("^img_o", "img_", (self.root + self.copy).lower())


def of(path: Path) -> list[Path]:
    root, copy, suffix = Name.of(name := path.name.lower())
    halves = LIVE_CLIPS if suffix in LIVE_STILLS else LIVE_STILLS if suffix in LIVE_CLIPS else ()
    others = [root + copy + half for half in halves]
    owners = [name, os.path.splitext(name)[0], *others]
    wanted = others + [owner + end for owner in owners for end in (".xmp", ".aae", ".json")]
    for shot in (root + own for own in (suffix, *halves)):
        ends = range(min(len(shot), TAKEOUT_LENGTH), len(shot + TAKEOUT) + 1)
        wanted += [f"{(shot + TAKEOUT)[:end]}{copy}.json" for end in ends]
    wanted += [f"img_o{root[4:]}.aae"] if root.startswith("img_") else []  # an iPhone's edits
    by_name, _ = _listing(path.parent)
    found = (path.with_name(n) for own in dict.fromkeys(wanted) for n in by_name.get(own, ()))
    return [other for other in found if other != path and other.is_file()]


def relatives(path: Path) -> list[Path]:
    """The pictures of its family beside it, such as a raw file's JPEG."""
    names = _listing(path.parent)[1].get(Name.of(path.name).family, [])
    return [other for other in map(path.with_name, names) if other != path and other.is_file()]


def renamed(name: str, root: str, new_root: str) -> str:
    """A companion's name, for a picture whose root changes."""
    if name.lower().startswith(root.lower()):
        return name if root == new_root else new_root + name[len(root) :]
    stem, suffix = os.path.splitext(name)
    return stem + new_root.removeprefix(root) + suffix


def _listing(folder: Path) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    return _listed(folder, folder.stat().st_mtime_ns)


@lru_cache(maxsize=256)
def _listed(folder: Path, version: int) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Its names, by their lower case; and its pictures' names, by their family."""
    by_name, by_family = defaultdict(list), defaultdict(list)
    for name in sorted(os.listdir(folder)):
        by_name[name.lower()].append(name)
        if formats.suffix(name) in MEDIA_SUFFIXES:
            by_family[Name.of(name).family].append(name)
    return by_name, by_family
