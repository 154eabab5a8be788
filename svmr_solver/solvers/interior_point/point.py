"""A point inside the box with its multipliers, and the moves that it can make. `steps` has the notation."""

import numpy as np

from svmr_solver.dual import Dual
from svmr_solver.inputs import Array
from svmr_solver.solvers.interior_point import steps
from svmr_solver.solvers.interior_point.system import System

_SIGNS = np.array([[1.0], [-1.0]])
# Past this box · K, rounding swamps Ka if a coefficient reaches its bound; if none does, the bound is idle.
_WIDEST = 1e12
_NARROWEST = 1e-100  # its square must not underflow


class Point:
    """Each step is `measure`, `predict` and `advance`, in that order."""

    def __init__(self, dual: Dual, system: System, guess: Array | None) -> None:
        self.dual, self.system, self.floor = dual, system, system.floor
        self.box = np.clip(dual.box, _NARROWEST, _WIDEST / (system.size or 1.0))
        # Each row's part of the complementarity. With uneven weights, 1 or box itself takes more steps.
        self.share = np.sqrt(self.box)
        self.share /= 4 * self.share.sum()
        self.state = np.empty((2, 5, len(dual.y)))
        if guess is None or not self._place_near(dual.y - guess):
            self._place_at_centre()
        # a is kept beside x₊ and x₋, since their difference loses its digits when the box is huge.
        self.coef = self.state[0, 0] - self.state[1, 0]
        self.fitted, self.intercept = system.multiply(self.coef), 0.0
        self.weights, self.pull, self.reach = np.empty((3, len(dual.y)))

    def measure(self) -> None:
        """Compute the complementarity and the primal value, and set up Newton's equations."""
        residual = self.dual.y - self.fitted
        residual -= self.intercept
        self.weights[:] = self.pull[:] = 0
        self.complementarity, loss = steps.linearise(
            self.state, residual, self.dual.epsilon, self.floor, self.weights, self.pull
        )
        self.primal = loss + float(np.einsum("i,i", self.coef, self.fitted)) / 2  # BLAS would wake threads

    def predict(self) -> None:
        """Factor Newton's equations, and solve them for the step that aims straight at the optimum."""
        self.newton = _Newton(self.system, self.weights, self.dual.fit_intercept)
        self.predicted = self._direction()[2]

    def advance(self) -> None:
        """Take the corrector step, aimed as far down the central path as the predictor showed to be safe."""
        state, predicted, floor = self.state, self.predicted, self.floor
        self.pull[:], self.reach[:] = 0, 1
        steps.predict(state, predicted, floor, self.reach, self.pull)
        length, second_order = 1 / self.reach.max(), self.pull.sum()
        shrinkage = min(max(1 - length + length**2 * second_order / self.complementarity, 1e-3), 1.0)
        mu = shrinkage**3 * self.complementarity * self.share
        self.pull[:] = self.reach[:] = 0
        steps.correct(state, predicted, mu, floor, self.pull)
        da, db, dr = self._direction()
        steps.measure(state, predicted, dr, mu, floor, self.reach)
        length = 1 / max(self.reach.max() / (1 - min(0.01, shrinkage)), 1.0)
        steps.advance(state, predicted, dr, mu, floor, length)
        da *= length
        self.coef += da
        self.intercept += length * db
        self.fitted = self.system.multiply(self.coef)

    def rounded(self, tol: float) -> Array:
        """Put each row that is bound for 0 or ±box there, and move the others to the tube's edge."""
        dual, destination = self.dual, np.zeros(len(self.coef))
        steps.classify(self.state, self.predicted, self.floor, destination)
        free = np.isinf(destination)
        coef = np.where(free, self.coef, np.sign(destination) * self.box)
        if not coef[free].any():
            return coef
        # Aim just inside the tube: outside it, a rounding error is multiplied by the box.
        edge = max(dual.epsilon - 0.1 * min(tol, 1e-10) * self.primal / np.abs(coef).sum(), 0.0)
        miss = dual.y - self.intercept - self.system.multiply(coef) - edge * np.sign(coef)
        return coef + _Newton(self.system, self.weights * free, dual.fit_intercept).solve(miss, coef)[0]

    def _direction(self) -> tuple[Array, float, Array]:
        """Return the changes of a, the intercept and the residual, such that da = pull + weights · dr."""
        self.pull /= self.weights
        da, db = self.newton.solve(self.pull, self.coef)
        dr = da / self.weights
        dr -= self.pull
        return da, db, dr

    def _place_at_centre(self) -> None:
        """Start at a = 0, with multipliers that fit the residuals there."""
        state, excess = self.state, _SIGNS * self.dual.y - self.dual.epsilon
        state[:, :2] = self.box / 2
        state[:, 3] = np.maximum(excess, 0.0) + self._level(2 * np.abs(excess).mean())
        state[:, 2] = state[:, 3] - excess

    def _place_near(self, residual: Array) -> bool:
        """Start where the central path would be, well short of its end, if these were the residuals."""
        state, dual = self.state, self.dual
        excess = _SIGNS * (residual - dual.intercept(residual)) - dual.epsilon
        size = np.abs(excess).mean()
        if not size < 2 * (np.abs(dual.y).mean() + dual.epsilon):  # far worse than no guess
            return False
        level = self._level(0.3 * max(size, 1e-3))
        smaller = level + level**2 / (np.hypot(level, excess / 2) + np.abs(excess) / 2)
        state[:, 2], state[:, 3] = smaller - np.minimum(excess, 0.0), smaller + np.maximum(excess, 0.0)
        state[:, :2] = level * self.box / state[:, 2:4]
        return True

    def _level(self, typical: float) -> Array:
        """Return μ/box for each row, such that its mean under the weights is `typical`."""
        return np.asarray(4 * typical * self.box.sum() * self.share / self.box)


class _Newton:
    """Solves (K + diag(1/weights)) da + db = v, where Σ(a + da) = 0 if there is an intercept, else db = 0."""

    def __init__(self, system: System, weights: Array, fit_intercept: bool) -> None:
        self.inverse = system.factor(weights)
        self.border = self.inverse(np.ones(len(weights))) if fit_intercept else None

    def solve(self, v: Array, coef: Array) -> tuple[Array, float]:
        da = self.inverse(v)
        if self.border is None:
            return da, 0.0
        db = (da.sum() + coef.sum()) / self.border.sum()
        da -= db * self.border
        return da, db
