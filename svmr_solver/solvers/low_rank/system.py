"""Solves with FᵀF + diagonal, and a duality gap that holds for the kernel that FᵀF approximates."""

import numpy as np
from scipy.linalg.lapack import dpotrs

from svmr_solver.dual import Dual, Gap
from svmr_solver.inputs import Array
from svmr_solver.loss import epsilon_insensitive
from svmr_solver.solvers.interior_point.system import Inverse, System, cholesky

_BLOCK = 2**16  # entries that stay in the cache


class LowRank(System):
    """K = FᵀF + E, where F is `rows` and E is positive semidefinite with diagonal at most `residual`."""

    def __init__(self, rows: Array, residual: Array) -> None:
        self.rows, self.roots = rows, np.sqrt(residual)
        # Woodbury's identity subtracts, and multiplies the rounding error by the weight.
        super().__init__(np.einsum("ij,ij->j", rows, rows).max(), precision=1e-12)

    def multiply(self, coef: Array) -> Array:
        return self.rows @ coef @ self.rows

    def factor(self, weights: Array) -> Inverse:
        # Rounding to the active set leaves few rows with any weight.
        used = slice(None) if weights.all() else np.flatnonzero(weights)
        rows, kept = self.rows[:, used], weights[used]
        gram, roots = np.eye(len(rows)), np.sqrt(kept)
        width = max(_BLOCK // len(rows), 512)
        for first in range(0, len(kept), width):
            block = rows[:, first : first + width] * roots[first : first + width]
            gram += block @ block.T
        triangle = cholesky(gram)

        def inverse(v: Array) -> Array:  # Woodbury's identity
            out = np.zeros(len(v))
            out[used] = kept * (v[used] - dpotrs(triangle, rows @ (kept * v[used]), lower=True)[0] @ rows)
            return out

        return inverse

    def gap(self, dual: Dual, coef: Array, fitted: Array) -> Gap:
        """Bound the gap over every E that is possible.

        As |Eᵢⱼ| ≤ √(Eᵢᵢ Eⱼⱼ), with s = Σ|aⱼ|√Eⱼⱼ we have |(Ea)ᵢ| ≤ s√Eᵢᵢ and aᵀEa ≤ s².
        A row's share of the gap is convex in its residual, so it is largest at an end of that range;
        away from the tube's edge it stays 0.
        """
        nominal = dual.gap(coef, fitted)
        s = float(np.abs(coef) @ self.roots)
        residual = dual.y - fitted - nominal.intercept
        loss = epsilon_insensitive(residual, 0.0, dual.epsilon)
        rises = (
            dual.box * (epsilon_insensitive(residual, error, dual.epsilon) - loss) + coef * error
            for error in (s * self.roots, -s * self.roots)
        )
        absolute = nominal.absolute + max(float(np.maximum(*rises).sum()), 0.0)
        least_dual = nominal.primal - nominal.absolute - s * s / 2
        relative = absolute / (least_dual + absolute) if least_dual > 0 else np.inf
        return Gap(nominal.primal, relative * nominal.primal, nominal.intercept)
