"""Mercer kernels. Each is a frozen value: ``k(X, Z)`` is its matrix, ``k.diagonal(X)`` its diagonal."""

import math
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from svmr_solver.clausen import cosine_sum
from svmr_solver.inputs import Array, finite, matrix, real, whole

__all__ = [
    "Brownian",
    "Custom",
    "Gaussian",
    "Kernel",
    "Linear",
    "Matern",
    "PeriodicSobolev",
    "Polynomial",
    "Precomputed",
    "as_kernel",
]


@dataclass(frozen=True)
class Kernel(ABC):
    """A symmetric, positive semidefinite function of two points. A flat array of points is one column.

    A subclass defines ``between``.

    Examples
    --------
    >>> Linear()([1, 2], [10, 20, 30])
    array([[10., 20., 30.],
           [20., 40., 60.]])
    """

    def __call__(self, X: ArrayLike, Z: ArrayLike | None = None) -> Array:
        """Return the matrix of K(x, z) over the rows of X and Z; Z defaults to X."""
        rows = self.points(X)
        columns = rows if Z is None else self.points(Z, "Z", rows.shape[1])
        with np.errstate(over="ignore", invalid="ignore"):
            return finite(self.between(rows, columns), "kernel(X, Z)")

    def diagonal(self, X: ArrayLike) -> Array:
        """Return K(x, x) for each row of X."""
        return self._diagonal(self.points(X))

    def points(self, X: ArrayLike, name: str = "X", columns: int | None = None) -> Array:
        """Return X as a float64 matrix, after checking that its rows lie in the kernel's domain."""
        return matrix(X, name, columns)

    @abstractmethod
    def between(self, X: Array, Z: Array) -> Array:
        """Return the kernel matrix of two arrays that have already passed ``points``."""

    def _diagonal(self, X: Array) -> Array:
        blocks = np.array_split(X, len(X) // 64 + 1)
        return np.concatenate([np.diagonal(self.between(block, block)) for block in blocks])

    def _store(self, **checked: float) -> None:
        for name, value in checked.items():
            object.__setattr__(self, name, value)


def _squared_distances(X: Array, Z: Array) -> Array:
    # Differences, not inner products: they are immune to an offset in the data.
    if X.shape[1] == 1:
        return np.square(X - Z.T)
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(X, Z, "sqeuclidean"))


@dataclass(frozen=True)
class Gaussian(Kernel):
    """K(x, z) = exp(−γ‖x − z‖²).

    Examples
    --------
    >>> Gaussian(gamma=0.5)([0], [0, 1]).round(4)
    array([[1.    , 0.6065]])
    """

    gamma: float = 1.0

    def __post_init__(self) -> None:
        self._store(gamma=real(self.gamma, "gamma", above=0))

    def between(self, X: Array, Z: Array) -> Array:
        return np.exp(-self.gamma * _squared_distances(X, Z))

    def _diagonal(self, X: Array) -> Array:
        return np.ones(len(X))


@dataclass(frozen=True)
class Matern(Kernel):
    """K(x, z) = p(r) exp(−r), where r = √(2ν) ‖x − z‖ / length_scale.

    For ν = 1/2, 3/2 and 5/2, p(r) is 1, 1 + r and 1 + r + r²/3.

    Examples
    --------
    >>> Matern(nu=0.5, length_scale=2)([0], [0, 2]).round(4)
    array([[1.    , 0.3679]])
    """

    nu: float = 1.5
    length_scale: float = 1.0

    def __post_init__(self) -> None:
        self._store(nu=real(self.nu, "nu"), length_scale=real(self.length_scale, "length_scale", above=0))
        if self.nu not in (0.5, 1.5, 2.5):
            raise ValueError(f"nu must be 0.5, 1.5 or 2.5; got {self.nu}")

    @property
    def rate(self) -> float:
        """The factor √(2ν) / length_scale that turns a distance into r."""
        return math.sqrt(2 * self.nu) / self.length_scale

    def between(self, X: Array, Z: Array) -> Array:
        r = np.minimum(self.rate * np.sqrt(_squared_distances(X, Z)), 1e3)  # exp(−r) is 0 by then
        factor = 1.0 if self.nu == 0.5 else 1 + r if self.nu == 1.5 else 1 + r + r * r / 3
        return factor * np.exp(-r)

    def _diagonal(self, X: Array) -> Array:
        return np.ones(len(X))


@dataclass(frozen=True)
class Brownian(Kernel):
    """K(x, z) = min(x, z), for numbers x, z ≥ 0.

    Examples
    --------
    >>> Brownian()([0.25, 1])
    array([[0.25, 0.25],
           [0.25, 1.  ]])
    """

    def points(self, X: ArrayLike, name: str = "X", columns: int | None = None) -> Array:
        rows = matrix(X, name, 1)
        if (rows < 0).any():
            raise ValueError(f"the Brownian kernel needs {name} >= 0; got {rows.min()}")
        return rows

    def between(self, X: Array, Z: Array) -> Array:
        return np.minimum(X, Z.T)

    def _diagonal(self, X: Array) -> Array:
        return X[:, 0].copy()


