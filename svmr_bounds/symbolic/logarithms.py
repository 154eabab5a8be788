"""Formulas of positive terms, evaluated in logarithms, for searches that leave the range of floats."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import sympy
from flint import arb

from svmr_bounds.symbolic.balls import ball

Logs = Mapping[sympy.Symbol, Any]


def log_function(expr: sympy.Expr, constants: Mapping[sympy.Symbol, arb]) -> Callable[[Logs], Any]:
    """Return log `expr` as a function of the logarithms of its other symbols, which may be arrays.

    The expression is made of sums, products, and powers with constant exponents.

    Examples
    --------
    >>> from svmr_bounds.symbolic.symbols import m, s
    >>> float(log_function(1 / m + m**-s, {s: arb(2)})({m: 1000.0}))
    -1000.0
    """
    if expr.free_symbols <= constants.keys():
        value = ball(expr, constants)
        logarithm = -np.inf if value.is_zero() else float(value.log())
        return lambda logs: logarithm
    if expr.is_Symbol:
        return lambda logs: logs[expr]
    if expr.is_Pow:
        base, exponent = log_function(expr.base, constants), float(ball(expr.exp, constants))
        return lambda logs: exponent * base(logs)
    join = {sympy.Add: np.logaddexp, sympy.Mul: np.add}[expr.func]
    parts = [log_function(part, constants) for part in expr.args]
    return lambda logs: functools.reduce(join, [part(logs) for part in parts])
