"""The one place that picks a solver, from the structure of the kernel and the data."""

import math

from svmr_solver.definiteness import require_definite
from svmr_solver.dual import Dual, Iterate
from svmr_solver.inputs import Array
from svmr_solver.solvers.interior_point import full_matrix
from svmr_solver.solvers.low_rank import solver as low_rank
from svmr_solver.solvers.markov import solver as markov
from svmr_solver.solvers.markov.chains import is_markov


def solve(dual: Dual, tol: float, max_iter: int | None, start: Array | None) -> Iterate:
    """Solve `dual` to the relative gap `tol`, from the feasible coefficients `start` if they are given."""
    require_definite(dual.kernel, dual.X)
    m, columns = dual.X.shape
    if columns == 1 and is_markov(dual.kernel):
        return markov.solve(dual, tol, max_iter, start)
    found = low_rank.solve(dual, tol, max_iter, start, 3 * math.isqrt(m))
    return found or full_matrix.solve(dual, tol, max_iter, start)
