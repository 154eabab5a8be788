"""Weighted atoms, where the risk is piecewise linear: f* by group, and A3 in exact arithmetic."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from operator import itemgetter

import numpy as np
from flint import arb, fmpq
from numpy.typing import ArrayLike, NDArray

from svmr_bounds.problems.noise.law import VarianceBound, rational
from svmr_bounds.symbolic.balls import precise
from svmr_bounds.symbolic.exact import Value
from svmr_solver.inputs import Array, finite

# A slope of the risk below this is a tie that rounding has broken. It gets α = 0, which always holds.
TIE = 1e-9


def group_targets(groups: ArrayLike, y: ArrayLike, weights: ArrayLike, epsilon: Value) -> tuple[Array, Array]:
    """Return, for each group of weighted values, the ends of the interval that minimises its risk.

    Parameters
    ----------
    groups : array of int
        The group of each row. Every number from 0 to the largest must occur.
    y, weights : array
        The value and the positive weight of each row.
    epsilon : number
        The half-width of the tube.

    Examples
    --------
    >>> group_targets([0, 0, 1, 1], y=[-1, 1, -1, 1], weights=[3, 7, 1, 1], epsilon=0.1)
    (array([ 0.9, -0.9]), array([0.9, 0.9]))
    """
    labels, values, mass = _rows(groups, y, weights)
    tube = float(rational(epsilon, "epsilon", at_least=0))
    # The minimisers are the weighted medians of the points y ± ε.
    kinks = np.concatenate([values - tube, values + tube])
    order = np.lexsort((kinks, np.tile(labels, 2)))
    totals = np.bincount(labels, mass)
    share = np.cumsum(np.tile(mass / totals[labels] / 2, 2)[order])
    ends = share[2 * np.cumsum(np.bincount(labels)) - 1]
    halves = (ends + np.concatenate([[0], ends[:-1]])) / 2
    low, high = (kinks[order[np.searchsorted(share, halves + margin)]] for margin in (-TIE / 2, TIE / 2))
    return low, high


@precise()
def table_variance_bound(
    groups: ArrayLike, y: ArrayLike, weights: ArrayLike, epsilon: Value, M: Value
) -> VarianceBound:
    """Return A3 for a finite population, whose rows are grouped by x as in `group_targets`.

    The constant is the least that holds for all f bounded by M + ε, rounded up.

    Examples
    --------
    >>> table_variance_bound([0, 1], y=[-1, 1], weights=[1, 1], epsilon=0.1, M=1)[:2]
    (1, 2)
    >>> table_variance_bound([0, 0], y=[-1, 1], weights=[1, 1], epsilon=0.1, M=1).alpha
    0
    """
    labels, values, mass = _rows(groups, y, weights)
    tube, top = to_fmpq(rational(epsilon, "epsilon", at_least=0)), to_fmpq(rational(M, "M", above=0))
    if to_fmpq(np.abs(values).max()) > top:
        raise ValueError(f"M must be at least the largest |y|, {np.abs(values).max()}; got {M}")

    # At an x with one row, Δ is the loss itself, and at most |y| + M.
    alone = np.bincount(labels)[labels] == 1
    ratio = to_fmpq(np.abs(values[alone]).max()) + top if alone.any() else fmpq(0)
    moment = arb(float(mass[alone] @ (np.abs(values[alone]) + float(top)) ** 2))

    repeated: dict[int, dict[float, fmpq]] = defaultdict(lambda: defaultdict(fmpq))
    exact_mass = {weight: to_fmpq(weight) for weight in np.unique(mass[~alone]).tolist()}
    for label, value, weight in zip(*(part[~alone].tolist() for part in (labels, values, mass)), strict=True):
        repeated[label][value] += exact_mass[weight]
    ties = 0
    for rows in repeated.values():
        risk = PiecewiseRisk({to_fmpq(value): weight for value, weight in rows.items()}, tube)
        worst, largest = risk.extremes(-top - tube, top + tube)
        moment += arb(risk.total * largest)
        ties += worst is None
        ratio = ratio if worst is None else max(ratio, worst)
    if ties:
        reason = f"the risk is flat around f* at {ties} repeated x, which forces α = 0"
        # The factor covers the two sums of positive floats, of up to 10⁸ terms.
        return VarianceBound.rounded(0, moment / float(mass.sum()) * (1 + 1e-7), "proven", reason)
    reason = "the exact ratio at each kink of the risk" if repeated else "each x has one y, so V(y, f*) = 0"
    return VarianceBound.rounded(1, ratio, "proven", reason)


class PiecewiseRisk:
    """The risk t ↦ E V(Z, t) of weighted atoms, exactly."""

    def __init__(self, atoms: Mapping[fmpq, fmpq], tube: fmpq) -> None:
        self.total = sum(atoms.values(), fmpq(0))
        self.atoms = [(value, weight / self.total) for value, weight in atoms.items()]
        self.tube = tube
        kinks = [(value + side, weight) for value, weight in self.atoms for side in (-tube, tube)]
        slope, minimisers = fmpq(-1), []
        for kink, weight in sorted(kinks, key=itemgetter(0)):
            slope += weight
            if slope >= 0:
                minimisers.append(kink)
            if slope > 0:
                break
        self.centre = (minimisers[0] + minimisers[-1]) / 2

    def corners(self, first: fmpq, last: fmpq) -> Iterator[tuple[fmpq, fmpq, fmpq]]:
        """Yield u, E(u) and S(u) where centre + u is `first`, `last` or a kink between them."""
        # Left of all kinks, an atom's Δ is offset − t. An event swaps one line for the next.
        zero = fmpq(0)
        events = [(first, zero, zero, zero, zero, zero), (last, zero, zero, zero, zero, zero)]
        slope, level, square, linear, constant = fmpq(-1), zero, fmpq(1), zero, zero
        for value, weight in self.atoms:
            flat = -max(abs(value - self.centre) - self.tube, zero)
            down, up = value - self.tube, value + self.tube
            left, right = flat + down, flat - up
            level, linear = level + weight * left, linear - weight * left
            constant += weight * left * left
            events.append(
                (down, weight, -weight * down, -weight, weight * left, weight * (flat**2 - left**2))
            )
            events.append((up, weight, -weight * up, weight, weight * right, weight * (right**2 - flat**2)))
        for t, d_slope, d_level, d_square, d_linear, d_constant in sorted(events, key=itemgetter(0)):
            if first <= t <= last:
                yield t - self.centre, slope * t + level, (square * t + 2 * linear) * t + constant
            slope, level = slope + d_slope, level + d_level
            square, linear, constant = square + d_square, linear + d_linear, constant + d_constant

    def extremes(self, first: fmpq, last: fmpq) -> tuple[fmpq | None, fmpq]:
        """Return the largest S/E (None at a tie) and the largest S, for t from `first` to `last`."""
        corners = [corner for corner in self.corners(first, last) if corner[2] > 0]
        largest = max((moment for _, _, moment in corners), default=fmpq(0))
        if any(excess * round(1 / TIE) * abs(u) <= moment for u, excess, moment in corners):
            return None, largest
        return max((moment / excess for _, excess, moment in corners), default=fmpq(0)), largest


def to_fmpq(value: float | Fraction) -> fmpq:
    """Return a fraction, or the decimal that a float prints as, as flint's faster rational."""
    return fmpq(*(value if isinstance(value, Fraction) else Decimal(str(value))).as_integer_ratio())


def _rows(groups: ArrayLike, y: ArrayLike, weights: ArrayLike) -> tuple[NDArray[np.intp], Array, Array]:
    labels, values, mass = np.asarray(groups), finite(y, "y"), finite(weights, "weights")
    if not (labels.ndim == 1 and labels.size and labels.shape == values.shape == mass.shape):
        shapes = labels.shape, values.shape, mass.shape
        raise ValueError(f"groups, y and weights must be flat, non-empty and of one length; got {shapes}")
    if labels.dtype.kind not in "iu" or labels.min() < 0 or len(np.unique(labels)) != labels.max() + 1:
        raise ValueError("groups must hold each whole number from 0 to its largest, and nothing else")
    if mass.min() <= 0:
        raise ValueError(f"weights must be positive; got {mass.min()}")
    return labels.astype(np.intp), values, mass
