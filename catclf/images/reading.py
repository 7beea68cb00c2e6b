"""A still picture's file, handed to the decoder for its format."""

from typing import IO

from catclf.images import faults, formats, jpeg, stills, uncommon
from catclf.images.budget import PixelBudget
from catclf.images.picture import StoredImage

READERS = {
    "TIFF": uncommon.read_tiff,
    "camera raw": uncommon.read_raw,
    "JPEG XL": uncommon.read_jxl,
}


def read(file: IO[bytes], format: formats.Format, name: str, budget: PixelBudget) -> StoredImage:
    if format is formats.JPEG:
        with faults.decoding(name):
            file.seek(0)
            data = file.read()
        return jpeg.read(data, name, budget)
    if reader := READERS.get(format.name):
        return reader(file, name, budget)
    return stills.read(file, format.name, name, budget)
