"""Numbers in a model file, written so that damage shows, and checked when they are read."""

import h5py
import numpy as np

from catclf._support import hdf5

MAX_BYTES = 256_000_000  # of a whole file, which is mostly its corrections
MAX_WEIGHT = 1e100  # far past any real weight, and small enough that no logit overflows


def write(file: h5py.Group, name: str, values: np.ndarray) -> None:
    file.create_dataset(name, data=values, chunks=values.shape, fletcher32=True)


def write_number(file: h5py.Group, name: str, value: float) -> None:
    compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    compact.set_layout(h5py.h5d.COMPACT)
    compact.set_obj_track_times(False)
    scalar = h5py.h5s.create(h5py.h5s.SCALAR)  # create_dataset drops a scalar's layout
    h5py.h5d.create(file.id, name.encode(), h5py.h5t.IEEE_F64LE, scalar, compact)
    file[name][()] = value


def checked(file: h5py.Group, name: str, shape: tuple[int, ...]) -> np.ndarray:
    if (found := hdf5.dataset(file, name).shape) not in (shape, (*shape, 1)):
        raise ValueError(f"'{name}' has shape {found}, not {shape}")
    values = stored(file, name).astype(np.float64).reshape(shape)
    if not (np.abs(values) < MAX_WEIGHT).all():
        raise ValueError(f"'{name}' holds NaN or absurd values")
    return values


def stored(file: h5py.Group, name: str) -> np.ndarray:
    data = hdf5.dataset(file, name)
    if data.nbytes > MAX_BYTES or not hdf5.all_stored(data):
        raise ValueError(f"'{name}' was never written")
    return np.asarray(data[()])
