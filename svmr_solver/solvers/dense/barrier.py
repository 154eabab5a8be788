"""A block solved in float64 by the interior-point method, whose cost does not grow with C."""

import numpy as np

from svmr_solver.dual import Dual
from svmr_solver.inputs import Array
from svmr_solver.kernels import Tabulated
from svmr_solver.machine import require_memory
from svmr_solver.solvers.dense.block import Block
from svmr_solver.solvers.interior_point import method
from svmr_solver.solvers.interior_point.full_matrix import FullMatrix

MOST_ROWS = 5000  # under 1 GB, and a factorisation in under a second


def work(rows: int) -> float:
    """Return the cost of a block, in multiply-adds: some twenty factorisations."""
    return 20 * (0.45 * rows**3 + 500 * rows**2 + 2e7)


def minimise(block: Block) -> tuple[Array, float]:
    """Return the block's new coefficients, and the work done."""
    matrix, coef, residual, box, epsilon, fit_intercept, _, slack = block
    n, total = len(coef), coef.sum()
    require_memory(24 * n * n, f"factoring the kernel matrix of {n:,} rows")
    own = matrix[:n, :n] @ coef
    y = residual + own
    primal = np.sum(0.5 * coef * own + box * np.maximum(np.abs(residual) - epsilon, 0.0))
    if fit_intercept and abs(total) > 1e-14 * np.abs(coef).sum():
        # The other rows act as one with a zero kernel row, which a far target pins to its bound.
        far = 10 * (1 + np.abs(residual).max() + epsilon)
        y, box = np.append(y, -np.copysign(far, total)), np.append(box, abs(total))
        primal += far * abs(total)
    K = np.ascontiguousarray(matrix[: len(y), : len(y)])
    dual = Dual(Tabulated(K), np.arange(len(y), dtype=np.float64)[:, None], y, box, epsilon, fit_intercept)
    return method.solve(dual, FullMatrix(K), slack / max(primal, slack), None, None).coef[:n], work(n)
