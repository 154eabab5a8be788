import numpy as np
import pytest
from sklearn.metrics import make_scorer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold

from svmr_solver import SVMR, SVMRCV, kernels

rng = np.random.default_rng(0)
X = np.sort(rng.random((300, 1)), axis=0)
truth = np.sin(6 * X[:, 0])
y = truth + rng.normal(0, 0.3, 300)
LAMS = [1e-1, 1e-2, 1e-3, 1e-4, 1e-5]


def tube_loss(observed, predicted):
    return np.mean(np.maximum(np.abs(observed - predicted) - 0.1, 0))


@pytest.mark.parametrize("scoring", [None, "r2"])
def test_scores_are_those_of_a_grid_search_from_cold_starts(scoring):
    folds = KFold(4, shuffle=True, random_state=3)
    ours = SVMRCV(kernels.Brownian(), lams=LAMS[::-1], cv=folds, scoring=scoring).fit(X, y)
    scorer = scoring or make_scorer(tube_loss, greater_is_better=False)
    search = GridSearchCV(SVMR(kernels.Brownian()), {"lam": LAMS}, cv=folds, scoring=scorer).fit(X, y)
    np.testing.assert_allclose(ours.scores_.mean(axis=1), search.cv_results_["mean_test_score"], atol=1e-6)
    assert ours.lam_ == search.best_params_["lam"]
    np.testing.assert_allclose(ours.predict(X), search.predict(X))


@pytest.mark.parametrize("kernel", ["rbf", kernels.Brownian(), kernels.PeriodicSobolev(2)])
def test_the_default_path_brackets_a_good_lam_on_sorted_rows(kernel):
    model = SVMRCV(kernel).fit(X, y)
    assert model.lams_[0] > model.lam_ > model.lams_[-1]
    assert np.sqrt(np.mean((model.predict(X) - truth) ** 2)) < 0.11


def test_the_default_path_follows_the_units_of_y_and_of_the_kernel():
    plain = SVMRCV(kernels.Brownian(), fit_intercept=True).fit(X, y)
    scaled = SVMRCV(kernels.Brownian(), fit_intercept=True, epsilon=100).fit(7 * X, 1000 * y + 5e4)
    assert scaled.lam_ == pytest.approx(plain.lam_ * 7 / 1000)
    np.testing.assert_allclose(scaled.predict(7 * X), 1000 * plain.predict(X) + 5e4, atol=1e-2)


def test_threads_groups_and_a_precomputed_kernel_give_the_same_scores():
    groups = np.arange(300) % 7
    plain = SVMRCV(gamma=5, lams=LAMS, cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y)
    other = SVMRCV("precomputed", lams=LAMS, cv=GroupKFold(3), n_jobs=2)
    other.fit(rbf_kernel(X, gamma=5), y, groups=groups)
    np.testing.assert_allclose(other.scores_, plain.scores_, atol=1e-3)


@pytest.mark.parametrize(
    "parameters", [{"lams": []}, {"lams": [1, 0]}, {"lams": 10}, {"cv": 1}, {"cv": "five"}]
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=f"{next(iter(parameters))} must be"):
        SVMRCV(**parameters).fit(X, y)


@pytest.mark.parametrize(
    ("after_the_peak", "tried"),
    [
        ([[-1.1, -1.1, -1.12]], 11),
        ([[-1.001] * 3] * 3, 13),
        ([[-1.4, -0.8, -1.1]] * 3, 13),
        ([[-1.4, -0.8, -1.1], [-0.5] * 3, [-0.6] * 3], 13),
    ],
    ids=["a clear drop", "a tiny drop", "a drop within the noise", "a second peak"],
)
def test_the_default_path_ends_early_only_on_a_clear_drop(after_the_peak, tried):
    script = iter(np.concatenate([np.repeat(np.arange(-10.0, 0), 3), np.ravel(after_the_peak)]))
    model = SVMRCV(kernels.Brownian(), cv=3, scoring=lambda *_: next(script)).fit(X, y)
    assert len(model.lams_) == tried


@pytest.mark.filterwarnings("ignore:the relative duality gap")
@pytest.mark.parametrize(("rows", "tried"), [(100, 21), (4000, 12)])
def test_only_a_large_table_stops_for_slow_gains(rows, tried):
    script = iter(np.repeat(np.concatenate([np.arange(-10.0, 0), -1 + 0.002 * np.arange(1, 12)]), 2))
    x = np.linspace(0, 1, rows)
    model = SVMRCV(kernels.Brownian(), cv=2, scoring=lambda *_: next(script)).fit(x[:, None].round(1), x)
    assert len(model.lams_) == tried
