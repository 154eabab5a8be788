"""Pivoted Cholesky factors K ≈ FᵀF, and a cheap look at whether one is worth computing."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpstrf

from svmr_solver.inputs import Array, Indices
from svmr_solver.kernels import Kernel
from svmr_solver.sampling import spread

_ROUNDING = 2e-15  # a residual below this share of the diagonal is noise
_WEAKEST = 0.1  # a pivot far below the largest residual would magnify the noise


class Factor(NamedTuple):
    """K = FᵀF + E, where F is `rows` and E is positive semidefinite with diagonal at most `residual`."""

    rows: Array
    pivots: Indices
    residual: Array
    is_complete: bool  # no further row would stand above the noise


def _cutoff(threshold: float, size: float) -> float:
    """Return the residual to stop at: above the noise, and small beside the kernel whatever was asked."""
    return min(max(threshold, 4 * _ROUNDING * size), 1e-8 * size)


def sample_rank(kernel: Kernel, X: Array, threshold: float, limit: int) -> int:
    """Return the numerical rank of a sample of the rows, or more than `limit` if it is not low."""
    size = 64
    while True:
        size = min(size, len(X), limit + limit // 2 + 1)
        sample = spread(X, size)
        K = kernel.between(sample, sample)
        rank = int(dpstrf(K, tol=_cutoff(threshold, K.diagonal().max()))[2])
        if rank <= 2 * size // 3 or rank > limit or size == len(X):
            return rank
        size *= 3


def pivoted_cholesky(
    kernel: Kernel, X: Array, threshold: float, limit: int, expected: int = 0
) -> Factor | None:
    """Return a factor with residuals up to `threshold`, or None if that takes more than `limit` rows.

    A kernel that is seen not to be positive semidefinite gives None too.
    """
    diagonal = kernel.diagonal(X)
    residual = diagonal.copy()
    cutoff = _cutoff(threshold, diagonal.max())
    rows = np.empty(
        (min(expected + expected // 2 + 8, limit), len(X))
    )  # pages that stay untouched take no memory
    pivots: list[int] = []
    while residual.max() > cutoff:
        known = rows[: len(pivots)]
        batch = _next_pivots(kernel, X, known, residual)
        columns = kernel.between(X[batch], X)
        columns -= known[:, batch].T @ known
        for pivot, column in zip(batch, columns, strict=True):
            if not residual[pivot] > max(cutoff, _WEAKEST * residual.max()):
                continue
            if len(pivots) == limit:
                return None
            if len(pivots) == len(rows):
                larger = np.empty((min(2 * len(rows), limit), len(X)))
                larger[: len(rows)], rows = rows, larger
            fresh = rows[len(known) : len(pivots)]
            if len(fresh):
                column -= fresh[:, pivot].copy() @ fresh
            row = np.divide(column, np.sqrt(residual[pivot]), out=rows[len(pivots)])
            residual -= np.square(row, out=column)
            residual[pivot] = 0.0
            pivots.append(pivot)
    if residual.min() < -100 * _ROUNDING * diagonal.max():
        return None
    # Each entry of FᵀF carries the rounding of a sum of len(pivots) terms.
    bound = np.abs(residual) + _ROUNDING * np.sqrt(1 + len(pivots) / 4) * diagonal
    is_complete = residual.max() <= _cutoff(0.0, diagonal.max())
    return Factor(rows[: len(pivots)], np.array(pivots, dtype=np.intp), bound, is_complete)


def _next_pivots(kernel: Kernel, X: Array, known: Array, residual: Array) -> Indices:
    """Return the best pivot and, once the factor has outgrown the cache, others to share its pass over it."""
    best = np.array([residual.argmax()])
    if known.size < 2**21:
        return best
    least = 2 * _WEAKEST * residual[best[0]]
    some = np.append(best, spread(np.flatnonzero(residual > least), 200))
    schur = kernel.between(X[some], X[some]) - known[:, some].T @ known[:, some]
    _, order, rank, _ = dpstrf(schur, tol=least)
    return np.append(best, some[order[1 : min(rank, 16)] - 1])
