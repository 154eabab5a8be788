"""The one place that picks a solver, from the structure of the kernel and the data."""

import math
from dataclasses import replace

from svmr_solver.definiteness import require_definite
from svmr_solver.dual import Dual, Iterate
from svmr_solver.inputs import Array
from svmr_solver.kernels import Linear, Polynomial
from svmr_solver.solvers import dense
from svmr_solver.solvers.interior_point import method
from svmr_solver.solvers.interior_point.full_matrix import FullMatrix
from svmr_solver.solvers.low_rank import solver as low_rank
from svmr_solver.solvers.markov import solver as markov
from svmr_solver.solvers.markov.chains import is_markov

# Values of box · K to fall back on, when rounding has spoilt a fit with a larger one.
_TAMER = (1e9, 1e6)
_SPOILT = 1e-3
_TINY = 32  # rows, for which an answer that is exact to rounding costs no more
_FIXED_COST = 1e5  # of the interior-point method, on the scale of the dense solver's m²


def solve(dual: Dual, tol: float, max_iter: int | None, start: Array | None) -> Iterate:
    """Solve `dual` to the relative gap `tol`, from the feasible coefficients `start` if they are given."""
    require_definite(dual.kernel, dual.X)
    stiffness = float(dual.box.max() * dual.kernel.diagonal(dual.X).max())
    found = _by_structure(dual, stiffness, tol, max_iter, start)
    if stiffness <= _TAMER[0] or found.iterations == max_iter:
        return found
    best = found.gap or dual.gap(found.coef, found.fitted)
    if best.relative <= max(tol, _SPOILT):
        return found
    # The minimiser hardly moves once λ is this small, so a larger λ finds it, though it cannot prove so.
    for level in _TAMER:
        other = _by_structure(replace(dual, box=dual.box * (level / stiffness)), level, tol, max_iter, None)
        if (gap := dual.gap(other.coef, other.fitted)).primal < best.primal:
            found, best = other._replace(gap=gap), gap
    return found


def _by_structure(
    dual: Dual, stiffness: float, tol: float, max_iter: int | None, start: Array | None
) -> Iterate:
    if dual.X.shape[1] == 1 and is_markov(dual.kernel):
        return markov.solve(dual, tol, max_iter, start)
    if len(dual.y) <= _TINY:
        return method.solve(
            dual, FullMatrix(dual.kernel.between(dual.X, dual.X)), tol, max_iter, None
        ).iterate()
    limit = _rank_limit(dual, stiffness)
    found = low_rank.solve(dual, tol, max_iter, start, limit) if limit else None
    return found or dense.solve(dual, tol, max_iter, start)


def _rank_limit(dual: Dual, stiffness: float) -> int:
    """Return the rank r at which mr², the low-rank solver's cost, meets the dense solver's.

    That is m², times a slowdown that grows with box · K and is worst for kernels of exactly low rank.
    """
    slowdown = min(max(math.sqrt(abs(stiffness)), 1.0), 100.0)
    if isinstance(dual.kernel, Linear | Polynomial):
        slowdown *= 10
    m = len(dual.y)
    return math.ceil(math.sqrt(2 * slowdown * m)) if slowdown * m * m > _FIXED_COST else 0
