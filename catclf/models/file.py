"""The model file: plain HDF5, as described in docs/model-file.md."""

import io
import json
import os
import zlib
from contextlib import AbstractContextManager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from catclf._support import atomic, hdf5
from catclf.errors import ModelError, WriteError
from catclf.features.mobilenet import COARSE, WEIGHT_COUNT
from catclf.features.sets import HIDDEN_UNITS, SETS, FeatureSet
from catclf.grading.summary import SPLITS, EffectiveSize, Memory, TrainingSummary
from catclf.maths.metrics import CELLS, Metrics
from catclf.models import arrays, memories
from catclf.models.arrays import MAX_BYTES
from catclf.scoring import rules, version1, version2
from catclf.scoring.stages import Scorer, Stage

FORMAT, FORMAT_VERSION = "catclf", 4
IDENTITY = ("format", "format_version", "features", "features_revision")
CHECKSUMS = "text_checksums"
UNUSED = ("turn_cost",)  # attributes of older files
NOT_SETTINGS = (*IDENTITY, *SPLITS, CHECKSUMS, "curve", "evidence", "stages", *UNUSED)
BORROWERS = ("builtin", "builtin-large")  # of the network in builtin-fast, so that it ships once
BUILT_IN = ("builtin-fast", *BORROWERS)
OPTIONAL_ARRAYS: dict[str, dict[str, tuple[int, ...]]] = {
    "patches": {"hidden": (2 * SETS["patches"].size + 1, HIDDEN_UNITS)},
    "mobilenet-448": {"locator": (COARSE + 1,)},
}


def read(path: str | os.PathLike[str]) -> tuple[Scorer, TrainingSummary, int]:
    if not os.path.exists(location := _location(path)):
        raise ModelError(
            f"{path}: no such model; make one with `catclf train DATA`, name one with -m FILE "
            "or CATCLF_MODEL, or use the ready-trained -m builtin"
        )
    with _reporting(path), _open(data := _bytes(location)) as file:
        attributes = _attributes(file)
        version = _checked_version(attributes.get("format_version"), path)
        scorer = Scorer(tuple(_stages(file, attributes, path)))
        for name, checksum in _json(attributes.get(CHECKSUMS, "{}")).items():
            if checksum != _checksum(attributes.get(name)):
                raise ValueError(f"its attribute '{name}' has changed")
        load = partial(_memories, data, path, scorer) if "hessian_root" in list(file) else None
        return scorer, replace(_summary(file, attributes), load_memories=load), version


def write(scorer: Scorer, summary: TrainingSummary, path: str | os.PathLike[str]) -> None:
    _check_replaceable(path)
    *earlier, last = scorer.stages
    # Damage must not pass for a model. In this version of HDF5 the headers have checksums, and
    # they hold compact datasets and fixed-length text. Fletcher-32 covers the arrays, and our own
    # checksums the text that h5py reads as str.
    plain = summary.settings | identity(last.features, version := version_of(scorer))
    documents: dict[str, object] = {
        "stages": [rules.to_json(stage.rules) for stage in scorer.stages],
        "curve": summary.descent or summary.search,
        "evidence": summary.sizes,
        **{split: asdict(metrics) for split, metrics in summary.scores.items()},
        CHECKSUMS: {name: _checksum(v) for name, v in sorted(plain.items()) if isinstance(v, str)},
    }
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", libver=("v110", "v110")) as file:
        _write_stage(file, last)
        for number, stage in enumerate(earlier, 1):
            _write_stage(group := file.create_group(f"stage{number}"), stage)
            names = identity(stage.features, version)
            group.attrs.update({name: np.bytes_(names[name]) for name in IDENTITY[2:]})
        if summary.digests is not None:
            arrays.write(file, "fitted", summary.digests)
        known = summary.load_memories() if summary.load_memories else []
        for group, memory in zip(_groups(file, scorer)[::-1], known[::-1], strict=False):
            memories.write(group, memory)
        file.attrs.update(plain)
        file.attrs.update({name: np.bytes_(json.dumps(value)) for name, value in documents.items()})
    if buffer.getbuffer().nbytes > MAX_BYTES:  # it would not load again
        raise WriteError(f"{path}: the model is over {MAX_BYTES:,} bytes; train on fewer images")
    atomic.write(path, buffer.getvalue())


