"""The programme with rational exponents, solved exactly by the criss-cross method on its dual.

The method needs no first phase, and its costs may be orders, which carries the logarithms along.
"""

from collections.abc import Sequence
from fractions import Fraction

import sympy

from svmr_bounds.symbolic.balance.programme import Order, Row, Unbalanced, Vertex


def best_vertex(rows: Sequence[Row]) -> Vertex:
    """Minimise the order of the bound. The coefficients of the rows must have full rank."""
    size, unknowns = len(rows), len(rows[0].coefficients)
    # A column for each row, then an identity block whose last two lines end as the solution.
    columns = [[Fraction(entry) for entry in row.entries()] for row in rows]
    columns += [[Fraction(line == unknown) for line in range(unknowns + 2)] for unknown in range(unknowns)]
    basis: list[int] = []
    for line in range(unknowns):
        basis.append(next(index for index in range(size) if columns[index][line]))
        _pivot(columns, line, basis[line])

    while step := _next_pivot(columns[:size], columns[-1], basis):
        line, basis[line] = step
        _pivot(columns, *step)

    orders = tuple(Order(*map(sympy.Rational, column[-2:])) for column in columns[size:])
    return Vertex(orders, tuple(index for index in range(size) if not any(columns[index][-2:])))


def _next_pivot(
    columns: list[list[Fraction]], objective: list[Fraction], basis: list[int]
) -> tuple[int, int] | None:
    """Mend the first row that is violated or has a multiplier of the wrong sign."""
    for index, column in enumerate(columns):
        if index in basis and objective[line := basis.index(index)] > 0:
            entering = next((other for other, entries in enumerate(columns) if entries[line] < 0), None)
            if entering is None:
                raise Unbalanced("no term or constraint stops them all from shrinking together")
            return line, entering
        if tuple(column[-2:]) > (0, 0):
            leaving = [line for line in range(len(basis)) if column[line] > 0]
            if not leaving:
                raise Unbalanced("the constraints contradict each other")
            return min(leaving, key=basis.__getitem__), index
    return None


def _pivot(columns: list[list[Fraction]], line: int, entering: int) -> None:
    pivot = columns[entering].copy()
    for column in columns:
        if factor := column[line] / pivot[line]:
            column[:] = [entry - factor * other for entry, other in zip(column, pivot, strict=True)]
            column[line] = factor
