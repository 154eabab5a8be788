"""Sequential minimal optimisation on one working set, with one signed variable a row.

Each step moves weight from a row j to a row i: i has the steepest slope, and j gives the largest gain
with it (Fan, Chen and Lin, JMLR 6, 2005). Without an intercept, one more unbounded variable with a zero
kernel row takes up the sum, so the same step serves both problems.
"""

import math

import numpy as np

from svmr_solver import simd
from svmr_solver.gram.tiles import Floats
from svmr_solver.inputs import Array
from svmr_solver.machine import compiled
from svmr_solver.solvers.dense.block import Block

_LANES = simd.lanes(np.float32)
_BLOCKED = 1e30
_STEPS_A_ROW = 40
_ENTRIES_A_CALL = 2 * 10**8  # about a tenth of a second, after which Ctrl-C is heard


def minimise(block: Block) -> tuple[Array, float]:
    """Return the block's new coefficients, and the work done."""
    matrix, coef, residual, box, epsilon, fit_intercept, goal, _ = block
    n, side, limit = len(coef), len(matrix), _STEPS_A_ROW * len(coef)
    a, bound, edge = exact = np.zeros((3, side))
    a[:n], bound[:n], bound[n] = coef, box, 0.0 if fit_intercept else np.inf
    # Measured from the tube's nearer edge, a small residual keeps its digits in float32.
    edge[:n] = np.copysign(epsilon, np.where(coef != 0, coef, residual))
    state = simd.aligned((4, side), np.float32)
    state[0, :n], state[0, n:], state[1] = residual - edge[:n], 0, np.diagonal(matrix)
    steps, violation = _steps(matrix, state, exact, n, epsilon, 0.0, 0, 1.0)
    enough = max(goal * violation, 0.0)
    while steps < limit and violation > enough:
        # Over-relaxation: the longer the steps take to settle, the more it pays to overshoot.
        stretch = 1.8 - 0.6 / math.sqrt(1 + 4 * steps / n)
        batch = min(limit - steps, max(steps, n // 2, 200), _ENTRIES_A_CALL // side)
        taken, violation = _steps(matrix, state, exact, n, epsilon, enough, batch, stretch)
        steps += taken
    return a[:n], steps * (25.0 * side + 5000)


@compiled
def _steps(
    matrix: Floats,
    state: Floats,
    exact: Array,
    n: int,
    epsilon: float,
    goal: float,
    limit: int,
    stretch: float,
) -> tuple[int, float]:
    """Raising a row gains at the rate slope + rise, and lowering it loses at the rate slope + fall."""
    side = len(matrix)
    slope, diagonal, rise, fall = state[0], state[1], state[2], state[3]
    a, box = exact[0], exact[1]
    for k in range(side):
        _mark(state, exact, k, epsilon if k < n else 0.0)
    zero, numbers = simd.filled(slope, 0, 0.0), simd.lane_numbers(slope, 0)
    i = j = steps = 0
    t = 0.0
    while True:
        best, place, lowest, index = zero - _BLOCKED, zero, zero + _BLOCKED, numbers
        for k in range(0, side, _LANES):
            now = simd.load(slope, k) - t * (
                simd.load(matrix, i * side + k) - simd.load(matrix, j * side + k)
            )
            simd.store(slope, k, now)
            up = now + simd.load(rise, k)
            place, best = simd.if_greater(up, best, index, place), simd.maximum(up, best)
            lowest, index = simd.minimum(now + simd.load(fall, k), lowest), index + _LANES
        top = simd.largest(best)
        violation = float(top) + float(simd.largest(zero - lowest))
        if not violation > goal or steps == limit:
            return steps, violation
        i = int(simd.largest(simd.if_greater(top, best, 0.0, place)))

        own = diagonal[i] * 1.000001 + 1e-30  # keeps the curvature positive between equal points
        best, place, index = zero, zero, numbers
        for k in range(0, side, _LANES):
            lead = simd.maximum(top - (simd.load(slope, k) + simd.load(fall, k)), 0.0) * (1 / violation)
            gain = (
                lead
                * lead
                / simd.absolute(own + simd.load(diagonal, k) - 2.0 * simd.load(matrix, i * side + k))
            )
            place, best = simd.if_greater(gain, best, index, place), simd.maximum(gain, best)
            index = index + _LANES
        j = int(simd.largest(simd.if_greater(simd.largest(best), best, 0.0, place)))

        # Neither variable may pass its bound, or the kink at 0.
        ceiling, floor = (0.0 if a[i] < 0 else box[i]), (0.0 if a[j] > 0 else -box[j])
        curvature = abs(own + diagonal[j] - 2.0 * matrix[i, j])
        t = min(stretch * (top - (slope[j] + fall[j])) / curvature, ceiling - a[i], a[j] - floor)
        a[i] = ceiling if t == ceiling - a[i] else min(a[i] + t, ceiling)
        a[j] = floor if t == a[j] - floor else max(a[j] - t, floor)
        _mark(state, exact, i, epsilon if i < n else 0.0)
        _mark(state, exact, j, epsilon if j < n else 0.0)
        steps += 1


@compiled
def _mark(state: Floats, exact: Array, k: int, epsilon: float) -> None:
    a, box, edge = exact[0, k], exact[1, k], exact[2, k]
    state[2, k] = -_BLOCKED if a >= box else edge - epsilon if a >= 0 else edge + epsilon
    state[3, k] = _BLOCKED if a <= -box else edge + epsilon if a <= 0 else edge - epsilon
