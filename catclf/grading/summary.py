"""What a model remembers of its training."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from catclf.maths.hessian import Hessian
from catclf.maths.metrics import Metrics

SPLITS = ("train", "validation", "test", "test_unseen", "before", "test_before")
Points = list[tuple[float, float]]


class EffectiveSize(NamedTuple):
    """How many independent pictures of each class a set of related images amounts to."""

    cats: float
    others: float


class KeptLook(NamedTuple):
    """One look at a picture that the user corrected."""

    digest: int  # of the picture
    is_cat: bool
    margin: float  # the least that its logit may ever be, counted toward its label
    patches: np.ndarray  # the features, of shape (patches, size)


class Memory(NamedTuple):
    """What lets teaching keep all that a stage knew."""

    hessian: Hessian
    kept: tuple[KeptLook, ...] = ()


@dataclass(frozen=True, eq=False)
class TrainingSummary:
    settings: dict[str, str | int | float] = field(default_factory=dict)
    scores: dict[str, Metrics] = field(default_factory=dict)  # by split
    sizes: dict[str, EffectiveSize] = field(default_factory=dict)  # by split
    digests: np.ndarray | None = None  # of the training pictures
    load_memories: Callable[[], list[Memory]] | None = None  # of the last stages, or of all
    descent: Points = field(default_factory=list)  # the cost by step of gradient descent
    search: Points = field(default_factory=list)  # the validation loss by penalty

    @property
    def repeats(self) -> int:
        """How many test images repeat training images, exactly or nearly."""
        test, unseen = self.scores.get("test"), self.scores.get("test_unseen")
        return (test.images if test else 0) - (unseen.images if unseen else 0)
