"""What an album holds, and has ever been given. So what its user deletes stays deleted."""

import json
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from catclf.inputs import files
from catclf.inputs.companions import Name

FILE = ".catclf-copied"  # a line of JSON for each copy: its SHA-256, and its path in the album


class Ledger:
    def __init__(self, album: Path) -> None:
        self._album = album
        self._places: dict[str, Path] = {}  # by digest
        self._given: dict[Path, str] = {}  # the other way round
        self._families: set[tuple[Path, str]] = set()  # of the names in each folder
        self._unknown: dict[Path, dict[int, list[Path]]] = {}  # other files, by folder and size
        with suppress(FileNotFoundError), open(album / FILE, "rb") as file:
            for line in file:
                with suppress(ValueError, TypeError):  # a blank line, or one that was cut short
                    digest, place = json.loads(line)
                    self._remember(digest, album / place)

    def find(self, source: Path, digest: str, folder: Path) -> Path | None:
        """Where that content went; or where it lies in this folder, whoever put it there."""
        for other in self._others(folder).pop(source.stat().st_size, []):
            with suppress(OSError):
                self._places.setdefault(digest_of(other), other)
        if (place := self._places.get(digest)) and place not in self._given:
            self.record(digest, place)
        return place

    def given(self, place: Path) -> str | None:
        """The digest of what was once copied there."""
        return self._given.get(place)

    def claim(self, folder: Path, name: str) -> bool:
        """Whether no file there has, or once had, a name of that family. From now on one has."""
        self._others(folder)
        is_free = (key := (folder, Name.of(name).family)) not in self._families
        self._families.add(key)
        return is_free

    def record(self, digest: str, place: Path) -> None:
        with open(self._album / FILE, "a") as file:
            file.write("\n" + json.dumps([digest, place.relative_to(self._album).as_posix()]))
        self._remember(digest, place)

    def _remember(self, digest: str, place: Path) -> None:
        self._places.setdefault(digest, place)
        self._given[place] = digest
        self._families.add((place.parent, Name.of(place.name).family))

    def _others(self, folder: Path) -> dict[int, list[Path]]:
        if folder not in self._unknown:
            by_size = self._unknown[folder] = defaultdict[int, list[Path]](list)
            for path in sorted(folder.iterdir()) if folder.is_dir() else ():
                self._families.add((folder, Name.of(path.name).family))
                if path not in self._given and path.is_file():
                    by_size[path.stat().st_size].append(path)
        return self._unknown[folder]


def digest_of(path: Path) -> str:
    with open(path, "rb") as file:
        return files.digest(file, os.fspath(path)).hex()
