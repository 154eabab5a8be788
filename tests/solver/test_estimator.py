import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_friedman1
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmr_solver import SVMR, SVMRCV, kernels

X, y = make_friedman1(80, n_features=5, noise=0.5, random_state=0)
NEW = np.random.default_rng(1).random((30, 5))
WEIGHTS = np.random.default_rng(2).uniform(0.2, 3, 80)


@parametrize_with_checks([SVMR(), SVMR("linear", lam=1e-3, fit_intercept=True), SVMRCV(cv=3)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("parameters", "weights"),
    [
        ({}, None),
        ({"gamma": "auto", "C": 30, "epsilon": 0.5}, None),
        ({"gamma": 2.0, "C": 5, "epsilon": 0}, WEIGHTS),
        ({"kernel": "linear", "C": 3}, WEIGHTS),
        ({"kernel": "poly", "C": 0.5}, None),
        ({"kernel": "poly", "degree": 2, "gamma": 0.5, "coef0": 1.5}, WEIGHTS),
        ({"kernel": laplacian_kernel, "C": 10}, None),
    ],
)
def test_parameters_mean_what_svr_means(parameters, weights):
    ours = SVMR(fit_intercept=True, tol=1e-10, **parameters).fit(X, y, weights)
    theirs = SVR(tol=1e-9, **parameters).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict(NEW), theirs.predict(NEW), atol=2e-3)
    np.testing.assert_array_equal(ours.support_, theirs.support_)
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=2e-2)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=2e-3)


def test_attributes_rebuild_the_predictions():
    model = SVMR(gamma=0.7, C=20, fit_intercept=True).fit(X, y)
    rebuilt = rbf_kernel(NEW, model.support_vectors_, gamma=0.7) @ model.dual_coef_[0] + model.intercept_
    np.testing.assert_allclose(model.predict(NEW), rebuilt, atol=1e-9)
    assert not hasattr(model, "coef_")
    linear = SVMR("linear", fit_intercept=True).fit(X, y)
    np.testing.assert_allclose(linear.predict(NEW), NEW @ linear.coef_[0] + linear.intercept_, atol=1e-9)


def test_lam_sees_only_the_ratios_of_weights():
    model = SVMR(gamma=1, lam=0.01, tol=1e-10).fit(X, y, 1000 * WEIGHTS)
    box = WEIGHTS / (2 * 0.01 * WEIGHTS.sum())
    assert np.max(np.abs(model.dual_coef_[0]) / box[model.support_]) == pytest.approx(1)
    same = SVMR(gamma=1, C=1 / (2 * 0.01 * WEIGHTS.sum()), tol=1e-10).fit(X, y, WEIGHTS)
    np.testing.assert_allclose(model.predict(NEW), same.predict(NEW), atol=1e-6)
    assert (same.lam_, model.C_) == pytest.approx((0.01, same.C_ / 1000))


@pytest.mark.parametrize("kernel", ["precomputed", kernels.Precomputed()])
def test_a_precomputed_matrix_is_split_by_rows_and_columns(kernel):
    scores = cross_val_score(SVMR(kernel, C=10, tol=1e-10), rbf_kernel(X, gamma=0.5), y)
    np.testing.assert_allclose(scores, cross_val_score(SVMR(gamma=0.5, C=10, tol=1e-10), X, y), atol=1e-6)


def test_a_grid_search_over_a_pipeline_agrees_with_svr_and_pickles():
    def search(model):
        pipeline = make_pipeline(StandardScaler(), model)
        return GridSearchCV(pipeline, {f"{pipeline.steps[1][0]}__C": [0.1, 3, 100]}, cv=3).fit(X, y)

    ours, theirs = search(SVMR(fit_intercept=True)), search(SVR())
    np.testing.assert_allclose(
        ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], atol=2e-3
    )
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ours)).predict(NEW), ours.predict(NEW))


@pytest.mark.parametrize("kernel", [kernels.Brownian(), kernels.PeriodicSobolev(2), "rbf", "linear"])
def test_every_path_pickles(kernel):
    x = np.random.default_rng(0).random((1500, 1))
    model = SVMR(kernel).fit(x, np.sin(40 * x[:, 0]))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(x), model.predict(x))


def test_data_frames_and_sparse_matrices_give_the_same_fit():
    expected = SVMR().fit(X, y).predict(NEW)
    model = SVMR().fit(pd.DataFrame(X, columns=list("abcde")), pd.Series(y))
    np.testing.assert_allclose(model.predict(pd.DataFrame(NEW, columns=list("abcde"))), expected)
    with pytest.raises(ValueError, match="same order"):
        model.predict(pd.DataFrame(NEW, columns=list("edcba")))
    np.testing.assert_allclose(SVMR().fit(sparse.csc_array(X), y).predict(sparse.csr_array(NEW)), expected)


def test_a_warm_start_takes_fewer_steps_to_the_same_fit():
    x = np.random.default_rng(0).random((2000, 1))
    noisy = np.sin(6 * x[:, 0]) + np.random.default_rng(1).normal(0, 0.2, 2000)
    cold = SVMR(kernels.Brownian(), lam=1e-4).fit(x, noisy)
    warm = (
        SVMR(kernels.Brownian(), lam=2e-4, warm_start=True).fit(x, noisy).set_params(lam=1e-4).fit(x, noisy)
    )
    assert warm.n_iter_ < cold.n_iter_
    np.testing.assert_allclose(warm.predict(x), cold.predict(x), atol=1e-6)
    assert warm.fit(x[:50], noisy[:50]).dual_gap_ <= warm.tol


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"C": 1, "lam": 1}, "lam or C.*not both"),
        ({"C": 0}, "C must be a finite number > 0; got 0"),
        ({"lam": -1}, "lam must be"),
        ({"epsilon": -0.1}, "epsilon must be"),
        ({"tol": 0}, "tol must be"),
        ({"max_iter": 0}, "max_iter must be"),
        ({"gamma": "big"}, "gamma must be 'scale', 'auto'"),
        ({"gamma": -1}, "gamma must be"),
        ({"kernel": "sigmoid"}, "not positive semidefinite"),
        ({"kernel": "poly", "coef0": -1}, "coef0 must be"),
        ({"kernel": "gauss"}, "kernel must be 'rbf'.*got 'gauss'"),
        ({"kernel": kernels.Gaussian}, "kernel must be"),
        ({"kernel": "precomputed"}, "must be square"),
        ({"fit_intercept": "no"}, "fit_intercept must be"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    model = SVMR(**parameters)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_solving_does_not_import_scikit_learn():
    code = "import sys; from svmr_solver import solve; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_refit_on_plain_arrays_forgets_the_earlier_columns():
    model = SVMR().fit(pd.DataFrame(X, columns=list("abcde")), y).fit(X[:, :2], y)
    assert not hasattr(model, "feature_names_in_")
    with pytest.raises(ValueError, match="expecting 2 features"):
        model.predict(X)
