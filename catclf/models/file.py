"""The model file: plain HDF5, as described in docs/model-file.md."""

import io
import json
import os
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from catclf._support import atomic, hdf5
from catclf.errors import ModelError, WriteError
from catclf.features.sets import SETS, FeatureSet
from catclf.maths.curvature import Curvature
from catclf.maths.metrics import CELLS, Metrics
from catclf.models.record import SPLITS, Evidence, Record
from catclf.scoring.scorers import Band, Head, Scorer, TwoStage, head_for, stages

FORMAT, FORMAT_VERSION = "catclf", 1
IDENTITY = ("format", "format_version", "features", "features_revision")
CHECKSUMS = "text_checksums"
BUILT_IN = ("builtin", "builtin-fast", "builtin-large")
MAX_BYTES = 16_000_000
MAX_WEIGHT = 1e100  # far past any real weight, and small enough that no logit overflows


def read(path: str | os.PathLike[str]) -> tuple[Scorer, Record]:
    location = Path(__file__).with_name(f"{path}.h5") if path in BUILT_IN else path
    if not os.path.exists(location):
        raise ModelError(
            f"{path}: no such model; make one with `catclf train DATA`, name one with -m FILE "
            "or CATCLF_MODEL, or use the ready-trained -m builtin"
        )
    remedy = "restore it, remove it and train again, or use -m builtin"
    with (
        hdf5.reporting(ModelError, f"{path}: not a usable catclf model", remedy),
        _open(location) as file,
    ):
        attributes = {name: _plain(value) for name, value in file.attrs.items()}
        _check_version(attributes.get("format_version"), path)
        scorer: Scorer = (head := _head(file, path))
        if isinstance(file.get("screen", getlink=True), h5py.HardLink):
            band = Band(*_array(file["screen"], "band", (3,)).tolist())
            scorer = TwoStage(_head(file["screen"], path), band, head)
        for name, checksum in _json(attributes.get(CHECKSUMS, "{}")).items():
            if checksum != _checksum(attributes.get(name)):
                raise ValueError(f"its attribute '{name}' has changed")
        return scorer, _record(file, attributes, head.features.size)


def write(scorer: Scorer, record: Record, path: str | os.PathLike[str]) -> None:
    _check_replaceable(path)
    head = stages(scorer)[-1]
    # Damage must not pass for a model. In this version of HDF5 the headers have checksums, and
    # they hold compact datasets and fixed-length text. Fletcher-32 covers the arrays, and our own
    # checksums the text that h5py reads as str.
    plain = record.settings | identity(head.features)
    documents: dict[str, object] = {
        "curve": record.descent or record.search,
        "evidence": record.evidence,
        **{split: asdict(metrics) for split, metrics in record.scores.items()},
        CHECKSUMS: {name: _checksum(v) for name, v in sorted(plain.items()) if isinstance(v, str)},
    }
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", libver=("v110", "v110")) as file:
        _write_head(file, head)
        if isinstance(scorer, TwoStage):
            screen = file.create_group("screen")
            _write_head(screen, scorer.screen)
            _write_array(screen, "band", np.array(scorer.band))
            names = identity(scorer.screen.features)
            screen.attrs.update({name: np.bytes_(names[name]) for name in IDENTITY[2:]})
        if record.fitted is not None:
            _write_array(file, "fitted", record.fitted)
        if record.curvature and len(record.curvature.root):
            _write_array(file, "hessian_root", record.curvature.root.astype(np.float32))
            _write_number(file, "hessian_floor", record.curvature.l2)
        file.attrs.update(plain)
        file.attrs.update({name: np.bytes_(json.dumps(value)) for name, value in documents.items()})
    if buffer.getbuffer().nbytes > MAX_BYTES:  # it would not load again
        raise WriteError(f"{path}: the model is over {MAX_BYTES:,} bytes; train on fewer images")
    atomic.write(path, buffer.getvalue())


