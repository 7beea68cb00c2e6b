"""Names the kinds of data that catclf cannot use as they are, and says what to do."""

import os
import re
from contextlib import suppress

from catclf.errors import DataError

ARCHIVE = rb"PK\x03\x04|\x1f\x8b|BZh\d|\xfd7zXZ|7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd|.{257}ustar"
ARCHIVE_NAME = r"(?i).*\.(zip|tar|tgz|gz|bz2|xz|7z|rar|zst)"
DETECTION = {  # by what its folder holds
    "PASCAL VOC": r"(?im)^annotations/.*\.xml$",
    "COCO": r"(?im)^annotations/.*\.json$|^[^/\n]*coco[^/\n]*\.json$",
    "YOLO": r"(?im)^labels/(.*\.txt|train.*|val.*)$|^(obj|classes)\.names$",
}


def refuse_archive(path: str) -> None:
    if path.lower().endswith((".xlsx", ".xls", ".ods", ".numbers")):
        raise DataError(f"{path}: this is a spreadsheet; save it as CSV UTF-8, and pass that")
    with suppress(OSError), open(path, "rb") as file:
        if re.match(ARCHIVE, file.read(512), re.DOTALL):
            raise DataError(f"{path}: this is an archive; unpack it, and pass the folder")


def refuse_packed(folder: str) -> None:
    """For a folder with no images."""
    for name in sorted(os.listdir(folder)):
        if re.fullmatch(ARCHIVE_NAME, name):
            refuse_archive(os.path.join(folder, name))


def refuse_detection_set(folder: str) -> None:
    paths = os.listdir(folder)
    for name in [name for name in paths if name.lower() in ("annotations", "labels")]:
        with suppress(OSError):
            paths += [f"{name}/{inner}" for inner in os.listdir(os.path.join(folder, name))]
    for kind, sign in DETECTION.items():
        if re.search(sign, "\n".join(paths)):
            raise DataError(
                f"{folder}: this is a {kind} detection set, whose labels are boxes; pass a CSV "
                "table with the columns path and label (cat, or non-cat) for its images"
            )
