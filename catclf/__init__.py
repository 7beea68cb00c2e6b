"""A cat / non-cat image classifier built on logistic regression. See docs/python.md.

Each function imports what it needs when called, so that every command starts quickly.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from catclf._support.version import __version__
from catclf.errors import (
    CatclfError,
    DataError,
    ImageError,
    ModelError,
    OptionError,
    SetupError,
    TrainingError,
    WriteError,
)

if TYPE_CHECKING:
    from catclf.maths.metrics import Metrics
    from catclf.models.model import Model, Prediction
    from catclf.scoring.area import BoxInput

__all__ = [
    "CatclfError",
    "DataError",
    "ImageError",
    "Metrics",
    "Model",
    "ModelError",
    "OptionError",
    "Prediction",
    "SetupError",
    "TrainingError",
    "WriteError",
    "__version__",
    "evaluate",
    "load",
    "train",
]


def train(
    data: str | os.PathLike[str],
    *,
    features: str | None = None,
    from_model: Model | str | os.PathLike[str] | None = None,
    solver: str = "auto",
    l2: float | None = None,
    learning_rate: float | Sequence[float] | None = None,
    iterations: int | None = None,
    balanced: bool | None = None,
    seed: int = 0,
    cat: str | Sequence[str] = (),
    force: bool = False,
) -> Model:
    """Fit a model on DATA, with the options of `catclf train`. Nothing is saved."""
    from catclf import training
    from catclf.training.options import Options

    options = Options(
        features=features,
        start=load(from_model) if isinstance(from_model, str | os.PathLike) else from_model,
        solver=solver,
        l2=l2,
        learning_rate=learning_rate,
        iterations=iterations,
        balanced=balanced,
        seed=seed,
        cat=cat,
        force=force,
    )
    return training.run(data, options).model


def evaluate(
    model: Model,
    data: str | os.PathLike[str],
    *,
    threshold: float = 0.5,
    cat: str | Sequence[str] = (),
    zone: BoxInput | None = None,
    ignore: Iterable[BoxInput] = (),
    rotate: int = 0,
) -> Metrics:
    """Score a model on DATA, as `catclf evaluate` does."""
    from catclf import evaluation
    from catclf.scoring import area

    where = area.parse(zone, ignore)
    result = evaluation.run(model, data, threshold=threshold, cat=cat, area=where, rotate=rotate)
    return result.scored.metrics


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file, or a ready-trained model such as "builtin"."""
    from catclf.models import model

    return model.load(path)


def __getattr__(name: str) -> object:
    if name in ("Metrics", "Model", "Prediction"):
        return getattr(import_module("catclf.models.model"), name)
    raise AttributeError(f"module 'catclf' has no attribute '{name}'")
