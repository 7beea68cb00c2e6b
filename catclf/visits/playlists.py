"""The recordings among the sources, as one list of files for each camera, in the order to watch."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from catclf._support.parallel import ordered_map
from catclf._support.progress import log
from catclf._support.words import count, numbered
from catclf.errors import ImageError
from catclf.frames import cards
from catclf.inputs.items import Item, find_items
from catclf.visits import sources
from catclf.visits.sources import Source
from catclf.visits.visit import Viewpoint


class Entry(NamedTuple):
    item: Item
    file: cards.File
    camera: Viewpoint


type Playlist = list[Entry]


def collect(
    given: list[Source], avoid: Sequence[str], rotate: int, gap: float
) -> list[list[Playlist]]:
    """The playlists of each group of sources that is not live. Files under `avoid` are left out."""
    found = [
        _group_playlists(group, avoid, rotate, gap)
        for group in sources.groups(given)
        if group[0].kind in ("folder", "file")
    ]
    playlists = [playlist for group in found for playlist in group]
    files = [entry.file for playlist in playlists for entry in playlist]
    is_any_live = any(source.kind in ("camera", "pipe") for source in given)
    has_dates = any(file.taken for file in files)
    for playlist in playlists:
        for index, entry in enumerate(playlist):
            camera = entry.camera._replace(among_dates=has_dates or is_any_live)
            playlist[index] = entry._replace(camera=camera)

    undated = [file for file in files if file.is_readable and not file.taken]
    is_card = any(s.kind == "folder" for s in given) or any(file.is_photo for file in files)
    if undated and (has_dates or (is_card and len(undated) > 1)):
        notice = "found no time for %s, such as %s; visits there are undated, and are not joined"
        log.warning(notice, count(len(undated), "file"), undated[0].name)
    return found


def _group_playlists(
    group: list[Source], avoid: Sequence[str], rotate: int, gap: float
) -> list[Playlist]:
    items = find_items((source.given for source in group), avoid)
    described = list(ordered_map(_describe, (replace(item, rotate=rotate) for item in items)))
    if group[0].kind == "folder" or any(file.is_photo for _, file in described):
        return _card(group[0], described, gap)
    return _clips(group, described)


def _describe(item: Item) -> tuple[Item, cards.File]:
    """A file that cannot be read is named when its turn comes."""
    with suppress(ImageError), item.open() as media:
        return item, cards.describe(item.name, media)
    return item, cards.File(item.name, is_readable=False)


def _card(source: Source, described: list[tuple[Item, cards.File]], gap: float) -> list[Playlist]:
    """A folder, or files with photos among them, in order of capture."""
    items = {item.name: item for item, _ in described}
    files = [file for _, file in described]
    stations = cards.stations(files, source.given if source.kind == "folder" else "", gap)
    by_clock = any(file.taken for file in files)
    playlists = []
    for station, name in zip(stations, _station_names(source, stations), strict=True):
        camera = source.viewpoint._replace(name=name, by_clock=by_clock)
        playlists.append([Entry(items[file.name], file, camera) for file in station.files])
    return playlists


def _station_names(source: Source, stations: list[cards.Station]) -> list[str]:
    """Cameras that share a folder are numbered."""
    has_several_folders = len({station.folder for station in stations}) > 1
    whole_card = os.path.normpath(source.given) if source.kind == "folder" else os.curdir
    names = []
    for station in stations:
        if not source.name:
            names.append(station.folder or whole_card)
        elif has_several_folders and station.folder:
            names.append(f"{source.name}/{station.folder}")
        else:
            names.append(source.name)
    return numbered(names)


def _clips(group: list[Source], described: list[tuple[Item, cards.File]]) -> list[Playlist]:
    """Clips that were named one by one keep their order, and their own names."""
    entries = [
        Entry(item, file, source.viewpoint)
        for source, (item, file) in zip(group, described, strict=True)
    ]
    by_station = groupby(entries, lambda entry: cards.station_folder(entry.file, ""))
    return [list(playlist) for _, playlist in by_station]
