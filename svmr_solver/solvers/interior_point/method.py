"""Mehrotra's predictor-corrector method on the dual, ended by rounding to the active set.

Only the last few steps turn a loose gap into a tight one, and only they tell which rows are support
vectors. So the method always takes them, and usually ends far below the tolerance.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmr_solver.dual import Dual, Gap, Iterate
from svmr_solver.inputs import Array
from svmr_solver.solvers.interior_point.point import Point
from svmr_solver.solvers.interior_point.system import System

_MAX_STEPS, _MAX_ROUNDINGS = 200, 25
# The floor damps the steps when K is badly scaled. From this step on, speed matters more than its safety.
_CRAWLING, _BOLD_FLOOR = 30, 1e-14
# Complementarity, as a share of the primal value:
_ROUND_FROM = 1e-8
_EXHAUSTED = 1e-19
# How far inside the tube a support vector may be, for targets of order 1.
_EDGE = 1e-7
# Short of the tolerance, a sparse answer with this gap is preferred to a denser one.
_USABLE = 1e-3


class Candidate(NamedTuple):
    """Feasible coefficients a, with Ka and their gap."""

    coef: Array
    fitted: Array
    iterations: int
    gap: Gap

    def iterate(self, predictor: Callable[[Array], Array] | None = None) -> Iterate:
        return Iterate(self.coef, self.fitted, self.iterations, predictor, self.gap)


@np.errstate(all="ignore")  # the gap judges whatever comes of an overflow
def solve(dual: Dual, system: System, tol: float, max_iter: int | None, guess: Array | None) -> Candidate:
    """Return the first sparse iterate within `tol`, or else the best seen. `guess` is a guess at Ka."""
    point = Point(dual, system, guess)
    rounded: list[Candidate] = []  # the best so far, if any
    roundings = 0
    for iteration in range(1, (max_iter or _MAX_STEPS) + 1):
        if iteration == _CRAWLING:
            point.floor = min(point.floor, _BOLD_FLOOR * system.size)
        point.measure()
        if not point.complementarity > _EXHAUSTED * abs(point.primal):
            break
        point.predict()
        if point.complementarity <= _ROUND_FROM * point.primal:
            found = certify(dual, system, point.rounded(tol), iteration)
            if found.gap.relative <= tol and not _idle(dual, found).any():
                return found
            rounded = [min([*rounded, found], key=lambda c: c.gap.relative)]
            if (roundings := roundings + 1) == _MAX_ROUNDINGS:
                break
        point.advance()

    last, origin = (certify(dual, system, coef, iteration) for coef in (point.coef, np.zeros(len(dual.y))))
    acceptable = [c for limit in (tol, _USABLE) for c in (*rounded, last) if c.gap.relative <= limit]
    found = acceptable[0] if acceptable else min(origin, *rounded, last, key=lambda c: c.gap.primal)
    pruned = certify(dual, system, found.coef * ~_idle(dual, found), iteration)
    return pruned if pruned.gap.relative <= tol else found._replace(iterations=iteration)


def certify(dual: Dual, system: System, coef: Array, iteration: int) -> Candidate:
    """Make `coef` feasible and compute its gap."""
    coef = dual.feasible(coef)
    fitted = system.multiply(coef)
    return Candidate(coef, fitted, iteration, system.gap(dual, coef, fitted))


def _idle(dual: Dual, found: Candidate) -> NDArray[np.bool]:
    """Mark the rows that have a coefficient though they lie inside the tube."""
    inside = np.abs(dual.y - found.fitted - found.gap.intercept) < dual.epsilon - _EDGE
    return np.asarray(inside & (found.coef != 0))
