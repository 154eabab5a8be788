"""The current coefficients and their values, moved roughly and settled exactly."""

import math

import numpy as np

from svmr_solver.dual import Dual, Iterate
from svmr_solver.gram.matrix import gram_of
from svmr_solver.inputs import Array
from svmr_solver.rounding import lasting_charge


class Point:
    """Feasible `coef`, with `fitted` ≈ K coef and its `gap`. `best` is the best point known in float64.

    `goal` is the gap to aim for: `tol` less what rounding will be charged, but never below that charge.
    """

    def __init__(self, dual: Dual, tol: float) -> None:
        self._tol = self.goal = tol
        self.dual, self.gram = dual, gram_of(dual.kernel, dual.X)
        self.diagonal = dual.kernel.diagonal(dual.X)
        self.largest_entry = float(self.diagonal.max())
        zero = np.zeros(len(dual.y))
        self.move(zero, zero)
        self.stride: Array | None = None  # the last round's change of `coef`, if it ran out of sweeps
        self._settled, self.settled_gap, self._travelled = (zero, zero), self.gap.relative, 0.0
        self.best, self.best_gap = Iterate(zero, zero, 0, gap=self.gap), self.gap.relative

    @property
    def lower_bound(self) -> float:
        """The dual value, which every round raises."""
        return self.gap.primal - self.gap.absolute

    def move(self, coef: Array, fitted: Array) -> None:
        """Go to `coef`, whose values are roughly `fitted`."""
        self.coef, self.fitted, self.gap = coef, fitted, self.dual.gap(coef, fitted)

    def is_gentle(self, change: Array) -> bool:
        """Tell whether float32 gives K·change to about a thousandth of the targets' size."""
        return bool(self.largest_entry * np.abs(change).sum() < 1e5)

    def settle(self) -> None:
        """Replace the rough values by float64 ones, paying only for the coefficients that have moved."""
        if self.coef is self._settled[0]:
            return
        coef = self.coef
        size = np.abs(coef).sum()
        if self.dual.fit_intercept and abs(coef.sum()) > 1e-14 * size:
            coef = self.dual.feasible(coef)
        change, fitted = coef - self._settled[0], self._settled[1]
        self._travelled += np.abs(change).sum()
        if (
            self._travelled > 4 * size
        ):  # the rounding errors of the journey would outweigh those of a fresh sum
            change, fitted, self._travelled = coef, np.zeros(len(coef)), size
        moved = np.flatnonzero(change)
        self.move(coef, fitted + self.gram.product(moved, change[moved]))
        self._settled, self.settled_gap = (coef, self.fitted), self.gap.relative
        if self.settled_gap < self.best_gap:
            self.best, self.best_gap = Iterate(coef, self.fitted, 0, gap=self.gap), self.settled_gap
            charge = lasting_charge(self.dual, self.diagonal, self.best, self.gap)
            self.goal = max(self._tol - charge, charge)

    def narrowed_epsilon(self) -> float:
        """Return an ε so little below the true one that aiming for it adds under half the goal to the gap.

        A row that misses the tube's edge by δ adds about box·δ to the gap if it is outside, but only |a|·δ
        if it is inside. At large C that decides between reaching the tolerance and drowning in rounding.
        """
        size = float(np.abs(self.coef).sum())
        margin = 0.4 * self.goal * self.lower_bound / size if size else 0.0
        rounding = 2**-52 * (1 + self.largest_entry * math.sqrt(np.square(self.coef).sum()))
        return max(self.dual.epsilon - max(margin, min(rounding, 1e-9)), 0.0)
