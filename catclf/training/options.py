"""The settings of `catclf train`, checked."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from catclf.errors import OptionError
from catclf.features.sets import by_name
from catclf.models.model import Model

NUMBERS = {"l2": float, "iterations": int, "seed": int, "balanced": bool}


@dataclass(kw_only=True)
class Options:
    """The settings of `catclf train`. None means that the user did not give one."""

    features: str | None = None
    start: Model | None = None  # to teach
    solver: str = "auto"
    l2: float | None = None
    learning_rate: float | Sequence[float] | None = None
    iterations: int | None = None
    balanced: bool | None = None
    seed: int = 0
    cat: str | Sequence[str] = ()
    force: bool = False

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
        if self.start and self.start.summary.load_memories is None:
            raise OptionError(
                "--from: this model cannot be taught, as it is a pixel model or has no Hessian; "
                "add the new pictures to its data, and train again without --from"
            )
        if self.start and self.features not in (None, name := self.start.features.name):
            raise OptionError(f"--from brings its own features, {name}; drop --features")
        if self.start and (self.solver == "gd" or self.l2 is not None):
            raise OptionError("--solver gd and --l2 do not apply with --from; drop them")
        if self.solver == "gd" and self.features and by_name(self.features).patches > 1:
            raise OptionError(f"--solver gd does not apply to --features {self.features}; drop it")
        if self.l2 is not None and not 0 <= self.l2 < 1e100:
            raise OptionError(f"--l2 must be a finite number, 0 or more, not {self.l2:g}")
        if self.l2 == 0 and self.solver == "auto":
            raise OptionError(
                "--l2 0 lets the weights grow without end; raise it, or use --solver gd"
            )
        for rate in self.learning_rates:
            if not 0 < rate < math.inf:
                raise OptionError(f"--learning-rate must be above 0, not {rate:g}")
        if self.iterations is not None and self.iterations < 1:
            raise OptionError(f"--iterations must be 1 or more, not {self.iterations}")
        if not 0 <= self.seed < 2**63:
            raise OptionError(f"--seed must be from 0 to 2^63 - 1, not {self.seed}")

    @property
    def learning_rates(self) -> list[float]:
        if (given := self.learning_rate) is None:
            return []
        rates = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        return list(dict.fromkeys(_plain(rate, float, "learning_rate") for rate in rates))


def _plain(value: Any, kind: type, name: str) -> Any:
    with suppress(TypeError, ValueError, OverflowError):
        if (plain := kind(value)) == value or (kind is float and math.isnan(value)):
            return plain
    expected = {float: "a number", int: "a whole number", bool: "True or False"}[kind]
    raise OptionError(f"{name} must be {expected}, not {value!r}")
