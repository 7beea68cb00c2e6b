"""Picture in, answer out: all that the commands and the API ask of a model."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from catclf.features.sets import FeatureSet
from catclf.images.picture import Box, Picture


class Score(NamedTuple):
    z: float  # P(cat) = σ(z)
    box: Box | None = None  # where a cat would be, if the scorer can tell


class Scorer(Protocol):
    def score(self, picture: Picture) -> Score: ...


@dataclass(frozen=True, eq=False)
class Linear:
    """z = wᵀx + b, where x describes the whole picture."""

    features: FeatureSet
    w: np.ndarray = field(repr=False)
    b: float

    def score(self, picture: Picture) -> Score:
        return Score(float(self.logits(self.features.extract(picture)[None])[0]))

    def logits(self, rows: np.ndarray) -> np.ndarray:
        """z for each row of extracted features. einsum makes no float copy of the rows."""
        z: np.ndarray = np.einsum("ij,j->i", rows, self.w) * self.features.scale + self.b
        return z
