"""Solves with FᵀF + diagonal, and a duality gap that holds for the kernel that FᵀF approximates."""

import numpy as np
from scipy.linalg.lapack import dpotrs, dtrtri

from svmr_solver.dual import Dual, Gap
from svmr_solver.inputs import Array
from svmr_solver.loss import epsilon_insensitive
from svmr_solver.solvers.interior_point.system import Inverse, System, cholesky

_BLOCK = 2**16  # entries that stay in the cache


class LowRank(System):
    """K = FᵀF + E, where F is `rows` and E is positive semidefinite with diagonal at most `residual`."""

    def __init__(self, rows: Array, residual: Array | float = 0.0) -> None:
        # Woodbury's identity subtracts, and multiplies the rounding error by the weight.
        super().__init__(np.einsum("ij,ij->j", rows, rows).max(), precision=1e-12)
        self.rows, self.roots = rows, np.sqrt(residual)

    def multiply(self, coef: Array) -> Array:
        return self.rows @ coef @ self.rows

    def leverage(self, weights: Array) -> Array:
        """Return the diagonal of Fᵀ(I + F diag(weights) Fᵀ)⁻¹F, a little raised so that it is positive."""
        whiten = np.tril(dtrtri(_gram_factor(self.rows, weights), lower=True)[0])
        whitened = (whiten @ self.rows[:, block] for block in _blocks(self.rows))
        return np.concatenate([np.einsum("ij,ij->j", part, part) + 1e-200 for part in whitened])

    def factor(self, weights: Array) -> Inverse:
        # Rounding to the active set leaves few rows with any weight.
        used = slice(None) if weights.all() else np.flatnonzero(weights)
        rows, kept = self.rows[:, used], weights[used]
        triangle = _gram_factor(rows, kept)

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
        s = float(np.sum(np.abs(coef) * self.roots))
        if s == 0:
            return nominal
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


def _blocks(rows: Array) -> list[slice]:
    width = max(_BLOCK // len(rows), 512)
    return [slice(first, first + width) for first in range(0, rows.shape[1], width)]


def _gram_factor(rows: Array, weights: Array) -> Array:
    """Return the Cholesky factor of I + F diag(weights) Fᵀ."""
    gram, roots = np.eye(len(rows)), np.sqrt(weights)
    for block in _blocks(rows):
        scaled = rows[:, block] * roots[block]
        gram += scaled @ scaled.T
    return cholesky(gram)
