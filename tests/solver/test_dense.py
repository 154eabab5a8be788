"""The dense solver against Clarabel, and against its gap recomputed in extended precision."""

import numpy as np
import pytest
from reference_qp import clarabel_fit, true_gap
from sklearn.datasets import make_friedman1

from svmr_solver import kernels, rounding, solve
from svmr_solver.solvers import choice, dense
from svmr_solver.solvers.dense import barrier, working_sets

with_and_without_intercept = pytest.mark.parametrize("fit_intercept", [False, True])
KERNELS = {
    "gaussian": (kernels.Gaussian(2), 4),
    "matern 1/2": (kernels.Matern(0.5), 4),
    "matern 3/2": (kernels.Matern(1.5), 4),
    "matern 5/2": (kernels.Matern(2.5, 4), 200),
    "brownian": (kernels.Brownian(), 1),
    "linear": (kernels.Linear(), 4),
    "polynomial": (kernels.Polynomial(3, 0.5, 1), 4),
    "periodic": (kernels.PeriodicSobolev(0.8), 1),
    "callable": (kernels.Custom(lambda X, Z: np.exp(X @ Z.T)), 4),
    "precomputed": (kernels.Precomputed(), 4),
}


@pytest.fixture(autouse=True)
def dense_path(monkeypatch):
    monkeypatch.setattr(choice, "solve", dense.solve)


def sample(m, d):
    rng = np.random.default_rng(m)
    X = rng.random((m, d))
    return X, 1 + np.sin(5 * X[:, 0]) + 0.3 * rng.normal(size=m)


def certified(kernel, X, y, C, tol, epsilon=0.1, **options):
    fit = solve(kernel, X, y, lam=1 / (2 * C * len(y)), epsilon=epsilon, tol=tol, **options)
    gap = true_gap(kernel(X), y, np.full(len(y), C), epsilon, fit.coef, fit.intercept)
    assert fit.converged
    assert gap <= 1.01 * tol
    assert fit.gap == pytest.approx(gap, abs=0.02 * tol)
    if options.get("fit_intercept"):
        assert abs(fit.coef.sum()) <= 1e-12 * np.abs(fit.coef).sum()
    return fit


@with_and_without_intercept
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("kernel", "d"), KERNELS.values(), ids=KERNELS)
def test_agrees_with_clarabel(kernel, d, weighted, fit_intercept):
    X, y = sample(70, d)
    X = kernels.Gaussian(1)(X) if isinstance(kernel, kernels.Precomputed) else X
    weights, lam = np.random.default_rng(1).lognormal(size=70) if weighted else np.ones(70), 1e-3
    K, box = kernel(X), weights / (2 * lam * weights.sum())
    optimum, fitted = clarabel_fit(K, y, box, 0.1, fit_intercept)
    fit = solve(kernel, X, y, lam=lam, epsilon=0.1, weights=weights, fit_intercept=fit_intercept, tol=1e-10)
    assert fit.converged
    assert fit.objective == pytest.approx(2 * lam * optimum, rel=1e-8)
    assert fit.norm**2 == pytest.approx(fit.coef @ K @ fit.coef)
    np.testing.assert_allclose(fit.predict(X), fitted, atol=2e-4)


@with_and_without_intercept
@pytest.mark.parametrize("tol", [1e-3, 1e-10])
@pytest.mark.parametrize("epsilon", [0, 0.1])
def test_working_sets_reach_the_gap(tol, epsilon, fit_intercept):
    certified(kernels.Gaussian(1), *sample(1500, 5), 1, tol, epsilon, fit_intercept=fit_intercept)


@with_and_without_intercept
def test_more_free_rows_than_a_block_holds(fit_intercept, monkeypatch):
    monkeypatch.setattr(working_sets, "_BLOCK_ROWS", 127)
    monkeypatch.setattr(working_sets, "_NEW_ROWS", 64)
    monkeypatch.setattr(barrier, "minimise", None)
    fit = certified(kernels.Matern(0.5), *sample(700, 8), 3, 1e-8, 0.3, fit_intercept=fit_intercept)
    assert np.count_nonzero(np.abs(fit.coef[fit.support]) < 2.9) > 127


@with_and_without_intercept
def test_near_neighbours_that_are_all_free_move_together(fit_intercept, monkeypatch):
    monkeypatch.setattr(working_sets, "_BLOCK_ROWS", 127)
    monkeypatch.setattr(barrier, "minimise", None)
    certified(kernels.Gaussian(700), *sample(900, 2), 1e4, 1e-5, fit_intercept=fit_intercept, max_iter=70)


@with_and_without_intercept
@pytest.mark.parametrize(("new_rows", "most_rows"), [(768, 5000), (64, 5000), (64, 100)])
def test_exact_rounds_finish_what_float32_cannot(new_rows, most_rows, fit_intercept, monkeypatch):
    monkeypatch.setattr(working_sets, "_NEW_ROWS", new_rows)
    monkeypatch.setattr(working_sets, "_BLOCK_ROWS", min(most_rows, 2047))
    monkeypatch.setattr(barrier, "MOST_ROWS", most_rows)
    certified(kernels.Gaussian(3), *sample(500, 2), 1e5, 1e-6, fit_intercept=fit_intercept)


@with_and_without_intercept
def test_huge_C(fit_intercept):
    X, y = make_friedman1(300, noise=1, random_state=0)
    certified(kernels.Gaussian(0.1), X, y, 1e6, 1e-6, fit_intercept=fit_intercept)


def test_a_gap_that_rounding_forbids_is_not_claimed():
    X, y = sample(200, 4)
    fit = solve(kernels.Gaussian(1), X, y, lam=1e-9, epsilon=0, tol=1e-16)
    assert not fit.converged
    assert 1e-16 < fit.gap < 1e-4


def test_no_exact_round_chases_a_gap_below_the_rounding_charge(monkeypatch):
    monkeypatch.setattr(rounding, "_MOST_VALUES", 1000)
    monkeypatch.setattr(barrier, "minimise", None)
    kernel, (X, y) = kernels.Gaussian(700), sample(900, 2)
    fit = solve(kernel, X, y, lam=1 / (2e3 * 900), epsilon=0.1, tol=1e-14)
    assert true_gap(kernel(X), y, np.full(900, 1e3), 0.1, fit.coef, 0.0) <= fit.gap < 1e-7
    assert not fit.converged


@with_and_without_intercept
def test_warm_starts_save_rounds(fit_intercept):
    problem, options = (kernels.Gaussian(1), *sample(2500, 3)), {"fit_intercept": fit_intercept}
    cold = certified(*problem, 1, 1e-6, **options)
    assert certified(*problem, 1, 1e-5, start=cold, **options).iterations == 0
    for C in (0.5, 2):
        near = certified(*problem, C, 1e-4, **options)
        assert certified(*problem, 1, 1e-6, start=near, **options).iterations < cold.iterations
