"""Fits and predictions through a low-rank factor of the kernel matrix."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from svmr_solver.dual import Dual, Iterate
from svmr_solver.expansion import Expansion
from svmr_solver.inputs import Array
from svmr_solver.kernels import Linear, Tabulated
from svmr_solver.machine import available_memory
from svmr_solver.solvers.interior_point import method
from svmr_solver.solvers.low_rank.factor import pivoted_cholesky, sample_rank
from svmr_solver.solvers.low_rank.system import LowRank

_EXACT_PASS = 10**10  # kernel values, a few seconds: worth it when the allowance alone misses the tolerance


def solve(dual: Dual, tol: float, max_iter: int | None, start: Array | None, limit: int) -> Iterate | None:
    """Solve `dual` if its kernel matrix has a numerical rank of about `limit` or less."""
    m, columns = dual.X.shape
    if type(dual.kernel) is Linear:
        if columns > limit:
            return None
        found = method.solve(dual, LowRank(dual.X.T, np.zeros(m)), tol, max_iter, start)
        return found.iterate(Expansion(dual.kernel, (found.coef @ dual.X)[None], np.ones(1)))

    # An error δ in the fitted values costs a gap of about δ in each row that is within δ of the tube's edge.
    first_try = 0.03 * min(tol * m / 100, np.sqrt(tol), 1e-4) / dual.box.sum()
    best = None
    for threshold in (first_try, 0.0):
        if sample_rank(dual.kernel, dual.X, threshold, limit) > limit:
            break
        rows = min(2 * limit, m)
        if 8 * m * rows > 2**26:
            rows = min(rows, available_memory() // (16 * m))
        factor = pivoted_cholesky(dual.kernel, dual.X, threshold, rows)
        if factor is None or not len(factor.pivots):
            break
        found = method.solve(dual, LowRank(factor.rows, factor.residual), tol, max_iter, start)
        support = np.flatnonzero(found.coef)
        exact = Expansion(dual.kernel, dual.X[support], found.coef[support])
        # A table is quadratic already, and the allowance would have to trust that it is semidefinite.
        tabulated = isinstance(dual.kernel, Tabulated)
        if tabulated or (found.gap.relative > tol and m * len(support) <= _EXACT_PASS):
            fitted = exact(dual.X)
            found = found._replace(fitted=fitted, gap=dual.gap(found.coef, fitted))
        predictor = _Projection(
            exact,
            dual.X[factor.pivots],
            factor.rows[:, factor.pivots].T,
            factor.rows @ found.coef,
            100 * factor.residual.max(),
        )
        best = found.iterate(predictor)
        if found.gap.relative <= tol or found.iterations == max_iter:
            break
    return best


@dataclass(frozen=True, eq=False)
class _Projection:
    """An expansion, evaluated through the factor wherever that describes a new point as well as the old."""

    exact: Expansion
    pivots: Array
    triangle: Array
    weights: Array
    threshold: float

    def __call__(self, X: Array) -> Array:
        kernel, values, residual = self.exact.kernel, np.empty(len(X)), self.exact.kernel.diagonal(X)
        if len(self.exact.coef) <= 4 * len(self.pivots):
            return self.exact(X)
        for first in range(0, len(X), 2048):
            block = slice(first, first + 2048)
            columns = kernel.between(X[block], self.pivots).T
            features = solve_triangular(self.triangle, columns, lower=True, check_finite=False)
            values[block] = self.weights @ features
            residual[block] -= np.einsum("ij,ij->j", features, features)
        novel = ~(np.abs(residual) <= self.threshold)
        values[novel] = self.exact(X[novel])
        return values
