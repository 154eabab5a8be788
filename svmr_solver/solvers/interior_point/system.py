"""What the interior-point method needs of a kernel matrix."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf

from svmr_solver.definiteness import SLACK, NotDefinite
from svmr_solver.dual import Dual, Gap
from svmr_solver.inputs import Array

Inverse = Callable[[Array], Array]
_BOOSTS = np.logspace(-10, 2, 7)


class System(ABC):
    """A kernel matrix K, held in whatever form makes its products and solves cheap."""

    def __init__(self, size: float, precision: float) -> None:
        self.size = float(size)  # of the largest entry
        self.floor = precision * self.size  # the least diagonal for which the solves can be trusted

    @abstractmethod
    def multiply(self, coef: Array) -> Array:
        """Return K coef."""

    @abstractmethod
    def factor(self, weights: Array) -> Inverse:
        """Return v ↦ (K + diag(1/weights))⁻¹ v. A row of weight 0 is left out, and its answer is 0."""

    def gap(self, dual: Dual, coef: Array, fitted: Array) -> Gap:
        """Return the duality gap for the true kernel, given `fitted` from `multiply`."""
        return dual.gap(coef, fitted)


def cholesky(matrix: Array) -> Array:
    """Return the lower Cholesky factor, raising the diagonal a little if rounding has made that necessary."""
    for boost in SLACK * _BOOSTS:
        triangle, failed = dpotrf(matrix.T, lower=True, clean=False)
        if not failed:
            return np.asarray(triangle)
        matrix.flat[:: len(matrix) + 1] *= 1 + boost
    raise NotDefinite
