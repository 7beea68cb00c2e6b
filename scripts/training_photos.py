"""The published pictures that the ready-trained models learn from, and which are held out."""

import csv
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

FOLDERS = "photos/train", "scenes/train", "outdoors", "camera/train/*"
# Frames of one camera are much alike, so a camera is held out whole or not at all.
CAMERA = re.compile(r"camera/train/(\w+)|(mlwic)")
HELD_OUT_CAMERAS = {"terrace", "forest", "yard", "mlwic"}
ANIMALS = re.compile("asirra|oxford|raccoon|animals10|teddy|wild|ratdet|randomfox|imagen-")
# Published as non-cats, but model-labelled as showing a cat too.
DOUBTED = {"animals10-dog-2334", "voc-000452", "voc-000868", "voc-002140"}
DOUBTED |= {f"raccoon-{number}" for number in (2138, 2146, 2253, 2287, 2301)}


@dataclass(frozen=True)
class Photo:
    path: Path
    is_cat: bool
    box: tuple[float, ...] | None  # of the cat, where known
    camera: str | None

    @property
    def held_out(self) -> bool:
        """From the trial models, whose scores on these settle every choice."""
        if self.camera:
            return self.camera in HELD_OUT_CAMERAS
        return zlib.crc32(self.path.name.encode()) % 5 == 0

    @property
    def doubted(self) -> bool:
        return self.path.stem in DOUBTED

    @property
    def subject(self) -> str:
        if self.is_cat:
            return "cat"
        is_animal = ANIMALS.match(self.path.name) or self.camera not in (None, "tunnel")
        return "animal" if is_animal else "other"


def read(data: Path) -> list[Photo]:
    with open(data / "scenes-sources.csv") as file:
        boxes = {
            data / row["path"]: tuple(float(row[key]) for key in ("x0", "y0", "x1", "y1"))
            for row in csv.DictReader(file)
            if row["x0"] and "/cat/" in row["path"]
        }
    photos = []
    for path in sorted(path for folder in FOLDERS for path in data.glob(f"{folder}/*/*")):
        found = CAMERA.search(path.relative_to(data).as_posix())
        camera = found and found[found.lastindex]
        photos.append(Photo(path, path.parent.name == "cat", boxes.get(path), camera))
    return photos
