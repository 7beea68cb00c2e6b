"""Recognise how DATA is laid out, and list its labelled images."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from catclf._support.progress import log
from catclf._support.words import listed
from catclf.datasets import course, tables, unsupported
from catclf.datasets.examples import Dataset, Example, Split
from catclf.datasets.labels import KNOWN, Labels, in_file_name, singular, split_role
from catclf.errors import DataError, ImageError, OptionError, cause
from catclf.inputs import folders

SPLIT_FOLDERS, CLASS_FOLDERS = "split folders", "class folders"
FILE_NAMES, COURSE = "labels in file names", "catvnoncat HDF5 files"


class Unlabelled(DataError):
    """A folder's images have no labels, as in a competition's test split."""


@dataclass(frozen=True)
class Listing:
    """What lies directly in a folder. Folders without images do not count."""

    path: str
    images: list[str]
    folders: list[str]


def discover(data: str, cats: str | Sequence[str] = ()) -> Dataset:
    """The images and labels of DATA. If `cats` has names, those are the cats and no others."""
    labels = Labels([cats] if isinstance(cats, str) else cats)
    if os.path.isfile(data):
        unsupported.refuse_archive(data)
        dataset = tables.read(data, labels) if tables.is_table(data) else course.open_file(data)
    else:
        dataset = _folder(_unwrapped(_list(data), labels), labels)
    if cats and not labels.seen:
        raise OptionError(f"{data}: --cat does not apply to HDF5 files, which hold their labels")
    labels.check_used(data)
    return dataset


def _unwrapped(listing: Listing, labels: Labels, split: str | None = None) -> Listing:
    """Archives unpack into a folder of their own, and often into two. Look through those."""
    while True:
        if not any(singular(name) in KNOWN for name in listing.folders):
            unsupported.refuse_detection_set(listing.path)
        if len(listing.folders) != 1 or {FILE_NAMES, COURSE} & {*_layout_signs(listing, labels)}:
            return listing
        [name] = listing.folders
        inner = _list(os.path.join(listing.path, name))
        if labels.knows(name) or split_role(name) not in (None, split):
            # cats/ is a class and train/ a split, unless that is only what the archive was called.
            splits = set(map(split_role, inner.folders)) - {None, split_role(name)}
            if not splits:
                return listing
        if listing.images:
            if not _layout_signs(inner, labels):
                return listing
            log.warning("%s: left out, beside %s/: %s", listing.path, name, _names(listing.images))
        listing = inner


def _names(paths: list[str]) -> str:
    return listed([os.path.basename(path) for path in paths])


def _folder(listing: Listing, labels: Labels) -> Dataset:
    layout = _layout(listing, labels)
    if layout == SPLIT_FOLDERS:
        return _splits(listing, labels)
    if layout == COURSE and (dataset := course.open_folder(listing.path)):
        return dataset
    return Dataset(_labelled(listing, labels, layout))


def _list(folder: str) -> Listing:
    try:
        entries = list(folders.entries(folder))
    except OSError as error:
        raise DataError(f"{folder}: {cause(error)}; pass a data folder or HDF5 file") from error
    inside = os.path.join(os.path.realpath(folder), "")
    return Listing(
        folder,
        images=[path for path, is_folder in entries if not is_folder],
        folders=[
            os.path.basename(path)
            for path, is_folder in entries
            if is_folder
            and not inside.startswith(os.path.join(os.path.realpath(path), ""))  # a link back up
            and (any(folders.walk(path)) or course.names_in(path))
        ],
    )


def _layout_signs(listing: Listing, labels: Labels) -> dict[str, list[str]]:
    """The layouts that the folder shows signs of, with those signs."""
    signs = {
        SPLIT_FOLDERS: [f"{name}/" for name in listing.folders if split_role(name)],
        CLASS_FOLDERS: [f"{name}/" for name in listing.folders if labels.knows(name)],
        # A lone cat.jpg beside the folders is somebody's trial image.
        FILE_NAMES: [
            name
            for name in map(os.path.basename, listing.images)
            if labels.knows(label := in_file_name(name)) and label != os.path.splitext(name)[0]
        ],
        COURSE: course.names_in(listing.path),
    }
    return {layout: names for layout, names in signs.items() if names}


def _layout(listing: Listing, labels: Labels) -> str:
    """The one layout that the folder fits. Names that fit none are left for `Labels` to report."""
    matches = _layout_signs(listing, labels)
    if len(matches) > 1:
        both = " and ".join(f"{layout} ({listed(names, 2)})" for layout, names in matches.items())
        raise DataError(f"{listing.path}: fits more than one layout: {both}; keep only one there")
    if not (matches or listing.folders or listing.images):
        unsupported.refuse_packed(listing.path)
        raise DataError(f"{listing.path}: no images found; put them in cat/ and noncat/ folders")
    return next(iter(matches), CLASS_FOLDERS if listing.folders else FILE_NAMES)


def _splits(listing: Listing, labels: Labels) -> Dataset:
    chosen: dict[str, str] = {}
    for name in listing.folders:
        if (role := split_role(name)) and chosen.setdefault(role, name) != name:
            raise DataError(
                f"{listing.path}: both {chosen[role]}/ and {name}/ look like the {role} split; "
                "keep only one there"
            )

    def split(name: str) -> Split:
        inner = _unwrapped(_list(os.path.join(listing.path, name)), labels, split_role(name))
        return _labelled(inner, labels, _layout(inner, labels))

    train, test = split(chosen["train"]) if "train" in chosen else None, None
    settled = [chosen.get("train")]
    for name in filter(None, map(chosen.get, ("test", "val"))):
        settled.append(name)
        try:
            test = split(name)
            break
        except Unlabelled:
            log.warning("%s: %s/ has no labels, so it is skipped", listing.path, name)
    unused = [f"{name}/" for name in listing.folders if name not in settled]
    if unused := unused + [os.path.basename(path) for path in listing.images]:
        log.warning(
            "%s: not in the training or test folder, so left out: %s", listing.path, listed(unused)
        )
    return Dataset(train, test, is_split=True)


def _labelled(listing: Listing, labels: Labels, layout: str) -> Split:
    """The images of one folder that has class folders, or labels in its file names."""
    split = Split(listing.path)
    is_cat = labels.resolve(listing.folders, listing.path, "folders")
    for name in listing.folders:
        for found in folders.walk(os.path.join(listing.path, name)):
            if isinstance(found, ImageError):
                split.skipped.append(found)
            else:
                split.examples.append(Example(found, is_cat[name]))

    names = {path: in_file_name(path) if layout == FILE_NAMES else "" for path in listing.images}
    if len(set(names.values()) - {""}) == 1 and not any(map(labels.knows, names.values())):
        names = dict.fromkeys(names, "")  # IMG_1.jpg and IMG_2.jpg
    is_cat = labels.resolve(set(names.values()) - {""}, listing.path, "file names")
    for path, name in names.items():
        if name:
            split.examples.append(Example(path, is_cat[name]))
        else:
            split.skipped.append(ImageError(path, "it has no label; put it in a class folder"))
    if not split.examples:
        raise Unlabelled(
            f"{listing.path}: its images have no labels; sort them into cat/ and noncat/, "
            "or pass only a folder that is labelled"
        )
    return split
