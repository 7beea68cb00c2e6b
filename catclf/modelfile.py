"""The model file: plain HDF5, as described in docs/model-file.md."""

import io
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from catclf import atomic, features, hdf5
from catclf.errors import ModelError, OptionError, WriteError
from catclf.maths.logistic import Array
from catclf.maths.metrics import CELLS, Metrics
from catclf.model import Model

FORMAT, FORMAT_VERSION = "catclf", 1
IDENTITY = ("format", "format_version", "features", "features_revision")
SCORES = ("train", "validation", "test", "test_unseen")
BUILT_IN = ("builtin", "builtin-large")
MAX_BYTES = 16_000_000
MAX_WEIGHT = 1e100  # far past any real weight, and small enough that no logit overflows


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file, or the ready-trained "builtin" or "builtin-large"."""
    location = Path(__file__).parent / "models" / f"{path}.h5" if path in BUILT_IN else path
    if not os.path.exists(location):
        raise ModelError(
            f"{path}: no such model; make one with `catclf train DATA`, name one with -m FILE "
            "or CATCLF_MODEL, or use the ready-trained -m builtin"
        )
    remedy = "restore it, train again, or use -m builtin"
    with (
        hdf5.reporting(ModelError, f"{path}: not a usable catclf model", remedy),
        _open(location) as file,
    ):
        attributes = {name: _plain(value) for name, value in file.attrs.items()}
        feature_set = _feature_set(attributes, path)
        return Model(
            feature_set,
            w=_weights(file, "w", (feature_set.size,)),
            b=float(_weights(file, "b", ())),
            settings={
                name: value
                for name, value in attributes.items()
                if name not in (*IDENTITY, *SCORES, "curve") and value is not None
            },
            curve=[(float(x), float(y)) for x, y in _json(attributes.get("curve", "[]"))],
            scores={name: _metrics(attributes[name]) for name in SCORES if name in attributes},
        )


def save(model: Model, path: str | os.PathLike[str]) -> None:
    _check_replaceable(path)
    buffer = io.BytesIO()
    # Damage must not pass for a model. In this version of HDF5 the headers have checksums, and
    # they hold compact datasets and fixed-length text. Fletcher-32 covers w.
    compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    compact.set_layout(h5py.h5d.COMPACT)
    compact.set_obj_track_times(False)
    records = {"curve": model.curve} | {name: asdict(m) for name, m in model.scores.items()}
    with h5py.File(buffer, "w", libver=("v110", "v110")) as file:
        file.create_dataset("w", data=model.w, chunks=model.w.shape, fletcher32=True)
        scalar = h5py.h5s.create(h5py.h5s.SCALAR)  # create_dataset drops a scalar's layout
        h5py.h5d.create(file.id, b"b", h5py.h5t.IEEE_F64LE, scalar, compact)
        file["b"][()] = model.b
        file.attrs.update(model.settings | identity(model))
        file.attrs.update({name: np.bytes_(json.dumps(value)) for name, value in records.items()})
    atomic.write(path, buffer.getvalue())


def identity(model: Model) -> dict[str, str | int]:
    """The attributes that say what the file is."""
    values: tuple[str | int, ...]
    values = (FORMAT, FORMAT_VERSION, model.features.name, model.features.revision)
    return dict(zip(IDENTITY, values, strict=True))


def check_target(path: str | os.PathLike[str]) -> None:
    """Fail before training if `save` would fail after it."""
    _check_replaceable(path)
    atomic.check_writable(path)


def _check_replaceable(path: str | os.PathLike[str]) -> None:
    if path in BUILT_IN:
        raise WriteError(f"{path}: that name is a ready-trained model's; choose a file with -m")
    if os.path.isfile(path) and os.path.getsize(path):
        with hdf5.reporting(
            WriteError,
            f"{path}: will not overwrite a file that is not a catclf model",
            "choose another with -m, or remove it",
        ):
            _open(path).close()


def _open(path: str | os.PathLike[str]) -> h5py.File:
    """One read into memory takes no lock, and sees one model even while it is being replaced."""
    with open(path, "rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    if not data.startswith(hdf5.SIGNATURE):
        raise ValueError("it is not HDF5" if data else "it is empty")
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is over {MAX_BYTES // 1_000_000} MB")
    hdf5.check_text(data)
    file = h5py.File(io.BytesIO(data), "r")
    if _plain(file.attrs.get("format")) != FORMAT:
        raise ValueError("it is some other HDF5 file")
    return file


def _feature_set(attributes: dict[str, Any], path: object) -> features.FeatureSet:
    version = attributes.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ModelError(
            f"{path}: format version {version} is newer than this catclf reads; upgrade catclf"
        )
    if version != FORMAT_VERSION:
        raise ValueError(f"its format version is {version}")
    try:
        found = features.by_name(str(attributes.get("features")))
    except OptionError as error:
        raise ModelError(
            f"{path}: unknown features '{attributes.get('features')}'; upgrade catclf"
        ) from error
    if (revision := attributes.get("features_revision", found.revision)) != found.revision:
        raise ModelError(
            f"{path}: trained on revision {revision} of {found.name}, which this catclf does not "
            "have; upgrade catclf, or train again"
        )
    return found


def _weights(file: h5py.File, name: str, shape: tuple[int, ...]) -> Array:
    data = hdf5.dataset(file, name)
    if data.shape not in (shape, (*shape, 1)):
        raise ValueError(f"'{name}' has shape {data.shape}, not {shape}")
    if not hdf5.all_stored(data):
        raise ValueError(f"'{name}' was never written")
    values = np.asarray(data[()], np.float64).reshape(shape)
    if not (np.abs(values) < MAX_WEIGHT).all():
        raise ValueError(f"'{name}' holds NaN or absurd values")
    return values


def _plain(value: object) -> str | int | float | None:
    """An attribute as text or a finite number. Anything else is not ours, and gives None."""
    value = value.item() if isinstance(value, np.generic) else value
    value = value.decode() if isinstance(value, bytes) else value
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    return value if isinstance(value, str | int) else None


def _json(text: object) -> Any:
    value = json.loads(str(text))
    json.dumps(value, allow_nan=False)  # raises for NaN and infinities
    return value


def _metrics(text: object) -> Metrics:
    """Rebuilt field by field, so that damaged scores are found now and not when printed."""
    stored = _json(text)
    confusion = {cell: int(stored["confusion"][cell]) for cell in CELLS}
    low, high = map(float, stored["accuracy_interval"])
    auc = None if stored["auc"] is None else float(stored["auc"])
    return Metrics.of(confusion, (low, high), auc, float(stored["log_loss"]))
