"""The estimator that picks λ by cross-validation."""

from contextlib import nullcontext
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.metrics import check_scoring
from sklearn.model_selection import KFold, check_cv

from svmr_solver.estimator import SVMR, KernelLike, KernelRegressor
from svmr_solver.inputs import Array, Indices, finite, real, whole
from svmr_solver.kernels import Kernel
from svmr_solver.loss import epsilon_insensitive
from svmr_solver.machine import single_threaded_blas

# The default path, in units of mean K(x, x) / spread of y, with two values a decade.
_PATH = np.logspace(0, -10, 21)
_ALWAYS_TRIED = 9  # the score can be flat before that, while f is still near 0
_PATIENCE = 3
_CLEAR_DROP = 0.005  # as a share of the best score
_MANY_ROWS = 3000  # for which a fit at a very small λ takes seconds
_WORTHWHILE_GAIN = 0.01  # about the standard error of a mean loss on that many rows
_PATH_TOL = 1e-3  # it moves a score by about as much, which is below the noise of validation


class SVMRCV(KernelRegressor):
    """Support vector regression with λ picked by cross-validation, along a warm-started path.

    The parameters that are not listed here, and the fitted attributes, are those of ``SVMR``.

    Parameters
    ----------
    lams : array_like, optional
        The values of λ to try. By default the path starts at mean K(x, x) / (the spread of y), falls by
        √10 a step for up to ten decades, and ends once the score is clearly worse than the best,
        or three steps after it last improved.
    cv : int, splitter or iterable of (train, test)
        The folds. A number means that many folds of rows shuffled with a fixed seed.
    scoring : str or callable, optional
        A scikit-learn score to maximise; by default, minus the mean ε-insensitive loss.
    n_jobs : int, optional
        The number of folds to fit at once.

    Attributes
    ----------
    lam_ : float
        The λ with the best mean score. The final fit uses it on all rows.
    lams_ : ndarray of shape (n_lams,)
        The values that were tried, largest first.
    scores_ : ndarray of shape (n_lams, n_folds)
        Their scores.
    best_score_ : float
        The mean score at ``lam_``. It was selected for being high, so it is optimistic.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 50)[:, None]
    >>> SVMRCV(kernel="linear", lams=[10, 1, 0.01]).fit(X, 3 * X[:, 0]).lam_
    0.01
    """

    def __init__(
        self,
        kernel: KernelLike = "rbf",
        *,
        lams: ArrayLike | None = None,
        cv: Any = 5,
        scoring: Any = None,
        epsilon: float = 0.1,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        fit_intercept: bool = False,
        tol: float = 1e-6,
        max_iter: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel, self.lams, self.cv, self.scoring, self.epsilon = kernel, lams, cv, scoring, epsilon
        self.gamma, self.degree, self.coef0 = gamma, degree, coef0
        self.fit_intercept, self.tol, self.max_iter, self.n_jobs = fit_intercept, tol, max_iter, n_jobs

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Pick λ, then fit all rows. Weights count in fits and scores; `groups` goes to the splitter."""
        X, y, weights = self._read(X, y, sample_weight)
        kernel = self._kernel(X, weights)
        lams = self._path(kernel, X, y, weights)
        folds = self._folds(X, y, weights, groups)
        shared: dict[str, Any] = {
            "epsilon": self.epsilon,
            "fit_intercept": self.fit_intercept,
            "tol": max(real(self.tol, "tol", above=0), _PATH_TOL),
            "max_iter": self.max_iter,
        }
        models = [SVMR(kernel, warm_start=True, **shared) for _ in folds]
        scores: list[list[float]] = []
        one_thread_a_fold = nullcontext() if self.n_jobs in (None, 1) else single_threaded_blas()
        with one_thread_a_fold, Parallel(n_jobs=self.n_jobs, require="sharedmem") as parallel:
            for lam in lams:
                scores.append(
                    parallel(
                        delayed(self._score)(model.set_params(lam=lam), X, y, weights, *fold)
                        for model, fold in zip(models, folds, strict=True)
                    )
                )
                if self.lams is None and _is_far_enough(np.array(scores), len(y)):
                    break
        self.lams_, self.scores_ = lams[: len(scores)], np.array(scores)
        best = int(self.scores_.mean(axis=1).argmax())
        self.best_score_ = float(self.scores_[best].mean())
        return self._fit(kernel, X, y, weights, lams[best], None)

    def _path(self, kernel: Kernel, X: Array, y: Array, weights: Array) -> Array:
        if self.lams is not None:
            lams = finite(self.lams, "lams")
            if lams.ndim != 1 or not len(lams) or lams.min() <= 0:
                raise ValueError(f"lams must be a list of one or more numbers > 0; got {self.lams!r}")
            return np.unique(lams)[::-1]
        # Without an intercept the kernel must carry the mean of y too.
        centre = np.average(y, weights=weights) if self.fit_intercept else 0.0
        spread = np.average(np.abs(y - centre), weights=weights)
        size = np.average(kernel.diagonal(X), weights=weights)
        return _PATH * float(size / spread if size > 0 and spread > 0 else 1.0)

    def _folds(self, X: Array, y: Array, weights: Array, groups: Any) -> list[tuple[Indices, Indices]]:
        if self._is_precomputed() and X.shape[0] != X.shape[1]:
            raise ValueError(f"a precomputed kernel matrix must be square; got shape {X.shape}")
        if np.isscalar(self.cv):  # tables often come sorted
            splitter = KFold(whole(self.cv, "cv", at_least=2), shuffle=True, random_state=0)
        else:
            splitter = check_cv(self.cv)
        folds = [fold for fold in splitter.split(X, y, groups) if all(weights[rows].any() for rows in fold)]
        if not folds:
            raise ValueError("cv must give a fold with positive weight on both sides; got none")
        return folds

    def _score(self, model: SVMR, X: Array, y: Array, weights: Array, train: Indices, test: Indices) -> float:
        def inputs(rows: Indices) -> Array:
            return X[np.ix_(rows, train)] if self._is_precomputed() else X[rows]

        model.fit(inputs(train), y[train], weights[train])
        if self.scoring is None:
            loss = epsilon_insensitive(y[test], model.predict(inputs(test)), self.epsilon)
            return -float(np.average(loss, weights=weights[test]))
        # Not every score takes weights.
        weighted = {"sample_weight": weights[test]} if np.ptp(weights) > 0 else {}
        return real(
            check_scoring(model, self.scoring)(model, inputs(test), y[test], **weighted), "each score"
        )


def _is_far_enough(scores: Array, rows: int) -> bool:
    if len(scores) < _ALWAYS_TRIED:
        return False
    return _is_past_best(scores) or (rows > _MANY_ROWS and _has_levelled_off(scores))


def _has_levelled_off(scores: Array) -> bool:
    """Whether the last decade of λ gained next to nothing."""
    means = scores.mean(axis=1)
    return bool(means.max() - means[:-2].max() < _WORTHWHILE_GAIN * abs(means.max()))


def _is_past_best(scores: Array) -> bool:
    """Whether a smaller λ is unlikely to score better. The fits that overfit are by far the slowest."""
    best = int(scores.mean(axis=1).argmax())
    drops, folds = scores[best] - scores[-1], scores.shape[1]
    noise = drops.std(ddof=1) / np.sqrt(folds) if folds > 2 else np.inf
    steps_left = _PATIENCE - (len(scores) - 1 - best)  # the longer the decline, the less evidence it takes
    least_drop = _CLEAR_DROP * abs(scores[best].mean())
    return steps_left <= 0 or bool(drops.mean() > max(steps_left * noise, least_drop))
