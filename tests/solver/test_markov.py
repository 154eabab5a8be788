import numpy as np
import pytest

from svmr_solver import kernels, solve
from svmr_solver.solvers.markov.chains import kernel_matrix

KERNELS = [
    kernels.Brownian(),
    *(kernels.Matern(nu, scale) for nu in (0.5, 1.5, 2.5) for scale in (1e-4, 0.3, 1e3)),
    *(kernels.PeriodicSobolev(order) for order in (1, 2, 3)),
]


def clustered(rng, m):
    """Points at 0, exact ties, and neighbours at every distance down to the last bit."""
    return rng.integers(0, 9, m) / 10 + rng.integers(0, 2, m) * 10 ** rng.uniform(-17, -1, m)


@pytest.mark.parametrize("kernel", KERNELS)
def test_sweeps_agree_with_the_whole_matrix(kernel):
    rng = np.random.default_rng(0)
    x, v = np.sort(clustered(rng, 80)), rng.normal(size=80)
    weights = 10 ** rng.uniform(-6, 6, 80) * (rng.random(80) < 0.8)
    K, chain, used = kernel(x), kernel_matrix(kernel, x), weights > 0
    np.testing.assert_allclose(chain.multiply(v), K @ v, atol=1e-12)
    expected = np.zeros(80)
    expected[used] = np.linalg.solve(
        (K + np.diag(1 / np.where(used, weights, 1)))[np.ix_(used, used)], v[used]
    )
    np.testing.assert_allclose(chain.factor(weights)(v), expected, atol=1e-7 * np.abs(expected).max())


@pytest.mark.parametrize("kernel", KERNELS)
def test_tied_and_nearly_tied_points_fit_as_with_the_same_kernel_in_disguise(kernel):
    rng = np.random.default_rng(1)
    x = clustered(rng, 200)
    y = np.sin(6 * x) + rng.normal(0, 0.3, 200)
    fit = solve(kernel, x, y, lam=1e-4, epsilon=0.1, tol=1e-10)
    plain = solve(kernels.Custom(kernel), x, y, lam=1e-4, epsilon=0.1, tol=1e-9)
    assert fit.converged
    assert fit.objective == pytest.approx(plain.objective, rel=1e-8)
    new = np.r_[x[:50], rng.uniform(0, 3, 100)]
    np.testing.assert_allclose(fit.predict(new), kernel(new, x) @ fit.coef, atol=1e-10)
    np.testing.assert_allclose(fit.predict(new[:3]), kernel(new[:3], x) @ fit.coef, atol=1e-10)


def test_periodic_points_may_lie_anywhere():
    rng = np.random.default_rng(2)
    x, turns = rng.random(200), rng.integers(-5, 5, 200)
    fit, moved = (
        solve(kernels.PeriodicSobolev(2), points, np.sin(2 * np.pi * x), lam=1e-5, epsilon=0.1)
        for points in (x, x + turns)
    )
    np.testing.assert_allclose(moved.predict(x - 3), fit.predict(x), atol=1e-7)


def test_a_large_brownian_fit_meets_the_optimality_conditions():
    rng = np.random.default_rng(3)
    m = 50_000
    x = np.sort(rng.random(m))
    y = np.sin(6 * x) + rng.uniform(-0.5, 0.5, m)
    fit = solve(kernels.Brownian(), x, y, lam=1e-4, epsilon=0.1, tol=1e-10)
    # The slope of Σ aⱼ min(xⱼ, ·) is the sum of the coefficients to its right.
    values = np.cumsum(np.diff(x, prepend=0) * np.cumsum(fit.coef[::-1])[::-1])
    np.testing.assert_allclose(fit.predict(x), values, atol=1e-10)
    residual = y - values
    outside, inside = np.abs(residual) > 0.1 + 1e-6, np.abs(residual) < 0.1 - 1e-6
    np.testing.assert_allclose(fit.coef[outside], np.sign(residual[outside]) / (2e-4 * m))
    assert fit.converged
    assert not fit.coef[inside].any()
