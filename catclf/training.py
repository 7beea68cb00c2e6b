"""From DATA to a model, with honest scores."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from catclf._support.progress import Progress, silent
from catclf._support.version import __version__
from catclf.datasets import layouts, samples
from catclf.datasets.examples import Example
from catclf.errors import DataError, OptionError, TrainingError
from catclf.evaluation import Findings, Scored
from catclf.features.sets import by_name
from catclf.maths import fitting, folds
from catclf.maths.conjugate import NotConverged
from catclf.maths.descent import Diverged
from catclf.models.model import Model, label_of
from catclf.models.record import Record
from catclf.models.scorers import Linear

LEARNING_RATE, ITERATIONS = 0.005, 2000
MOST_SUSPECTS = 100
NUMBERS = {"l2": float, "learning_rate": float, "iterations": int, "seed": int, "balanced": bool}


@dataclass(kw_only=True)
class Options:
    """The settings of `catclf train`. None means that the user did not give one."""

    features: str = "pixels"
    solver: str = "auto"
    l2: float | None = None
    learning_rate: float | None = None
    iterations: int | None = None
    balanced: bool | None = None
    seed: int = 0
    cat: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        for name, kind in NUMBERS.items():  # NumPy's numbers would not save as JSON
            if (value := getattr(self, name)) is not None:
                setattr(self, name, _plain(value, kind, name))
        if self.solver not in ("auto", "gd"):
            raise OptionError(f"unknown solver '{self.solver}'; choose auto or gd")
        for name in ("learning_rate", "iterations", "balanced"):
            if self.solver != "gd" and getattr(self, name) is not None:
                option = "--" + name.replace("_", "-")
                raise OptionError(f"{option} applies only to --solver gd; add that, or drop it")
        if self.l2 is not None and not 0 <= self.l2 < 1e100:
            raise OptionError(f"--l2 must be a finite number, 0 or more, not {self.l2:g}")
        if self.l2 == 0 and self.solver == "auto":
            raise OptionError("--l2 0 may leave no optimum to find; raise it, or use --solver gd")
        if self.learning_rate is not None and not 0 < self.learning_rate < math.inf:
            raise OptionError(f"--learning-rate must be above 0, not {self.learning_rate:g}")
        if self.iterations is not None and self.iterations < 1:
            raise OptionError(f"--iterations must be 1 or more, not {self.iterations}")
        if not 0 <= self.seed < 2**63:
            raise OptionError(f"--seed must be from 0 to 2^63 - 1, not {self.seed}")


def _plain(value: Any, kind: type, name: str) -> Any:
    with suppress(TypeError, ValueError, OverflowError):
        if (plain := kind(value)) == value or (kind is float and math.isnan(value)):
            return plain
    expected = {float: "a number", int: "a whole number", bool: "True or False"}[kind]
    raise OptionError(f"{name} must be {expected}, not {value!r}")


@dataclass(frozen=True)
class Training:
    model: Model
    data: str
    costs: list[float]
    scored: dict[str, Scored]  # those of train, validation, test and test_unseen that exist
    findings: Findings

    @property
    def suspects(self) -> list[tuple[Example, float]]:
        """The training images whose labels the out-of-fold models most firmly dispute."""
        validation = self.scored.get("validation")
        return validation.mistakes[:MOST_SUSPECTS] if validation else []


def run(data: str | os.PathLike[str], options: Options, progress: Progress = silent) -> Training:
    features = by_name(options.features)
    dataset = layouts.discover(os.fspath(data), options.cat)
    if dataset.train is None:
        raise DataError(f"{data}: has no train/ split; add one, or pass the folder to be fitted")
    _check_both_classes(dataset.train.path, dataset.train.examples)
    train = samples.load(dataset.train, features, progress, lambda _: None)
    _check_both_classes(dataset.train.path, train.examples)
    tests = [samples.load(dataset.test, features, progress, lambda _: None)] if dataset.test else []

    found = samples.find_copies(train, *tests)
    groups, test_groups = np.split(found.groups, [len(train.y)])
    held_out = folds.assign(train.y, groups, options.seed)
    fitted, settings = _fit(train, features.scale, held_out, options, progress)
    scorer = Linear(features, fitted.w, fitted.b)

    scored = {"train": Scored(train.examples, train.y, scorer.logits(train.rows), groups)}
    if fitted.out_of_fold is not None:
        scored["validation"] = replace(scored["train"], z=fitted.out_of_fold)
    for test in tests:
        scored["test"] = Scored(test.examples, test.y, scorer.logits(test.rows), test_groups)
        # A group is numbered by its first image, and the training images come first.
        if (unseen := test_groups >= len(train.y)).any():
            scored["test_unseen"] = scored["test"].only(unseen)

    scores = {name: part.metrics for name, part in scored.items()}
    model = Model(scorer, Record(settings, scores, descent=fitted.descent, search=fitted.search))
    return Training(model, os.fspath(data), fitted.costs, scored, Findings.of(found, train, *tests))


def _check_both_classes(path: str, examples: list[Example]) -> None:
    for is_cat in (True, False):
        if not any(example.is_cat == is_cat for example in examples):
            raise DataError(
                f"{path}: no usable {label_of(is_cat)} images; training needs both classes, "
                "so add some"
            )


def _fit(
    train: samples.Samples[None],
    scale: float,
    held_out: np.ndarray,
    options: Options,
    progress: Progress,
) -> tuple[fitting.Fitted, dict[str, str | int | float]]:
    """The fit, and the settings that the model file records of it."""
    settings: dict[str, str | int | float] = {
        "catclf_version": __version__,
        "images": len(train.y),
        "cats": int(train.y.sum()),
        "solver": options.solver,
        "seed": options.seed,
        "folds": held_out.shape[1],
    }
    problem = (train.rows, scale, train.y, held_out)
    if options.solver == "gd":
        rate, steps = options.learning_rate or LEARNING_RATE, options.iterations or ITERATIONS
        l2, balanced = options.l2 or 0.0, bool(options.balanced)
        with progress("Descending", steps) as tick:
            try:
                fitted = fitting.fit_gd(
                    *problem, l2=l2, rate=rate, steps=steps, balanced=balanced, tick=tick
                )
            except Diverged as error:
                raise TrainingError(
                    f"gradient descent diverged at learning rate {rate:g}: {error}; "
                    "lower --learning-rate, or use --solver auto"
                ) from error
        settings |= {"learning_rate": rate, "iterations": steps, "balanced": balanced}
    else:
        with progress("Fitting", None) as tick:
            try:
                fitted = fitting.fit_auto(*problem, l2=options.l2, tick=tick)
            except NotConverged as error:
                raise TrainingError(f"{error}; pass a higher --l2") from error
        settings |= {"balanced": True}
    return fitted, settings | {"l2": fitted.l2}
