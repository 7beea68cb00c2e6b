"""Copy each picture into a folder once, with its companions. Nothing is ever replaced."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path

from catclf._support import atomic
from catclf._support.progress import log
from catclf.errors import ImageError, WriteError, cause
from catclf.inputs import companions
from catclf.inputs.companions import Name, renamed
from catclf.inputs.items import Item
from catclf.saving.ledger import Ledger, digest_of


class Album:
    def __init__(self, folder: str) -> None:
        atomic.check_folder(folder)
        self.folder, self._real = folder, Path(os.path.realpath(folder))
        self.copied = self.skipped = 0
        self._numbers: dict[tuple[Path, str], Iterator[int]] = defaultdict(lambda: count(1))
        with self._reporting(folder):
            self._ledger = Ledger(Path(folder))
        for inner, *_ in os.walk(folder):
            atomic.clear_leftovers(inner)

    def add(self, item: Item) -> None:
        source, folder = Path(item.name), Path(self.folder, _place(item)).parent
        # Whoever works inside the album has inputs there that are no copies.
        if self._holds(source) and not self._holds(Path.cwd()):
            self.skipped += 1
            return
        with self._reporting(item.name):
            digest, others = digest_of(source), companions.of(source)
            if place := self._ledger.find(source, digest, folder):
                self.skipped += 1
            else:
                place = self._copy_anew(source, digest, folder, others)
                self.copied += 1
            for other in others:
                self._bring_along(other, source, digest, place)

    def _copy_anew(self, source: Path, digest: str, folder: Path, others: list[Path]) -> Path:
        """Named as its relatives there are; or else as no file in that folder is."""
        root, shared = Name.of(source.name).root, self._relatives_root(source, folder)
        for new_root in chain(filter(None, [shared]), self._unused_roots(source, folder)):
            place = folder / renamed(source.name, root, new_root)
            beside = ((other, folder / renamed(other.name, root, new_root)) for other in others)
            has_room = new_root == shared or all(_is_free_or_same(*pair) for pair in beside)
            if has_room and not self._ledger.given(place) and self._copy(source, digest, place):
                break
        return place

    def _unused_roots(self, source: Path, folder: Path) -> Iterator[str]:
        name = Name.of(source.name)
        for number in self._numbers[folder, name.family]:
            root = name.root if number == 1 else f"{name.root}-{number}"
            if self._ledger.claim(folder, renamed(source.name, name.root, root)):
                yield root

    def _relatives_root(self, source: Path, folder: Path) -> str | None:
        for other in companions.relatives(source):
            place = self._ledger.find(other, digest_of(other), folder)
            if place and place.parent == folder and (root := _new_root(other, place)):
                return root
        return None

    def _bring_along(self, other: Path, picture: Path, digest: str, place: Path) -> None:
        """Only to lie beside that very picture, which may have been deleted or replaced since."""
        if not ((new_root := _new_root(picture, place)) and place.is_file()):
            return
        target = place.with_name(renamed(other.name, Name.of(picture.name).root, new_root))
        own, given = digest_of(other), self._ledger.given(target)
        if own == given or (given and not target.exists()) or digest_of(place) != digest:
            return
        if not _is_free_or_same(other, target):
            log.warning(
                "%s: not copied, because %s differs; to replace it, copy it by hand", other, target
            )
        elif not self._copy(other, own, target):
            self._ledger.record(own, target)

    def _copy(self, source: Path, digest: str, target: Path) -> bool:
        """False if that name is taken."""
        if not self._holds(target.parent):
            raise WriteError(f"{target.parent}: a link there leads out of {self.folder}; remove it")
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(source, "rb") as original, atomic.new_file(str(target)) as (file, publish):
            shutil.copyfileobj(original, file)
            file.flush()
            status = os.fstat(original.fileno())
            os.utime(file.name, ns=(status.st_atime_ns, status.st_mtime_ns))
            with suppress(OSError):  # its file system may have no modes
                os.chmod(file.name, status.st_mode & 0o666 | 0o200)
            if is_new := publish(str(target)):
                self._ledger.record(digest, target)
        return is_new

    def _holds(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self._real)

    @contextmanager
    def _reporting(self, name: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ImageError) as error:
            remedy = f"check it, and the space in {self.folder}"
            raise WriteError(f"{name}: cannot copy it ({cause(error)}); {remedy}") from error


def _place(item: Item) -> str:
    """Its path below the folder that was searched, or below the working one; or else its name."""
    path, base = Path(os.path.abspath(item.name)), os.path.abspath(item.folder or os.curdir)
    return str(path.relative_to(base)) if path.is_relative_to(base) else path.name


def _new_root(source: Path, place: Path) -> str | None:
    """None if its copy is named in another way, so that its companions would not match."""
    root = Name.of(place.name).root
    return root if renamed(source.name, Name.of(source.name).root, root) == place.name else None


def _is_free_or_same(source: Path, target: Path) -> bool:
    return (
        digest_of(target) == digest_of(source) if target.is_file() else not os.path.lexists(target)
    )
