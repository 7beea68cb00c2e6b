"""Find the images in a folder, as users' folders really are."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from catclf.errors import ImageError, cause
from catclf.frames import clips, containers
from catclf.images import formats

# What archivers, NAS boxes and Windows keep beside the real files.
CLUTTER = {"__macosx", "@eadir", "@__thumb", "network trash folder", "system volume information"}
CLUTTER |= {"#recycle", "@recycle", "$recycle.bin", "recycler", "lost+found"}
CLUTTER |= {"#snapshot", "@recently-snapshot", "@sharesnap", "~snapshot", "~snapsht"}
MEDIA_SUFFIXES = formats.SUFFIXES | containers.ANY_SUFFIX


def is_media(path: str) -> bool:
    """Whether a file in a folder is meant as a photo or clip, by its suffix or its content."""
    if formats.suffix(path) in formats.SUFFIXES:
        return True
    try:
        with open(path, "rb") as file:
            is_photo = formats.identify(file.read(formats.HEAD_BYTES), path) is not None
            return is_photo or clips.has_video(file, path)
    except OSError:
        return formats.suffix(path) in MEDIA_SUFFIXES


def entries(folder: str) -> Iterator[tuple[str, bool]]:
    """(path, is a folder) for the images and folders directly in `folder`, sorted by name."""
    for name in sorted(os.listdir(os.fsencode(folder))):  # bytes sort alike in every locale
        if name.startswith(b".") or os.fsdecode(name).lower() in CLUTTER:
            continue
        path = os.path.join(folder, os.fsdecode(name))
        # A dead link may have been anything, so it counts as an image that cannot be read.
        if is_media(path) if os.path.isfile(path) else not os.path.exists(path):
            yield path, False
        elif os.path.isdir(path):
            yield path, True


def walk(root: str, avoid: Iterable[str] = ()) -> Iterator[str | ImageError]:
    """Every image below `root`, depth first, and an error for each folder that cannot be listed.

    Links are followed. No folder is entered twice, nor one to `avoid`, nor one that holds `root`.
    """
    above = [*Path(os.path.realpath(root)).parents, *Path(os.path.abspath(root)).parents]
    seen = {os.path.realpath(folder) for folder in [*above, *map(Path, avoid)]} - {
        os.path.realpath(root)
    }
    stack = [(root, iter([(root, True)]))]
    while stack:
        folder, listing = stack[-1]
        try:
            path, is_folder = next(listing)
        except StopIteration:
            stack.pop()
        except OSError as error:
            yield ImageError(folder, f"{cause(error)}; check the folder's permissions")
        else:
            if not is_folder:
                yield path
            elif (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                stack.append((path, entries(path)))


def resolve_written(written: str, encoding: str, folder: str = "") -> str:
    """A path from a list or table. If no file has that very name, the one that it stands for.

    A file's name may itself be in no encoding, so the bytes as they were written are tried too.
    """
    tidied = written.strip().replace("\\", "/")
    forms = [written, written.strip(), *(unicodedata.normalize(f, tidied) for f in ("NFC", "NFD"))]
    if not written.isascii():
        with suppress(UnicodeError):
            forms.append(os.fsdecode(written.encode(encoding)))
    paths = list(dict.fromkeys(os.path.join(folder, form) for form in forms))
    return next(filter(os.path.lexists, paths), paths[0]) if paths[1:] else paths[0]