def version_of(scorer: Scorer) -> int:
    """A model from an older file keeps its ways. Version 4 differs from 3 only for patches."""
    if isinstance(scorer.stages[0], version2.SearchingStage):
        return 2
    return 4 if any(stage.features.decode_once for stage in scorer.stages) else 3


def identity(features: FeatureSet, version: int) -> dict[str, str | int]:
    """The attributes that say what the file is."""
    values: tuple[str | int, ...] = (FORMAT, version, features.name, features.revision)
    return dict(zip(IDENTITY, values, strict=True))


def check_target(path: str | os.PathLike[str]) -> None:
    """Fail before training if `save` would fail after it."""
    _check_replaceable(path)
    atomic.check_writable(path)


def _check_replaceable(path: str | os.PathLike[str]) -> None:
    if path in BUILT_IN:
        raise WriteError(f"{path}: that name is a ready-trained model's; choose a file with -m")
    if os.path.isfile(path) and os.path.getsize(path):
        problem = f"{path}: will not overwrite a file that is not a catclf model"
        with hdf5.reporting(WriteError, problem, "choose another with -m, or remove it"):
            _open(_bytes(path)).close()


def _location(path: str | os.PathLike[str]) -> str | os.PathLike[str]:
    return Path(__file__).with_name(f"{path}.h5") if path in BUILT_IN else path


def _reporting(path: object) -> AbstractContextManager[None]:
    remedy = "restore it, remove it and train again, or use -m builtin"
    return hdf5.reporting(ModelError, f"{path}: not a usable catclf model", remedy)


def _bytes(path: str | os.PathLike[str]) -> bytes:
    """One read into memory takes no lock, and sees one model even while it is being replaced."""
    with open(path, "rb") as stream:
        return stream.read(MAX_BYTES + 1)


def _open(data: bytes) -> h5py.File:
    if not data.startswith(hdf5.SIGNATURE):
        raise ValueError("it is not HDF5" if data else "it is empty")
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is over {MAX_BYTES // 1_000_000} MB")
    hdf5.check_text(data)
    file = h5py.File(io.BytesIO(data), "r")
    if _plain(file.attrs.get("format")) != FORMAT:
        raise ValueError("it is some other HDF5 file")
    return file


def _checked_version(version: Any, path: object) -> int:
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ModelError(
            f"{path}: format version {version} is newer than this catclf reads; upgrade catclf"
        )
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"its format version is {version}")
    return int(version)


def _feature_set(attributes: dict[str, Any], path: object) -> FeatureSet:
    if (found := SETS.get(name := str(attributes.get("features")))) is None:
        raise ModelError(f"{path}: unknown features '{name}'; upgrade catclf")
    if (revision := attributes.get("features_revision", found.revision)) != found.revision:
        raise ModelError(
            f"{path}: trained on revision {revision} of {found.name}, which this catclf does not "
            "have; upgrade catclf, or train again"
        )
    return found


def _stages(file: h5py.File, attributes: dict[str, Any], path: object) -> list[Stage]:
    last = _stage(file, attributes, version := attributes["format_version"], path)
    if version > 1 and "stages" in attributes:
        kind = version2.SearchingStage if version == 2 else Stage
        schema = tuple[version2.Rules, ...] if version == 2 else tuple[rules.Rules, ...]
        listed = rules.from_json(schema, _json(attributes["stages"]))
        groups = [hdf5.member(file, f"stage{number}") for number in range(1, len(listed))]
        stages = [*(_stage(group, _attributes(group), version, path) for group in groups), last]
        return [kind(s.features, s.w, s.b, own) for s, own in zip(stages, listed, strict=True)]
    if version > 2:
        return [Stage(last.features, last.w, last.b, rules.Rules())]
    if "screen" not in list(file):
        return [last]
    screen = _stage(group := hdf5.member(file, "screen"), _attributes(group), version, path)
    return [version1.screen(screen, *arrays.checked(group, "band", (3,)).tolist()), last]