def identity(features: FeatureSet) -> dict[str, str | int]:
    """The attributes that say what the file is."""
    values: tuple[str | int, ...] = (FORMAT, FORMAT_VERSION, features.name, features.revision)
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


def _check_version(version: object, path: object) -> None:
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ModelError(
            f"{path}: format version {version} is newer than this catclf reads; upgrade catclf"
        )
    if version != FORMAT_VERSION:
        raise ValueError(f"its format version is {version}")


def _feature_set(attributes: dict[str, Any], path: object) -> FeatureSet:
    if (found := SETS.get(name := str(attributes.get("features")))) is None:
        raise ModelError(f"{path}: unknown features '{name}'; upgrade catclf")
    if (revision := attributes.get("features_revision", found.revision)) != found.revision:
        raise ModelError(
            f"{path}: trained on revision {revision} of {found.name}, which this catclf does not "
            "have; upgrade catclf, or train again"
        )
    return found


def _head(group: h5py.Group, path: object) -> Head:
    features = _feature_set({name: _plain(value) for name, value in group.attrs.items()}, path)
    return head_for(features, _array(group, "w", (features.size,)), float(_array(group, "b", ())))


def _write_head(group: h5py.Group, head: Head) -> None:
    _write_array(group, "w", head.w)
    _write_number(group, "b", head.b)


def _record(file: h5py.File, attributes: dict[str, Any], size: int) -> Record:
    curve = [(float(x), float(y)) for x, y in _json(attributes.get("curve", "[]"))]
    descended = attributes.get("solver") == "gd"
    return Record(
        settings={
            name: value
            for name, value in attributes.items()
            if name not in (*IDENTITY, *SPLITS, "curve", "evidence", CHECKSUMS)
            and value is not None
        },
        scores={split: _metrics(attributes[split]) for split in SPLITS if split in attributes},
        evidence={
            split: Evidence(max(1, float(cats)), max(1, float(others)))
            for split, (cats, others) in _json(attributes.get("evidence", "{}")).items()
        },
        fitted=_stored(file, "fitted").astype(np.uint64) if "fitted" in list(file) else None,
        curvature=_curvature(file, size) if "hessian_root" in list(file) else None,
        descent=curve if descended else [],
        search=[] if descended else curve,
    )


def _curvature(file: h5py.File, size: int) -> Curvature:
    root = _array(file, "hessian_root", (len(hdf5.dataset(file, "hessian_root")), size + 1))
    return Curvature(root, float(_array(file, "hessian_floor", ())))


def _checksum(text: object) -> int:
    return zlib.crc32(str(text).encode(errors="replace"))


def _write_array(file: h5py.Group, name: str, values: np.ndarray) -> None:
    file.create_dataset(name, data=values, chunks=values.shape, fletcher32=True)


def _write_number(file: h5py.Group, name: str, value: float) -> None:
    compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    compact.set_layout(h5py.h5d.COMPACT)
    compact.set_obj_track_times(False)
    scalar = h5py.h5s.create(h5py.h5s.SCALAR)  # create_dataset drops a scalar's layout
    h5py.h5d.create(file.id, name.encode(), h5py.h5t.IEEE_F64LE, scalar, compact)
    file[name][()] = value


def _array(file: h5py.Group, name: str, shape: tuple[int, ...]) -> np.ndarray:
    if (found := hdf5.dataset(file, name).shape) not in (shape, (*shape, 1)):
        raise ValueError(f"'{name}' has shape {found}, not {shape}")
    values = _stored(file, name).astype(np.float64).reshape(shape)
    if not (np.abs(values) < MAX_WEIGHT).all():
        raise ValueError(f"'{name}' holds NaN or absurd values")
    return values


def _stored(file: h5py.Group, name: str) -> np.ndarray:
    data = hdf5.dataset(file, name)
    if data.nbytes > MAX_BYTES or not hdf5.all_stored(data):
        raise ValueError(f"'{name}' was never written")
    return np.asarray(data[()])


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
