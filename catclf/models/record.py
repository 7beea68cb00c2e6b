"""What a model remembers of its training."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from catclf.maths.curvature import Curvature
from catclf.maths.metrics import Metrics

FORMAT_VERSION = 2
SPLITS = ("train", "validation", "test", "test_unseen", "before", "test_before")
Points = list[tuple[float, float]]


class Evidence(NamedTuple):
    """How many independent pictures of each class some images are worth."""

    cats: float
    others: float


@dataclass(frozen=True, eq=False)
class Record:
    settings: dict[str, str | int | float] = field(default_factory=dict)
    scores: dict[str, Metrics] = field(default_factory=dict)  # by split
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by split
    fitted: np.ndarray | None = None  # the training pictures' digests
    load_hessian: Callable[[], Curvature] | None = None  # lets teaching keep what it knew
    descent: Points = field(default_factory=list)  # the cost by step of gradient descent
    search: Points = field(default_factory=list)  # the validation loss by penalty
    format_version: int = FORMAT_VERSION  # of the file that it was read from

    @property
    def repeats(self) -> int:
        """How many test images repeat training images, exactly or nearly."""
        test, unseen = self.scores.get("test"), self.scores.get("test_unseen")
        return (test.images if test else 0) - (unseen.images if unseen else 0)