def _stage(
    group: h5py.Group, attributes: dict[str, Any], version: int, path: object
) -> version2.SearchingStage:
    """With the values of version 1 for whatever the group lacks."""
    features = _feature_set(attributes, path)
    own = {
        name: arrays.checked(group, name, shape).astype(np.float32)
        for name, shape in OPTIONAL_ARRAYS.get(features.name, {}).items()
        if name in list(group)
    }
    if features.network and not features.network.checkpoint:
        own["network"] = _network(group, path)
    features = replace(
        features.with_own_weights(own), decode_once=features.decode_once and version > 3
    )
    w, b = arrays.checked(group, "w", (features.size,)), float(arrays.checked(group, "b", ()))
    return replace(version1.untrained(features), w=w, b=b)


def _network(group: h5py.Group, path: object) -> np.ndarray:
    if path in BORROWERS:
        with _open(_bytes(_location("builtin-fast"))) as fast:
            return _network(fast, "builtin-fast")
    if (found := hdf5.dataset(group, "network")).shape != (WEIGHT_COUNT,) or found.dtype != "<f2":
        raise ValueError(f"'network' is not {WEIGHT_COUNT:,} float16 values")
    weights = arrays.stored(group, "network")
    if (weights.view(np.uint16) & 0x7FFF).max() >= 0x7C00:  # as isfinite, in a tenth of the time
        raise ValueError("'network' holds NaN or absurd values")
    return weights


def _write_stage(group: h5py.Group, stage: Stage) -> None:
    arrays.write_number(group, "b", stage.b)
    for name, values in ({"w": stage.w} | stage.features.own_weights).items():
        arrays.write(group, name, values)


def _summary(file: h5py.File, attributes: dict[str, Any]) -> TrainingSummary:
    curve = [(float(x), float(y)) for x, y in _json(attributes.get("curve", "[]"))]
    descended = attributes.get("solver") == "gd"
    return TrainingSummary(
        settings={n: v for n, v in attributes.items() if n not in NOT_SETTINGS and v is not None},
        scores={split: _metrics(attributes[split]) for split in SPLITS if split in attributes},
        sizes={
            split: EffectiveSize(max(1, float(cats)), max(1, float(others)))
            for split, (cats, others) in _json(attributes.get("evidence", "{}")).items()
        },
        digests=arrays.stored(file, "fitted").astype(np.uint64) if "fitted" in list(file) else None,
        descent=curve if descended else [],
        search=[] if descended else curve,
    )


def _memories(data: bytes, path: object, scorer: Scorer) -> list[Memory]:
    """They are most of a model's file, and only teaching and saving need them."""
    found: list[Memory] = []
    with _reporting(path), _open(data) as file:
        for group, stage in zip(_groups(file, scorer)[::-1], scorer.stages[::-1], strict=False):
            if "hessian_root" not in list(group):
                break
            found.insert(0, memories.read(group, stage.features))
    if path in BORROWERS:  # its first stage is builtin-fast's
        fast = _bytes(_location("builtin-fast"))
        return _memories(fast, "builtin-fast", Scorer(scorer.stages[:1])) + found
    return found


def _groups(file: h5py.File, scorer: Scorer) -> list[h5py.Group]:
    """Of the stages, in order. Version 1 names the first otherwise, and has no Hessian in it."""
    names = (f"stage{number}" for number in range(1, len(scorer.stages)))
    return [*(hdf5.member(file, name) for name in names if name in list(file)), file]


def _attributes(group: h5py.Group) -> dict[str, Any]:
    return {name: _plain(value) for name, value in group.attrs.items()}


def _checksum(text: object) -> int:
    return zlib.crc32(str(text).encode(errors="replace"))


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
    return Metrics.from_confusion(confusion, (low, high), auc, float(stored["log_loss"]))
