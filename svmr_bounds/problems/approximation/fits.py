"""D(λ) of a table, from fits along a path of λ, and A1 from an interpolant of f*."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import sympy
from scipy import linalg

import svmr_solver
from svmr_bounds.paper.assumptions import Basis
from svmr_bounds.problems.approximation.lines import Approximation, Lines, constant
from svmr_solver.expansion import Expansion
from svmr_solver.inputs import Array

if TYPE_CHECKING:
    from svmr_bounds.problems.table import Finite

MAX_INTERPOLATED = 3000
_MAX_FITTED = 10_000
_ROUNDOFF = 2.0**-53


def table_approximation(table: Finite) -> Approximation:
    """Return the profile of D(λ), with β = 1 where the kernel matrix is certainly invertible."""
    excesses, norms, closest = _path(table)
    bases = {"approximation": Basis("computed", "the least of the lines of fits to the table")}
    norm = _interpolant_norm(table, np.clip(closest, table.lowest, table.highest))
    if norm is None:
        reason = "no function of H_K is known to equal f* on the table; the profile of D(λ) stands in"
        return Approximation(None, None, Lines(excesses, norms), bases | {"A1": Basis("assumed", reason)})
    bases["A1"] = Basis("computed", "f* has an interpolant in H_K, and c_β is its squared norm")
    return Approximation(sympy.S.One, constant(norm), Lines([*excesses, 0], [*norms, norm]), bases)


def _path(table: Finite) -> tuple[list[float], list[float], Array]:
    """Return the excess risks and squared norms of 0 and of ever closer fits, and the closest one's values.

    Any function gives an upper bound, so a fit may stop early or use only some of the rows.
    """
    rows = np.sort(np.random.default_rng(0).permutation(len(table.y))[:_MAX_FITTED])
    X, y, M = table.X[rows], table.y[rows], float(table.M)
    kappa = math.sqrt(table.kernel.diagonal(table.points).max())
    closest = np.zeros(len(table.points))
    excesses, norms, fit = [table.excess(closest) + 1e-14 * M], [0.0], None
    for lam in kappa**2 / M * 0.25 ** np.arange(-1, _steps(len(rows)) if kappa else -1):
        fit = svmr_solver.solve(
            table.kernel, X, y, lam=lam, epsilon=float(table.epsilon), tol=1e-3, start=fit
        )
        coef, centres = fit.coef[fit.support], table.groups[rows[fit.support]]
        values = Expansion(table.kernel, table.points[centres], coef)(table.points)
        size = np.abs(coef).sum()
        error = 1e-14 * (M + kappa**2 * size)
        excesses.append(table.excess(values) + error)
        norms.append(float(coef @ values[centres] + error * size))
        closest = values if excesses[-1] == min(excesses) else closest
        if (
            excesses[-1] < 1e-2 * lam * norms[-1] * (len(table.points) <= MAX_INTERPOLATED)
            and norms[-1] < 1.01 * norms[-2]
        ):
            break
    return excesses, norms, closest


def _steps(rows: int) -> int:
    return 18 if rows <= 500 else 12 if rows <= 2000 else 9


def _interpolant_norm(table: Finite, values: Array) -> float | None:
    """Return an upper bound on the least ‖f‖² of a function with these values, or None if none is certain."""
    kept = np.flatnonzero(table.kernel.diagonal(table.points))
    if not values.any():
        return 0.0
    if len(kept) > MAX_INTERPOLATED or np.delete(values, kept).any():
        return None
    gram = table.kernel(table.points[kept])
    # This much off the diagonal outweighs the rounding of the entries, the factorisation and the solve.
    margin = (8 * (len(kept) + table.dimension) + 1000) * _ROUNDOFF * np.trace(gram)
    try:
        factor = linalg.cholesky(gram - margin * np.eye(len(kept)), lower=True)
    except linalg.LinAlgError:
        return None
    whitened = linalg.solve_triangular(factor, values[kept], lower=True)
    return float(whitened @ whitened) * (1 + 1e-9)
