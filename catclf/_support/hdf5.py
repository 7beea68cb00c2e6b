"""Careful reading of HDF5, which can link to other files and claim any size."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager

import h5py

from catclf.errors import CatclfError, cause

SIGNATURE = b"\x89HDF\r\n\x1a\n"


def member(file: h5py.Group, name: str) -> h5py.Group | h5py.Dataset:
    link = file.get(name, getlink=True)
    if link is None:
        raise ValueError(f"it has no '{name}'")
    if not isinstance(link, h5py.HardLink):
        raise ValueError(f"'{name}' is a link")
    return file[name]


def dataset(file: h5py.Group, name: str) -> h5py.Dataset:
    """The numeric dataset `name`, still unread, if all of it lies in this file."""
    data = member(file, name)
    if not isinstance(data, h5py.Dataset) or data.shape is None or data.dtype.kind not in "buif":
        raise ValueError(f"'{name}' is not an array of numbers")
    if data.is_virtual or data.external:
        raise ValueError(f"'{name}' links to other files")
    return data


def all_stored(data: h5py.Dataset) -> bool:
    """HDF5 reads what was never written as zeros, which would pass for real values."""
    if data.chunks is None:
        return bool(data.id.get_storage_size() >= data.nbytes)
    chunks = math.prod(math.ceil(s / c) for s, c in zip(data.shape, data.chunks, strict=True))
    return bool(data.id.get_num_chunks() == chunks)


def check_text(data: bytes) -> None:
    """Walk the heaps that hold a file's text attributes.

    This prevents a hang: where a half-finished copy has left zeros in one, the HDF5 library loops
    for ever, and it has no call that checks a heap.
    """
    start = -1
    while (start := data.find(b"GCOL\x01", start + 1)) >= 0:
        at, end = start + 16, start + int.from_bytes(data[start + 8 : start + 16], "little")
        while at + 16 <= min(end, len(data)):
            index, size = struct.unpack_from("<H6xQ", data, at)
            step = 16 + math.ceil(size / 8) * 8 if index else size  # object 0 is the free space
            if not 16 <= step <= end - at:
                raise ValueError("its attributes are damaged")
            at += step


@contextmanager
def reporting(kind: type[CatclfError], problem: str, remedy: str) -> Iterator[None]:
    """Turn whatever goes wrong inside into one line of our own."""
    try:
        yield
    except CatclfError:
        raise
    except Exception as error:  # h5py raises many types on a damaged file
        raise kind(f"{problem} ({cause(error)}); {remedy}") from error
