"""Copy pictures into a folder, each with the files that belong to it. Nothing is ever replaced."""

import filecmp
import os
import re
import shutil
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from itertools import chain, count
from pathlib import Path

from catclf._support import atomic
from catclf.errors import WriteError, cause
from catclf.inputs.items import Item

LIVE_CLIPS, LIVE_STILLS = (".mov", ".mp4"), (".heic", ".heif", ".jpg", ".jpeg")
SIDECAR = r"(\.supp[a-z-]*|\.s?u?p?)?\.json|\.xmp|\.aae"  # Takeout cuts its long suffix anywhere
TAKEOUT_NAME = 46  # characters that Takeout keeps of a name, before .json


class Album:
    def __init__(self, folder: str) -> None:
        atomic.check_folder(folder)
        self.folder, self._real = folder, Path(os.path.realpath(folder))
        self.copied = self.present = 0

    def holds(self, path: str) -> bool:
        """Whether that is a copy, and so no input. Not so if the user works inside the album."""
        real = Path(os.path.realpath(path))
        return real == self._real or (
            real.is_relative_to(self._real) and not Path.cwd().is_relative_to(self._real)
        )

    def add(self, item: Item) -> None:
        source = Path(item.name)
        folder = Path(self.folder, _place(item)).parent
        try:
            if not Path(os.path.realpath(folder)).is_relative_to(self._real):
                raise WriteError(f"{folder}: a link there leads out of {self.folder}; remove it")
            folder.mkdir(parents=True, exist_ok=True)
            family = [source, *companions(source)]
            # One number for them all, or a Live Photo and its clip would no longer match.
            for number in count(1):
                targets = [folder / _numbered(file.name, source.stem, number) for file in family]
                fits = [_free_or_same(*pair) for pair in zip(family, targets, strict=True)]
                if fits[0] and (all(fits) or os.path.lexists(targets[0])):
                    break
            # The picture goes last, so a run that is cut short is made good by the next.
            new = [_copy(*pair) for pair in zip(family[::-1], targets[::-1], strict=True)][-1]
        except OSError as error:
            remedy = f"check it, and the space in {self.folder}"
            raise WriteError(f"{item.name}: cannot copy it ({cause(error)}); {remedy}") from error
        self.copied, self.present = self.copied + new, self.present + (not new)


def companions(path: Path) -> list[Path]:
    """The other half of a Live Photo, edits, and metadata."""
    name, stem, suffix = path.name.lower(), path.stem.lower(), path.suffix.lower()
    halves = LIVE_CLIPS if suffix in LIVE_STILLS else LIVE_STILLS if suffix in LIVE_CLIPS else ()
    patterns = [rf"({re.escape(name)}|{re.escape(stem)})({SIDECAR})"]
    patterns += [rf"{re.escape(stem + half)}({SIDECAR})?" for half in halves]
    patterns += [re.escape(f"{name[:TAKEOUT_NAME]}.json")]
    if again := re.fullmatch(r"(.*)(\(\d+\))", stem):  # a(1).jpg has a.jpg(1).json
        patterns += [rf"{re.escape(again[1] + suffix)}(\.s[a-z-]*)?{re.escape(again[2])}\.json"]
    if stem.startswith("img_"):  # an iPhone's edits to the original
        patterns += [re.escape(f"img_o{stem[4:]}.aae")]
    near = _listing(path.parent, path.parent.stat().st_mtime_ns)[_family(name)]
    found = (path.with_name(n) for n in near if re.fullmatch("|".join(patterns), n.lower()))
    return [other for other in found if other != path and other.is_file()]


@lru_cache(maxsize=4)
def _listing(folder: Path, version: int) -> dict[str, list[str]]:
    families = defaultdict(list)
    for name in sorted(os.listdir(folder)):
        families[_family(name.lower())].append(name)
    return families


def _family(name: str) -> str:
    """What a picture's name and its companions' have in common."""
    return re.split(r"[.(]", re.sub("^img_o", "img_", name[:TAKEOUT_NAME]))[0]


def _place(item: Item) -> str:
    """Its path below the folder that was searched, or below the working one; or else its name."""
    path, base = Path(os.path.abspath(item.name)), os.path.abspath(item.folder or os.curdir)
    return str(path.relative_to(base)) if path.is_relative_to(base) else path.name


def _numbered(name: str, stem: str, number: int) -> str:
    cut = len(stem) if name.lower().startswith(stem.lower()) else len(Path(name).stem)
    return name if number == 1 else f"{name[:cut]}-{number}{name[cut:]}"


def _is_same(source: Path, target: Path) -> bool:
    return target.is_file() and filecmp.cmp(source, target, shallow=False)


def _free_or_same(source: Path, target: Path) -> bool:
    return not os.path.lexists(target) or _is_same(source, target)


def _copy(source: Path, target: Path) -> bool:
    """Under that name or the next free one, unless it is there already. Says whether it copied."""
    names = (name for name in atomic.numbered(str(target)) if _free_or_same(source, Path(name)))
    if os.path.lexists(name := next(names)):
        return False
    with open(source, "rb") as original, atomic.new_file(name) as (file, publish):
        shutil.copyfileobj(original, file)
        file.flush()
        status = os.fstat(original.fileno())
        os.utime(file.name, ns=(status.st_atime_ns, status.st_mtime_ns))
        with suppress(OSError):  # its file system may have no modes
            os.chmod(file.name, status.st_mode & 0o666 | 0o200)
        return any(map(publish, chain([name], names)))
