"""The problem on a few rows, with every other coefficient held still."""

from typing import NamedTuple

from svmr_solver.gram.tiles import Floats
from svmr_solver.inputs import Array


class Block(NamedTuple):
    """`matrix` is the rows' kernel matrix, bordered by zeros. With an intercept, Σ coef must not change.

    It is solved well enough when its largest violation has shrunk by the factor `goal`, or its absolute
    duality gap is below `slack`.
    """

    matrix: Floats
    coef: Array
    residual: Array
    box: Array
    epsilon: float
    fit_intercept: bool
    goal: float
    slack: float
