"""The best rate for a sum of error terms of the user's own."""

import reprlib
from collections.abc import Iterable, Sequence
from typing import Any

import sympy
from sympy.polys.matrices import DomainMatrix

from svmr_bounds.symbolic import symbols
from svmr_bounds.symbolic.balance.parametric import best_vertices
from svmr_bounds.symbolic.balance.polynomials import Polynomials, range_of
from svmr_bounds.symbolic.balance.programme import MAX_PARAMETERS, Row, Unbalanced, Vertex, rows_of
from svmr_bounds.symbolic.balance.rational import best_vertex
from svmr_bounds.symbolic.balance.result import Balance, Case
from svmr_bounds.symbolic.exact import exact
from svmr_bounds.symbolic.latex import typeset


def balance(
    terms: Iterable[sympy.Expr] | sympy.Expr,
    over: Iterable[sympy.Symbol] | sympy.Symbol,
    *,
    constraints: Iterable[sympy.Basic] | sympy.Basic = (),
    given: Iterable[sympy.Basic] | sympy.Basic = (),
) -> Balance:
    """Choose each parameter as a function of m so that the sum of the terms falls fastest.

    Parameters
    ----------
    terms : sympy expressions
        Products of powers of m, log(m) and the parameters. Other factors count as positive constants.
        Exponents are rational numbers or rational functions of symbols.
    over : sympy symbols
        The free parameters.
    constraints : sympy relations, optional
        Such as ``R >= 1`` or ``sum(terms) <= lam * R**2``. Each holds up to a constant factor.
    given : sympy relations, optional
        Lower limits on symbols in the exponents, such as ``r > d / 2``, which rule cases out. Without
        them such a symbol is positive, and the α and β of `symbols` are at most 1.

    Raises
    ------
    ValueError
        If a term has another shape, or no schedule is best, or none makes the sum tend to 0.

    Examples
    --------
    >>> from svmr_bounds.symbolic.symbols import lam, m
    >>> print(balance([lam, 1 / (m * lam)], over=[lam]))
    exact balance of λ + 1/(m·λ)
      rate m^(-1/2), so θ = 1/2
      λ = m^(-1/2)
      binding: λ, 1/(m·λ)
    """
    errors = [part for term in _listed(terms, "terms") for part in sympy.Add.make_args(term)]
    parameters, limits = _listed(over, "over"), _listed(given, "given")
    if not errors or not all(isinstance(term, sympy.Expr) for term in errors):
        raise ValueError(f"terms must be one or more sympy expressions; got {reprlib.repr(errors)}")
    _check_parameters(parameters)
    rows = rows_of(errors, _listed(constraints, "constraints"), parameters)
    variables = _variables(rows, parameters)
    _check_rank(rows, parameters)

    if variables:
        variables = sorted({*variables, *sympy.Tuple(*limits).free_symbols}, key=str)
        vertices = best_vertices(rows, Polynomials(variables, limits))
    else:
        vertices = [best_vertex(rows)]
        if (order := vertices[0].orders[-1]) >= (0, 0):
            raise Unbalanced(f"their sum does not tend to 0; at best it is of order {order.expr()}")
    if not vertices:
        raise Unbalanced("at no value of the symbols is there a best schedule whose sum tends to 0")
    cases = tuple(_case(vertex, rows, parameters) for vertex in vertices)
    return Balance(tuple(errors), cases, (*map(range_of, variables), *map(typeset, limits)))


def _listed(values: Any, name: str) -> list[Any]:
    """Return a list with decimals made exact, and with any symbol named m as the sample size."""
    items = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    if text := [item for item in items if isinstance(item, str)]:
        raise ValueError(f"{name} takes sympy expressions, not text; got {reprlib.repr(text[0])}")
    items = [sympy.sympify(item) if isinstance(item, bool) else item for item in items]
    items = [item if isinstance(item, sympy.Basic) else exact(item, name) for item in items]
    everything = sympy.Tuple(*items)
    decimals = {number: exact(number, name) for number in everything.atoms(sympy.Float)}
    return list(
        everything.xreplace(decimals | {x: symbols.m for x in everything.free_symbols if x.name == "m"})
    )


def _check_parameters(parameters: Sequence[Any]) -> None:
    are_symbols = all(isinstance(x, sympy.Symbol) and x != symbols.m for x in parameters)
    if not are_symbols or len(set(parameters)) < len(parameters) or len(parameters) > MAX_PARAMETERS:
        raise ValueError(
            f"over takes up to {MAX_PARAMETERS} distinct symbols, not m; got {reprlib.repr(parameters)}"
        )


def _variables(rows: Sequence[Row], parameters: Sequence[sympy.Symbol]) -> list[sympy.Symbol]:
    """Return the symbols of the exponents, which must be rational functions of them."""
    exponents = sympy.Tuple(*{entry for row in rows for entry in row.entries()})
    for part in sympy.preorder_traversal(exponents):
        is_arithmetic = isinstance(part, sympy.Tuple | sympy.Add | sympy.Mul) or (
            part.is_Pow and part.exp.is_Integer
        )
        if not (is_arithmetic or part.is_Rational or (part.is_Symbol and not part.is_nonpositive)):
            raise ValueError(f"exponents must be rational, in numbers and positive symbols; found {part}")
    return list(exponents.free_symbols)


def _check_rank(rows: Sequence[Row], parameters: Sequence[sympy.Symbol]) -> None:
    for index, parameter in enumerate(parameters):
        if not any(row.coefficients[index] for row in rows):
            raise Unbalanced(f"{parameter} is in no term or constraint")
    matrix = DomainMatrix.from_list_sympy(len(rows), len(parameters) + 1, [row.coefficients for row in rows])
    if len(matrix.rref_den()[2]) <= len(parameters):
        raise Unbalanced("some change of the parameters scales every term alike; add a term or a constraint")


def _case(vertex: Vertex, rows: Sequence[Row], parameters: Sequence[sympy.Symbol]) -> Case:
    *orders, bound = vertex.orders
    schedule = {x: order.expr() for x, order in zip(parameters, orders, strict=True)}
    binding = tuple(dict.fromkeys(rows[index].source for index in vertex.tight))
    return Case(vertex.conditions, -bound.power, bound.log, schedule, binding)
