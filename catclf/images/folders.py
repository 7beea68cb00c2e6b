"""Find the images in a folder, as users' folders really are."""

import os
from collections.abc import Iterator
from pathlib import Path

from catclf.errors import ImageError, cause
from catclf.images.formats import is_image

CLUTTER = {"__MACOSX", "@eaDir"}


def entries(folder: str) -> Iterator[tuple[str, bool]]:
    """(path, is a folder) for the images and folders directly in `folder`, sorted by name."""
    for name in sorted(os.listdir(os.fsencode(folder))):  # bytes sort alike in every locale
        if name.startswith(b".") or os.fsdecode(name) in CLUTTER:
            continue
        path = os.path.join(folder, os.fsdecode(name))
        if os.path.isfile(path) or not os.path.exists(path):  # a dead link is a bad image
            if is_image(path):
                yield path, False
        elif os.path.isdir(path):
            yield path, True


def walk(root: str) -> Iterator[str | ImageError]:
    """Every image below `root`, depth first, and an error for each folder that cannot be listed.

    Links are followed. No folder is entered twice, nor one that holds `root` itself.
    """
    above = [*Path(os.path.realpath(root)).parents, *Path(os.path.abspath(root)).parents]
    seen = {os.path.realpath(folder) for folder in above} - {os.path.realpath(root)}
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
