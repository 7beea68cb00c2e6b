"""The SOURCEs of a command line: which kind each is, which belong together, and their names."""

import os
from pathlib import Path
from typing import Literal, NamedTuple

from catclf._support import addresses
from catclf._support.words import numbered
from catclf.errors import OptionError
from catclf.frames import connections
from catclf.visits.visit import Viewpoint

STDIN = "-"

type Kind = Literal["camera", "pipe", "folder", "file"]


class Source(NamedTuple):
    number: int  # its place on the command line, from 0
    kind: Kind
    given: str  # which may hold a password
    safe_name: str
    name: str | None = None  # from --name

    @property
    def label(self) -> str:
        return self.name or self.safe_name

    @property
    def viewpoint(self) -> Viewpoint:
        return Viewpoint(self.number, self.label, is_named=self.name is not None)


def parse(given: list[str], names: list[str]) -> list[Source]:
    """`names` has one for each source, or else one for each group."""
    if given.count(STDIN) > 1:
        raise OptionError("stdin can be read only once; pass - just once")
    for name in names:
        if not name.strip() or not name.isprintable():
            raise OptionError(f"--name {name!r}: give a name that can be printed on one line")

    safe_names = numbered(
        [addresses.safe_name(text) if connections.is_address(text) else text for text in given]
    )
    sources = []
    for number, source in enumerate(given):
        kind = _kind(source)
        safe_name = safe_names[number] if kind == "camera" else source
        sources.append(Source(number, kind, source, safe_name))
    if not names:
        return sources

    to_name = [[source] for source in sources] if len(names) == len(sources) else groups(sources)
    if not len(names) == len(set(names)) == len(to_name):
        raise OptionError("--name: give one for each source, in their order, and no two the same")
    return [
        source._replace(name=name)
        for group, name in zip(to_name, names, strict=True)
        for source in group
    ]


def groups(sources: list[Source]) -> list[list[Source]]:
    """Files in a row are one group, as a wildcard gives them. Any other source is its own."""
    found: list[list[Source]] = []
    for source in sources:
        previous = found[-1][-1] if found else None
        if previous and previous.kind == source.kind == "file" and previous.name == source.name:
            found[-1].append(source)
        else:
            found.append([source])
    return found


def _kind(source: str) -> Kind:
    if connections.is_device(source) or connections.is_address(source):
        return "camera"
    if source == STDIN or Path(source).is_fifo():
        return "pipe"
    return "folder" if os.path.isdir(source) else "file"
