"""The one place that picks a solver, from the structure of the kernel and the data."""

from svmr_solver.dual import Dual, Iterate
from svmr_solver.inputs import Array
from svmr_solver.solvers import dense
from svmr_solver.solvers.markov import solver as markov
from svmr_solver.solvers.markov.chains import is_markov


def solve(dual: Dual, tol: float, max_iter: int | None, start: Array | None) -> Iterate:
    """Solve `dual` to the relative gap `tol`, from the feasible coefficients `start` if they are given."""
    if dual.X.shape[1] == 1 and is_markov(dual.kernel):
        return markov.solve(dual, tol, max_iter, start)
    return dense.solve(dual, tol, max_iter, start)
