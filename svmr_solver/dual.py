"""The dual problem that every solver receives, and the one computation of its duality gap."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svmr_solver.inputs import Array
from svmr_solver.kernels import Kernel


class Gap(NamedTuple):
    """The primal value ½aᵀKa + Σ boxᵢ V(yᵢ, (Ka)ᵢ + intercept), and how far above the optimum it can be."""

    primal: float
    absolute: float
    intercept: float

    @property
    def relative(self) -> float:
        return self.absolute / self.primal if self.primal > 0 else 0.0 if self.absolute == 0 else np.inf


class Iterate(NamedTuple):
    """A solver's answer: feasible coefficients a, and `fitted` = Ka in float64.

    A solver that can evaluate X ↦ K(X, dual.X) a faster than term by term passes that as `predictor`,
    a picklable function of checked points. One that has already computed the gap passes it as `gap`.
    """

    coef: Array
    fitted: Array
    iterations: int
    predictor: Callable[[Array], Array] | None = None
    gap: Gap | None = None


@dataclass(frozen=True, eq=False)
class Dual:
    """Minimise ½aᵀKa − yᵀa + ε‖a‖₁ over |aᵢ| ≤ boxᵢ, and Σa = 0 if there is an intercept.

    X is a checked float64 matrix whose rows come in no useful order, and every box is positive.
    """

    kernel: Kernel
    X: Array
    y: Array
    box: Array
    epsilon: float
    fit_intercept: bool

    def gap(self, coef: Array, fitted: Array) -> Gap:
        """Return the duality gap of feasible `coef`, given `fitted` = K coef, at the best intercept."""
        residual = self.y - fitted
        intercept = self.intercept(residual)
        residual -= intercept
        loss = self.box * np.maximum(np.abs(residual) - self.epsilon, 0.0)
        # Summed row by row: each term is nonnegative, so a small gap is not lost to cancellation.
        absolute = np.sum(loss + (self.epsilon * np.abs(coef) - coef * residual))
        return Gap(float(np.sum(0.5 * coef * fitted + loss)), max(float(absolute), 0.0), intercept)

    def intercept(self, residual: Array) -> float:
        """Return the b that minimises Σ boxᵢ V(residualᵢ, b): a weighted median of the tubes' edges."""
        if not self.fit_intercept:
            return 0.0
        m = len(residual)
        edges = np.concatenate([residual - self.epsilon, residual + self.epsilon])
        if self.box.min() == self.box.max():
            edges.partition(m)
            return float(edges[:m].max() + edges[m]) / 2
        order = np.argsort(edges)
        mass = np.cumsum(np.tile(self.box, 2)[order])
        # Where the loss is flat between two edges, up to rounding, take the middle.
        low, high = np.searchsorted(mass, mass[-1] / 2 * np.array([1 - 1e-14, 1 + 1e-14]))
        return float(edges[order[low]] + edges[order[high]]) / 2

    def feasible(self, coef: Array) -> Array:
        """Return `coef` clipped to the box and, with an intercept, balanced."""
        coef = np.clip(coef, -self.box, self.box)
        return balanced(coef) if self.fit_intercept else coef


def balanced(values: Array) -> Array:
    """Return `values` with those of the heavier sign shrunk until the sum is 0."""
    if (excess := values.sum()) == 0:
        return values
    heavier = values * np.sign(excess) > 0
    return np.where(heavier, values * max(1 - excess / values[heavier].sum(), 0.0), values)
