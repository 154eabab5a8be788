"""The ε-insensitive loss, and the projection that never increases it."""

import numpy as np
from numpy.typing import ArrayLike

from svmr_solver.inputs import Array, finite, real


def epsilon_insensitive(y: ArrayLike, f: ArrayLike, epsilon: float) -> Array:
    """Return V(y, f) = max(abs(y − f) − ε, 0), elementwise.

    Examples
    --------
    >>> epsilon_insensitive([0, 0, 0], [0.25, 1, -2], epsilon=0.5)
    array([0. , 0.5, 1.5])
    """
    distance = np.abs(finite(y, "y") - finite(f, "f"))
    return np.maximum(distance - real(epsilon, "epsilon", at_least=0), 0.0)


def project(f: ArrayLike, M: float, epsilon: float) -> Array:
    """Return π(f), the values of f clipped to [−M − ε, M + ε].

    Examples
    --------
    >>> project([-3, 0.25, 3], M=1, epsilon=0.5)
    array([-1.5 ,  0.25,  1.5 ])
    """
    reach = real(M, "M", at_least=0) + real(epsilon, "epsilon", at_least=0)
    return np.clip(finite(f, "f"), -reach, reach)
