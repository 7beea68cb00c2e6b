"""The cheapest stand-in for X that gives the same fits.

Features are stored compactly (pixels as bytes), and X = (rows − centre) · scale is never built.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from catclf.maths.logistic import Array, Matrix

GRAM_LIMIT = 2048  # images; past this the m×m matrix costs more than it saves
BLOCK = 1 << 21  # values turned into floats at a time


@dataclass(frozen=True)
class Blocked:
    """X or Xᵀ, multiplied a few rows at a time in float32."""

    rows: Array
    centre: Array
    scale: float
    transposed: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows.shape[::-1] if self.transposed else self.rows.shape

    @property
    def T(self) -> "Blocked":
        return replace(self, transposed=not self.transposed)

    def __matmul__(self, other: Array, /) -> Array:
        single = other.astype(np.float32)
        if self.transposed:
            product = -np.multiply.outer(self.centre, other.sum(axis=0))
            for part, block in self.blocks():
                product += (single[part].T @ block).T
        else:
            product = np.concatenate([block @ single for _, block in self.blocks()])
            product = product - self.centre @ other
        scaled: Array = product * self.scale
        return scaled

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        m, n = self.rows.shape
        step = BLOCK // n
        for start in range(0, m, step):
            part = slice(start, start + step)
            yield part, self.rows[part].astype(np.float32, copy=False)


class Design:
    """The matrix `X` that a solver works on, and the way back to weights on the features.

    With fewer images than features, w stays in the span of the images. Any L with LLᵀ = XXᵀ
    holds those images in rotated coordinates, and neither solver nor the penalty notices a
    rotation. So the m×m Cholesky factor serves in place of the m×n matrix.
    """

    def __init__(self, rows: Array, scale: float, *, centred: bool) -> None:
        m, n = rows.shape
        self._full = Blocked(rows, rows.mean(0, np.float64) if centred else np.zeros(n), scale)
        self._factor: Array | None = None
        self.X: Matrix = self._full
        if m < n and m <= GRAM_LIMIT:
            gram = sum((part @ part.T for part in self._columns()), np.zeros((m, m)))
            self.sum_of_squares = float(np.trace(gram)) or 1.0
            # Centring and copies make the Gram matrix singular; this is far below any penalty.
            gram[np.diag_indices(m)] += 1e-13 * self.sum_of_squares
            self.X = self._factor = np.linalg.cholesky(gram)
        else:
            centre = self._full.centre.astype(np.float32)
            squares = (float(np.square(block - centre).sum()) for _, block in self._full.blocks())
            self.sum_of_squares = sum(squares) * scale**2 or 1.0

    def restore(self, w: Array, b: float) -> tuple[Array, float]:
        """A solver's (w, b) as the same model on x = row · scale, with the centring folded in."""
        if self._factor is not None:
            alpha = np.linalg.solve(self._factor.T, w)
            w = np.concatenate([alpha @ part for part in self._columns()])
        return w, float(b - w @ self._full.centre * self._full.scale)

    def _columns(self) -> Iterator[Array]:
        """X in float64, a few columns at a time."""
        rows, centre = self._full.rows, self._full.centre
        step = BLOCK // len(rows)
        for start in range(0, rows.shape[1], step):
            part = rows[:, start : start + step] - centre[start : start + step]
            part *= self._full.scale
            yield part
