"""The solver for kernels with no structure to exploit."""

import numpy as np

from svmr_solver.dual import Dual, Iterate
from svmr_solver.inputs import Array


def solve(dual: Dual, tol: float, max_iter: int | None, start: Array | None) -> Iterate:
    """Follow the central path, with a = x[0] − x[1] and 0 ≤ x ≤ box."""
    K, m, box = dual.kernel.between(dual.X, dual.X), len(dual.y), dual.box
    sign = np.array([[1.0], [-1.0]])
    x = np.stack([box, box]) / 2
    s, z, w, b, sigma = x.copy(), np.ones((2, m)), np.ones((2, m)), 0.0, 0.3
    best, best_gap = Iterate(np.zeros(m), np.zeros(m), 0), np.inf
    for iteration in range(1, (max_iter or 80) + 1):
        mu = sigma * np.mean(x * z + s * w) / 2
        pull = sign * (dual.y - K @ (x[0] - x[1]) - b) - dual.epsilon + mu / x - mu / s
        ease = 1 / (z / x + w / s)
        total = ease.sum(axis=0)
        rhs = np.stack([(sign * ease * pull).sum(axis=0) / total, np.ones(m)], axis=1)
        u, v = np.linalg.solve(K + np.diag(1 / total + 1e-15 * np.diagonal(K)), rhs).T
        db = (u.sum() + np.sum(sign * x)) / v.sum() if dual.fit_intercept else 0.0
        da = u - db * v
        dx = (ease[0] * ease[1] * pull.sum(axis=0) + sign * ease * da) / total
        dz, dw = mu / x - z - z / x * dx, mu / s - w + w / s * dx
        step = 1 / max(1, max(np.max(-d / p) for p, d in ((x, dx), (s, -dx), (z, dz), (w, dw))) / 0.99)
        x, s, z, w, b = x + step * dx, s - step * dx, z + step * dz, w + step * dw, b + step * db
        sigma = max(0.05, (1 - step) ** 2)
        coef = dual.feasible(x[0] - x[1])
        gap = dual.gap(coef, K @ coef).relative
        if gap < best_gap:
            best, best_gap = Iterate(coef, K @ coef, iteration), gap
        if gap <= tol:
            break
    return best
