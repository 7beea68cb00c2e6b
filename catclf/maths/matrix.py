"""The cheapest stand-in for X that gives the same fits.

Features are stored compactly (pixels as bytes), and X = (rows − centre) · scale is never built.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from catclf.maths.logistic import Array, Matrix

GRAM_LIMIT = 2048  # images; past this the m×m matrix costs more than it saves
BLOCK = 1 << 17  # values turned into floats at a time


@dataclass(frozen=True)
class BlockMatrix:
    """X or Xᵀ, multiplied a few rows at a time in float32."""

    rows: Array
    centre: Array
    scale: float
    transposed: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows.shape[::-1] if self.transposed else self.rows.shape

    @property
    def T(self) -> BlockMatrix:
        return replace(self, transposed=not self.transposed)

    def __matmul__(self, other: Array, /) -> Array:
        single = other.astype(np.float32)
        blocks = self.blocks(at_least=4 * other[0].size)  # or handling `other` would dominate
        if self.transposed:
            product = -np.multiply.outer(other.sum(axis=0), self.centre)
            for part, block in blocks:
                product += single[part].T @ block
            product = product.T
        else:
            product = np.concatenate([block @ single for _, block in blocks])
            product = product - self.centre @ other
        scaled: Array = product * self.scale
        return scaled

    def blocks(self, at_least: int = 1) -> Iterator[tuple[slice, Array]]:
        """The rows as float32. Each block overwrites the one before."""
        m, n = self.rows.shape
        buffer = np.empty((min(m, max(BLOCK // n, at_least)), n), np.float32)
        for start in range(0, m, len(buffer)):
            block = buffer[: m - start]
            block[:] = self.rows[part := slice(start, start + len(block))]
            yield part, block

    def sum_of_squares(self) -> float:
        centre = self.centre.astype(np.float32)
        centred = (np.subtract(block, centre, out=block) for _, block in self.blocks())
        return sum(float(np.vdot(block, block)) for block in centred) * self.scale**2

    def gram(self) -> Array:
        """XXᵀ in float64, with a diagonal just large enough to make it positive definite."""
        m, n = self.rows.shape
        # Bytes less 128, 1,024 at a time, have products that even float32 sums exactly.
        shift = np.float32(128) if self.rows.dtype == np.uint8 else np.float64(0)
        gram: Array = np.zeros((m, m))
        product = np.empty((m, m), shift.dtype)
        for start in range(0, n, 1024):
            part = self.rows[:, start : start + 1024] - shift
            gram += np.matmul(part, part.T, out=product)
        # X / scale is the shifted rows plus d, so expand that square.
        d = shift - self.centre
        cross = np.einsum("ij,j->i", self.rows, d) - shift * d.sum() + d @ d / 2
        jitter = 1e-13 * (np.trace(gram) + m * d @ d + 1)
        gram += cross
        gram += cross[:, None]
        gram[np.diag_indices(m)] += jitter
        gram *= self.scale**2
        return gram


class DesignMatrix:
    """The matrix `X` that a solver works on, and the way back to weights on the features.

    With fewer images than features, w stays in the span of the images. Any L with LLᵀ = XXᵀ
    holds those images in rotated coordinates, and neither solver nor the penalty notices a
    rotation. So the m×m Cholesky factor serves in place of the m×n matrix.
    """

    def __init__(self, rows: Array, scale: float, *, centred: bool) -> None:
        m, n = rows.shape
        self._full = BlockMatrix(rows, rows.mean(0, np.float64) if centred else np.zeros(n), scale)
        small = m < n and m <= GRAM_LIMIT
        self._factor = np.linalg.cholesky(self._full.gram()) if small else None
        self.X: Matrix = self._full if self._factor is None else self._factor
        self.sum_of_squares = self._full.sum_of_squares()

    def sample(self, most: int) -> Matrix:
        """At most that many rows of X, evenly spread."""
        step = math.ceil(self.X.shape[0] / most)
        return self.X if step == 1 else replace(self._full, rows=self._full.rows[::step])

    def restore(self, w: Array, b: float) -> tuple[Array, float]:
        """A solver's (w, b) as the same model on x = row · scale, with the centring folded in."""
        if self._factor is not None:
            w = self._full.T @ np.linalg.solve(self._factor.T, w)
        return w, float(b - w @ self._full.centre * self._full.scale)


def orthonormal(A: Array) -> Array:
    """An orthonormal basis of A's columns; for a tall A, several times quicker than QR."""
    squares, rotation = np.linalg.eigh(A.T @ A)
    kept = squares > 1e-12 * squares.max(initial=0)
    basis: Array = A @ (rotation[:, kept] / np.sqrt(squares[kept]))
    return basis
