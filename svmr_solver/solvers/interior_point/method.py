"""Mehrotra's predictor-corrector method on the dual, ended by rounding to the active set."""

import numpy as np

from svmr_solver.dual import Dual, Iterate
from svmr_solver.inputs import Array
from svmr_solver.solvers.interior_point import steps
from svmr_solver.solvers.interior_point.system import System

_MAX_STEPS = 200


def solve(dual: Dual, system: System, tol: float, max_iter: int | None, start: Array | None) -> Iterate:
    """Return the first sparse iterate within `tol`, or else the best that was seen."""
    m, floor = len(dual.y), system.floor
    state = _centre(dual)
    coef, fitted, intercept = np.zeros(m), np.zeros(m), 0.0
    best = _Best(dual, system)
    total_box = 4 * dual.box.sum()

    for iteration in range(1, (max_iter or _MAX_STEPS) + 1):
        weights, pull, reach = np.zeros(m), np.zeros(m), np.zeros(m)
        complementarity, loss = steps.linearise(
            state, dual.y - intercept - fitted, dual.epsilon, floor, weights, pull
        )
        primal = loss + 0.5 * _dot(coef, fitted)
        if not complementarity > 1e-18 * primal:  # rounding has the last word
            break
        newton = _Newton(system, weights, dual.fit_intercept)
        predicted = newton.residual_change(pull / weights, coef)[2]

        if complementarity <= max(tol, 1e-8) * primal:
            destination = np.zeros(m)
            steps.classify(state, predicted, floor, destination)
            rounded = _round(
                dual, system, coef, intercept, weights, destination, 0.1 * min(tol, 1e-10) * primal
            )
            if best.offer(rounded) <= tol:
                return Iterate(best.coef, best.fitted, iteration)
            if complementarity <= 1e-5 * tol * primal and best.offer(coef) <= tol:
                break

        second_order = steps.predict(state, predicted, floor, reach)
        length = 1 / max(reach.max(), 1.0)
        shrinkage = max(1 - length + length**2 * second_order / complementarity, 1e-3)
        mu = min(shrinkage, 1.0) ** 3 * complementarity / total_box
        pull[:] = reach[:] = 0
        steps.correct(state, predicted, mu, floor, pull)
        da, db, dr = newton.residual_change(pull / weights, coef)
        steps.measure(state, predicted, dr, mu, floor, reach)
        length = 1 / max(reach.max() / (1 - min(0.01, shrinkage)), 1.0)
        steps.advance(state, predicted, dr, mu, floor, length)
        coef += length * da
        intercept += length * db
        fitted = system.multiply(coef)
    else:
        best.offer(coef)
    return Iterate(best.coef, best.fitted, iteration)


def _dot(u: Array, v: Array) -> float:
    return float(np.einsum("i,i", u, v))  # BLAS would wake its threads


def _centre(dual: Dual) -> Array:
    """Return the state at a = 0, with multipliers that fit the residuals there."""
    state = np.empty((2, 5, len(dual.y)))
    excess = np.array([[1.0], [-1.0]]) * dual.y - dual.epsilon
    state[:, :2] = dual.box / 2
    state[:, 3] = np.maximum(excess, 0.0) + 0.5 * np.abs(excess).mean()
    state[:, 2] = state[:, 3] - excess
    return state


class _Newton:
    """Solves (K + diag(1/weights)) da + db = v, where Σ(a + da) = 0 if there is an intercept, else db = 0."""

    def __init__(self, system: System, weights: Array, fit_intercept: bool) -> None:
        self.weights, self.inverse = weights, system.factor(weights)
        self.border = self.inverse(np.ones(len(weights))) if fit_intercept else None

    def step(self, v: Array, coef: Array) -> tuple[Array, float]:
        da = self.inverse(v)
        if self.border is None:
            return da, 0.0
        db = (da.sum() + coef.sum()) / self.border.sum()
        da -= db * self.border
        return da, db

    def residual_change(self, v: Array, coef: Array) -> tuple[Array, float, Array]:
        da, db = self.step(v, coef)
        return da, db, da / self.weights - v


def _round(
    dual: Dual,
    system: System,
    coef: Array,
    intercept: float,
    weights: Array,
    destination: Array,
    slack: float,
) -> Array:
    """Put each row that is bound for 0 or ±box there, and let the others return to the tube's edge."""
    free = np.isinf(destination)
    coef = np.where(free, coef, np.sign(destination) * dual.box)
    if not free.any():
        return coef
    # Aim just inside the tube: outside it, a rounding error is multiplied by the box.
    edge = max(dual.epsilon - slack / np.abs(coef).sum(), 0.0)
    miss = dual.y - intercept - system.multiply(coef) - edge * np.sign(coef)
    return coef + _Newton(system, weights * free, dual.fit_intercept).step(miss, coef)[0]


class _Best:
    """The candidate with the least gap, among those that do no worse than f = 0."""

    def __init__(self, dual: Dual, system: System) -> None:
        self.dual, self.system = dual, system
        self.coef, self.fitted, self.gap = np.zeros(len(dual.y)), np.zeros(len(dual.y)), 1.0

    def offer(self, coef: Array) -> float:
        coef = self.dual.feasible(coef)
        fitted = self.system.multiply(coef)
        gap = self.system.gap(self.dual, coef, fitted).relative
        if gap < self.gap:
            self.coef, self.fitted, self.gap = coef, fitted, gap
        return self.gap
