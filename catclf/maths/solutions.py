"""What a solver gives: several models side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from catclf.maths.logistic import Array


@dataclass(frozen=True)
class Solutions:
    """k models: w is (n, k), b is (k,), and z is (m, k), their logits on every image."""

    w: Array
    b: Array
    z: Array

    def columns(self, kept: slice | Array) -> Solutions:
        return Solutions(self.w[:, kept], self.b[kept], self.z[:, kept])

    def store(self, columns: Array, other: Solutions) -> None:
        self.w[:, columns], self.b[columns], self.z[:, columns] = other.w, other.b, other.z

    def widened(self, k: int) -> Solutions:
        """These models, repeated until there are k."""
        return self.columns(np.arange(k) % len(self.b))

    @staticmethod
    def mixed(solutions: Sequence[Solutions], shares: Sequence[float]) -> Solutions:
        """A weighted sum of models, column by column."""
        parts = zip(*((one.w, one.b, one.z) for one in solutions), strict=True)
        return Solutions(*(np.tensordot(shares, part, 1) for part in parts))

    def mean(self) -> Solutions:
        """One model, the average of these. Logits are linear, so they average too."""
        return Solutions(*(part.mean(axis=-1, keepdims=True) for part in (self.w, self.b, self.z)))
