"""A fit's Hessian in compact form: how much its cost would rise for each change of (w, b)."""

from typing import NamedTuple

import numpy as np

from catclf.maths.logistic import Array
from catclf.maths.matrix import orthonormal


class Hessian(NamedTuple):
    """H = RᵀR + λI over the n + 1 values (w, b), where λ leaves b alone."""

    root: Array  # R, of shape (r, n + 1)
    l2: float

    @staticmethod
    def ridge(n: int, l2: float) -> Hessian:
        """The plain penalty λ‖w‖² on n weights."""
        return Hessian(np.zeros((0, n + 1)), l2)

    @staticmethod
    def from_rows(rows: Array, l2: float, most: int) -> Hessian:
        """For H = rowsᵀrows + λI, with R cut to its `most` stiffest directions.

        What is cut is spread evenly over the other directions, as a larger λ.
        """
        whole, size = float(np.einsum("ij,ij->i", rows, rows).sum(dtype=float)), rows.shape[1]
        if len(rows) > most and size <= most:
            squares, directions = np.linalg.eigh((rows.T @ rows).astype(float))
            return Hessian(np.sqrt(squares.clip(0))[:, None] * directions.T, l2)
        if len(rows) > most:
            probe = np.random.default_rng(0).standard_normal((size, most))
            basis = orthonormal((rows @ probe.astype(rows.dtype)).astype(float))
            rows = basis.T.astype(rows.dtype) @ rows
            l2 += max(0, whole - float(np.vdot(rows, rows))) / (size - most)
        rows = rows.astype(float)
        return Hessian(np.linalg.eigh(rows @ rows.T)[1].T @ rows, l2)

    def times(self, change: Array) -> Array:
        """H · change, for one change or a row of each."""
        product: Array = (change @ self.root.T) @ self.root
        product[..., :-1] += self.l2 * change[..., :-1]
        return product

    def solve(self, gradient: Array) -> Array:
        """About H⁻¹ · gradient. R's rows are orthogonal, so each direction is a division."""
        eigenvalues = np.einsum("ij,ij->i", self.root, self.root)
        along = (self.root @ gradient) / (eigenvalues + self.l2)
        step: Array = (gradient - along @ self.root) / self.l2
        return step
