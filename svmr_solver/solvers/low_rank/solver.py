"""Fits and predictions through a low-rank factor of the kernel matrix."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from svmr_solver.dual import Dual, Iterate
from svmr_solver.expansion import Expansion
from svmr_solver.inputs import Array
from svmr_solver.kernels import Linear, Tabulated
from svmr_solver.machine import available_memory, single_threaded_blas
from svmr_solver.solvers.interior_point.method import Candidate
from svmr_solver.solvers.low_rank import band
from svmr_solver.solvers.low_rank.factor import Factor, pivoted_cholesky, sample_rank
from svmr_solver.solvers.low_rank.system import LowRank

_HIGHEST_RANK = 2000
_EXACT_PASS = 10**10  # kernel values, a few seconds: worth it when the allowance alone misses the tolerance


def solve(dual: Dual, tol: float, max_iter: int | None, start: Array | None, limit: int) -> Iterate | None:
    """Solve `dual` if its kernel matrix has a numerical rank of about `limit` or less."""
    m, columns = dual.X.shape
    limit = min(limit, _HIGHEST_RANK)
    if limit == 0:
        return None
    if type(dual.kernel) is Linear and columns <= limit:
        found = _fit(dual, LowRank(dual.X.T), tol, max_iter, start)
        return found.iterate(Expansion(dual.kernel, (found.coef @ dual.X)[None], np.ones(1)))

    if m * limit > 2**22:
        limit = min(limit, available_memory() // (32 * m))
    # An error δ in the fitted values costs a gap of about δ in each row that is within δ of the tube's edge.
    first_try = 0.03 * min(tol * m / 100, np.sqrt(tol), 1e-4) / dual.box.sum()
    best, least_gap = None, np.inf
    for threshold in (first_try, 0.0):
        with _threads(0):
            if sample_rank(dual.kernel, dual.X, threshold, limit) > limit:
                break
        with _threads(m * 16):
            factor = pivoted_cholesky(dual.kernel, dual.X, threshold, min(limit + limit // 2, m))
        if factor is None or not len(factor.pivots):
            break
        found = _fit(dual, LowRank(factor.rows, factor.residual), tol, max_iter, start)
        support = np.flatnonzero(found.coef)
        exact = Expansion(dual.kernel, dual.X[support], found.coef[support])
        # A table is quadratic already, and the allowance would have to trust that it is semidefinite.
        if isinstance(dual.kernel, Tabulated) or (
            found.gap.relative > tol and m * len(support) <= _EXACT_PASS
        ):
            fitted = exact(dual.X)
            found = found._replace(fitted=fitted, gap=dual.gap(found.coef, fitted))
        if best is None or found.gap.relative < least_gap:
            best, least_gap = (
                found.iterate(_Projection.of(exact, dual, factor, found.coef)),
                found.gap.relative,
            )
        if least_gap <= tol or found.iterations == max_iter or factor.is_complete:
            break
    return best


def _threads(entries: int) -> AbstractContextManager[object]:
    """On a small matrix BLAS's threads cost more than they save."""
    return single_threaded_blas() if entries < 2**22 else nullcontext()


def _fit(dual: Dual, system: LowRank, tol: float, max_iter: int | None, start: Array | None) -> Candidate:
    with _threads(system.rows.size):
        return band.solve(dual, system, tol, max_iter, None if start is None else system.multiply(start))


@dataclass(frozen=True, eq=False)
class _Projection:
    """An expansion, evaluated through the factor wherever that describes a new point as well as the old."""

    exact: Expansion
    pivots: Array
    triangle: Array
    weights: Array
    threshold: float

    @classmethod
    def of(cls, exact: Expansion, dual: Dual, factor: Factor, coef: Array) -> Self:
        rows, pivots = factor.rows, factor.pivots
        return cls(exact, dual.X[pivots], rows[:, pivots].T, rows @ coef, 100 * factor.residual.max())

    def __call__(self, X: Array) -> Array:
        if len(self.exact.coef) <= 20 * len(self.pivots):  # a term of the expansion is that much cheaper
            return self.exact(X)
        kernel, values, residual = self.exact.kernel, np.empty(len(X)), self.exact.kernel.diagonal(X)
        for first in range(0, len(X), 2048):
            block = slice(first, first + 2048)
            columns = kernel.between(X[block], self.pivots).T
            features = solve_triangular(self.triangle, columns, lower=True, check_finite=False)
            values[block] = self.weights @ features
            residual[block] -= np.einsum("ij,ij->j", features, features)
        novel = ~(np.abs(residual) <= self.threshold)
        values[novel] = self.exact(X[novel])
        return values
