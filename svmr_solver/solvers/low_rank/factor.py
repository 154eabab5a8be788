"""Pivoted Cholesky factors K ≈ FᵀF, and a cheap look at whether one is worth computing."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpstrf

from svmr_solver.inputs import Array, Indices
from svmr_solver.kernels import Kernel

ROUNDING = 2e-15  # a residual below this share of the diagonal is noise


class Factor(NamedTuple):
    """K = FᵀF + E, where F is `rows` and E is positive semidefinite with diagonal at most `residual`."""

    rows: Array
    pivots: Indices
    residual: Array


def _cutoff(threshold: float, size: float) -> float:
    """Return the residual to stop at: above the noise, and small beside the kernel whatever was asked."""
    return min(max(threshold, 4 * ROUNDING * size), 1e-8 * size)


def sample_rank(kernel: Kernel, X: Array, threshold: float, limit: int) -> int:
    """Return the numerical rank of a sample of the rows, or more than `limit` if it is not low."""
    size = 64
    while True:
        size = min(size, len(X), limit + limit // 2 + 1)
        K = kernel.between(X[:size], X[:size])
        rank = int(dpstrf(K, tol=_cutoff(threshold, K.diagonal().max()))[2])
        if rank <= 2 * size // 3 or rank > limit or size == len(X):
            return rank
        size *= 3


def pivoted_cholesky(kernel: Kernel, X: Array, threshold: float, limit: int) -> Factor | None:
    """Return a factor with residuals up to `threshold`, or None if that takes more than `limit` rows.

    A kernel that is seen not to be positive semidefinite gives None too.
    """
    diagonal = kernel.diagonal(X)
    residual = diagonal.copy()
    cutoff = _cutoff(threshold, diagonal.max())
    rows = np.empty((limit, len(X)))  # pages that stay untouched take no memory
    pivots: list[int] = []
    while residual[pivot := int(residual.argmax())] > cutoff:
        rank = len(pivots)
        if rank == limit:
            return None
        row = rows[rank]
        np.dot(rows[:rank, pivot].copy(), rows[:rank], out=row)
        np.subtract(kernel.between(X[pivot : pivot + 1], X)[0], row, out=row)
        row /= np.sqrt(residual[pivot])
        residual -= row * row
        residual[pivot] = 0.0
        pivots.append(pivot)
    if residual.min() < -100 * ROUNDING * diagonal.max():
        return None
    return Factor(
        rows[: len(pivots)], np.array(pivots, dtype=np.intp), np.abs(residual) + ROUNDING * diagonal
    )