@dataclass(frozen=True)
class Linear(Kernel):
    """K(x, z) = x · z.

    Examples
    --------
    >>> Linear().diagonal([[3, 4]])
    array([25.])
    """

    def between(self, X: Array, Z: Array) -> Array:
        return X @ Z.T

    def _diagonal(self, X: Array) -> Array:
        return np.asarray(np.einsum("ij,ij->i", X, X))


@dataclass(frozen=True)
class Polynomial(Kernel):
    """K(x, z) = (γ x · z + coef0)^degree, with coef0 ≥ 0 so that it is positive semidefinite.

    Examples
    --------
    >>> Polynomial(degree=2, gamma=1, coef0=1)([1, 2], [3])
    array([[16.],
           [49.]])
    """

    degree: int = 3
    gamma: float = 1.0
    coef0: float = 1.0

    def __post_init__(self) -> None:
        self._store(
            degree=whole(self.degree, "degree", at_least=0, at_most=1000),
            gamma=real(self.gamma, "gamma", above=0),
            coef0=real(self.coef0, "coef0", at_least=0),
        )

    def between(self, X: Array, Z: Array) -> Array:
        return self._power(X @ Z.T)

    def _diagonal(self, X: Array) -> Array:
        return self._power(np.einsum("ij,ij->i", X, X))

    def _power(self, products: Array) -> Array:
        # Repeated squaring is many times faster than np.power, above all on negative bases.
        base = self.gamma * products + self.coef0
        result = np.ones_like(base)
        for bit in f"{self.degree:b}":
            result *= result
            if bit == "1":
                result *= base
        return result


@dataclass(frozen=True)
class PeriodicSobolev(Kernel):
    """K(x, z) = 1 + 2 Σ_k cos(2πk(x − z)) / (2πk)^(2·order), for numbers x, z and any real order > 1/2.

    Examples
    --------
    >>> 24 * PeriodicSobolev(order=1)([0], [0, 0.5, 1])
    array([[26., 23., 26.]])
    """

    order: float = 1.0

    def __post_init__(self) -> None:
        self._store(order=real(self.order, "order", above=0.5))

    def points(self, X: ArrayLike, name: str = "X", columns: int | None = None) -> Array:
        return matrix(X, name, 1)

    def between(self, X: Array, Z: Array) -> Array:
        difference = X - Z.T
        return 1 + cosine_sum(2 * self.order, np.abs(difference - np.rint(difference)))

    def _diagonal(self, X: Array) -> Array:
        return np.full(len(X), 1 + cosine_sum(2 * self.order, np.zeros(1))[0])


@dataclass(frozen=True)
class Custom(Kernel):
    """The kernel whose matrix is ``function(X, Z)``, for arrays with one row a point.

    Examples
    --------
    >>> Custom(lambda X, Z: 1 + X @ Z.T).diagonal([1, 2])
    array([2., 5.])
    """

    function: Callable[[Array, Array], ArrayLike]

    def __post_init__(self) -> None:
        if not callable(self.function) or isinstance(self.function, type):
            raise ValueError(
                "kernel must be a kernel such as kernels.Gaussian(gamma=1), or a function of two arrays; "
                f"got {reprlib.repr(self.function)}"
            )

    def between(self, X: Array, Z: Array) -> Array:
        try:
            values = finite(self.function(X, Z), "kernel(X, Z)")
        except TypeError as error:  # as from math.exp, in a function written for one pair of points
            raise ValueError(
                f"kernel(X, Z) must take two arrays of points and return their matrix; it raised: {error}"
            ) from error
        if values.shape != (len(X), len(Z)):
            raise ValueError(f"kernel(X, Z) must have shape {(len(X), len(Z))}; got {values.shape}")
        return values


@dataclass(frozen=True)
class Precomputed(Kernel):
    """Says that X already holds the kernel's values: a column for each training row.

    Examples
    --------
    >>> Precomputed().diagonal([[2, 1], [1, 3]])
    array([2., 3.])
    """

    def between(self, X: Array, Z: Array) -> Array:
        return X

    def _diagonal(self, X: Array) -> Array:
        return np.diagonal(X).copy()


@dataclass(frozen=True, eq=False)
class Tabulated(Kernel):
    """A precomputed matrix as the solvers see it: the points are its row numbers."""

    values: Array

    def between(self, X: Array, Z: Array) -> Array:
        return self.values[X.astype(np.intp), Z.T.astype(np.intp)]

    def _diagonal(self, X: Array) -> Array:
        return np.diagonal(self.values)[X[:, 0].astype(np.intp)]


def as_kernel(kernel: Kernel | Callable[[Array, Array], ArrayLike]) -> Kernel:
    """Return a kernel as it is, and a plain function of two arrays as a ``Custom`` kernel.

    Examples
    --------
    >>> as_kernel(lambda X, Z: X @ Z.T)([2], [3])
    array([[6.]])
    """
    return kernel if isinstance(kernel, Kernel) else Custom(kernel)
