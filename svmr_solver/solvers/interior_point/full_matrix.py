"""Any kernel matrix, held whole: a step costs O(m³), however large C is."""

import numpy as np
from scipy.linalg.lapack import dpotrs

from svmr_solver.dual import Dual, Iterate
from svmr_solver.inputs import Array
from svmr_solver.machine import require_memory
from svmr_solver.solvers.interior_point import method
from svmr_solver.solvers.interior_point.system import Inverse, System, cholesky


def solve(dual: Dual, tol: float, max_iter: int | None, start: Array | None) -> Iterate:
    """Solve `dual` with one Cholesky factorisation a step."""
    require_memory(32.0 * len(dual.y) ** 2, f"factoring the kernel matrix of {len(dual.y):,} rows")
    return method.solve(dual, FullMatrix(dual.kernel.between(dual.X, dual.X)), tol, max_iter, start).iterate()


class FullMatrix(System):
    def __init__(self, K: Array) -> None:
        super().__init__(K.diagonal().max(), precision=1e-15)
        self.K = K

    def multiply(self, coef: Array) -> Array:
        return self.K @ coef

    def factor(self, weights: Array) -> Inverse:
        used = np.flatnonzero(weights)
        shifted = self.K.copy() if weights.all() else self.K[np.ix_(used, used)]
        shifted.flat[:: len(used) + 1] += 1 / weights[used]
        triangle = cholesky(shifted)

        def inverse(v: Array) -> Array:
            out = np.zeros(len(v))
            out[used] = dpotrs(triangle, v[used], lower=True)[0]
            return out

        return inverse
