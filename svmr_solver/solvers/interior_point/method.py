"""Mehrotra's predictor-corrector method on the dual, ended by rounding to the active set.

Only the last few steps turn a loose gap into a tight one, and only they tell which rows are support
vectors. So the method always takes them, and usually ends far below the tolerance.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from svmr_solver.dual import Dual, Gap, Iterate
from svmr_solver.inputs import Array
from svmr_solver.solvers.interior_point import steps
from svmr_solver.solvers.interior_point.system import System

_MAX_STEPS = 200
# Complementarity, as a share of the primal value:
_ROUND_FROM = 1e-8
_EXHAUSTED = 1e-19
# How far inside the tube a support vector may be, for targets of order 1.
_EDGE = 1e-7
_SIGNS = np.array([[1.0], [-1.0]])


class Candidate(NamedTuple):
    """Feasible coefficients a, with Ka and their gap."""

    coef: Array
    fitted: Array
    iterations: int
    gap: Gap

    def iterate(self, predictor: Callable[[Array], Array] | None = None) -> Iterate:
        return Iterate(self.coef, self.fitted, self.iterations, predictor, self.gap)


def solve(dual: Dual, system: System, tol: float, max_iter: int | None, start: Array | None) -> Candidate:
    """Return the first sparse iterate within `tol`, or else the best that was seen."""
    point = _Point(dual, system, start)
    zero = np.zeros(len(dual.y))
    candidates: list[Candidate] = []
    for iteration in range(1, (max_iter or _MAX_STEPS) + 1):
        if not point.linearise():
            break
        if point.complementarity <= _ROUND_FROM * point.primal:
            found = _certify(dual, system, point.rounded(tol), iteration)
            if found.gap.relative <= tol and _is_sparse(dual, found):
                return found
            candidates = [min([*candidates, found], key=lambda c: c.gap.relative)]
        point.advance()

    if not candidates or candidates[0].gap.relative > tol:
        origin = _certify(dual, system, zero, iteration)
        candidates.append(_certify(dual, system, point.coef, iteration))
        candidates = [origin, *(c for c in candidates if c.gap.primal <= origin.gap.primal)]
    return min(candidates, key=lambda c: c.gap.relative)._replace(iterations=iteration)


def _certify(dual: Dual, system: System, coef: Array, iteration: int) -> Candidate:
    coef = dual.feasible(coef)
    fitted = system.multiply(coef)
    return Candidate(coef, fitted, iteration, system.gap(dual, coef, fitted))


def _is_sparse(dual: Dual, found: Candidate) -> bool:
    inside = np.abs(dual.y - found.fitted - found.gap.intercept) < dual.epsilon - _EDGE
    return not (inside & (found.coef != 0)).any()


def _centre(dual: Dual) -> Array:
    """Return the state at the centre of the box, a = 0, with multipliers that fit the residuals there."""
    state = np.empty((2, 5, len(dual.y)))
    excess = _SIGNS * dual.y - dual.epsilon
    state[:, :2] = dual.box / 2
    state[:, 3] = np.maximum(excess, 0.0) + 0.5 * np.abs(excess).mean()
    state[:, 2] = state[:, 3] - excess
    return state


def _near(dual: Dual, residual: Array) -> Array:
    """Return the state that would lie on the central path, well clear of its end, if it had these residuals."""
    state = np.empty((2, 5, len(dual.y)))
    excess = _SIGNS * (residual - dual.intercept(residual)) - dual.epsilon
    size = np.abs(excess).mean()
    if not size < 2 * (np.abs(dual.y).mean() + dual.epsilon):  # far worse than no guess
        return _centre(dual)
    mu = 0.15 * max(size, 1e-3)
    state[:, 3] = mu + excess / 2 + np.sqrt(mu * mu + excess * excess / 4)
    state[:, 2] = state[:, 3] - excess
    state[:, :2] = mu * dual.box / state[:, 2:4]
    return state


class _Point:
    """A point inside the box, with its multipliers."""

    def __init__(self, dual: Dual, system: System, start: Array | None) -> None:
        self.dual, self.system, self.total_box = dual, system, 4 * dual.box.sum()
        # a is kept beside x₊ and x₋, since their difference loses its digits when the box is huge.
        self.state = _centre(dual) if start is None else _near(dual, dual.y - system.multiply(start))
        self.coef = self.state[0, 0] - self.state[1, 0]
        self.fitted, self.intercept = system.multiply(self.coef), 0.0

    def linearise(self) -> bool:
        """Factor Newton's equations and solve for the predictor, unless rounding has the last word."""
        dual, m = self.dual, len(self.coef)
        weights, pull = np.zeros(m), np.zeros(m)
        residual = dual.y - self.intercept - self.fitted
        self.complementarity, loss = steps.linearise(
            self.state, residual, dual.epsilon, self.system.floor, weights, pull
        )
        self.primal = loss + 0.5 * float(
            np.einsum("i,i", self.coef, self.fitted)
        )  # BLAS would wake its threads
        if not self.complementarity > _EXHAUSTED * abs(self.primal):
            return False
        self.newton = _Newton(self.system, weights, dual.fit_intercept)
        self.predicted = self._direction(pull)[2]
        return True

    def advance(self) -> None:
        """Take the corrector step, aimed as far down the central path as the predictor showed to be safe."""
        state, predicted, floor = self.state, self.predicted, self.system.floor
        reach, pull = np.zeros(len(predicted)), np.zeros(len(predicted))
        second_order = steps.predict(state, predicted, floor, reach)
        length = 1 / max(reach.max(), 1.0)
        shrinkage = min(max(1 - length + length**2 * second_order / self.complementarity, 1e-3), 1.0)
        mu = shrinkage**3 * self.complementarity / self.total_box
        steps.correct(state, predicted, mu, floor, pull)
        da, db, dr = self._direction(pull)
        reach[:] = 0
        steps.measure(state, predicted, dr, mu, floor, reach)
        length = 1 / max(reach.max() / (1 - min(0.01, shrinkage)), 1.0)
        steps.advance(state, predicted, dr, mu, floor, length)
        self.coef += length * da
        self.intercept += length * db
        self.fitted = self.system.multiply(self.coef)

    def rounded(self, tol: float) -> Array:
        """Put each row that is bound for 0 or ±box there, and move the others to the tube's edge."""
        dual, destination = self.dual, np.zeros(len(self.coef))
        steps.classify(self.state, self.predicted, self.system.floor, destination)
        free = np.isinf(destination)
        coef = np.where(free, self.coef, np.sign(destination) * dual.box)
        if not coef[free].any():
            return coef
        # Aim just inside the tube: outside it, a rounding error is multiplied by the box.
        edge = max(dual.epsilon - 0.1 * min(tol, 1e-10) * self.primal / np.abs(coef).sum(), 0.0)
        miss = dual.y - self.intercept - self.system.multiply(coef) - edge * np.sign(coef)
        return (
            coef + _Newton(self.system, self.newton.weights * free, dual.fit_intercept).solve(miss, coef)[0]
        )

    def _direction(self, pull: Array) -> tuple[Array, float, Array]:
        """Return the changes of a, the intercept and the residual, such that da = pull + weights · dr."""
        v = pull / self.newton.weights
        da, db = self.newton.solve(v, self.coef)
        return da, db, da / self.newton.weights - v


class _Newton:
    """Solves (K + diag(1/weights)) da + db = v, where Σ(a + da) = 0 if there is an intercept, else db = 0."""

    def __init__(self, system: System, weights: Array, fit_intercept: bool) -> None:
        self.weights, self.inverse = weights, system.factor(weights)
        self.border = self.inverse(np.ones(len(weights))) if fit_intercept else None

    def solve(self, v: Array, coef: Array) -> tuple[Array, float]:
        da = self.inverse(v)
        if self.border is None:
            return da, 0.0
        db = (da.sum() + coef.sum()) / self.border.sum()
        da -= db * self.border
        return da, db
