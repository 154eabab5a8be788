"""The answer of `balance`, and how it shows itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sympy

from svmr_bounds.symbolic.balance.programme import Order
from svmr_bounds.symbolic.display import Math, Result
from svmr_bounds.symbolic.latex import latex, text


@dataclass(frozen=True)
class Case:
    """The answer for those values of the symbols at which all `conditions` hold."""

    conditions: tuple[sympy.Basic, ...]
    theta: sympy.Expr
    log_power: sympy.Expr
    schedule: dict[sympy.Symbol, sympy.Expr]
    binding: tuple[sympy.Basic, ...]

    @property
    def rate(self) -> sympy.Expr:
        return Order(-self.theta, self.log_power).expr()


@dataclass(frozen=True, repr=False)
class Balance(Result):
    """The exact best rate of a sum of error terms: m**(-theta) * log(m)**log_power, up to a constant.

    With several `cases` each attribute is a sympy Piecewise. Outside their conditions the terms
    cannot be balanced.

    Attributes
    ----------
    terms, constraints : tuple
        The error terms, and the constraints on the parameters.
    cases : tuple of Case
        Each has `conditions`, `theta`, `log_power`, `rate`, `schedule` and `binding`.
    ranges : tuple
        What was taken for granted of the symbols in the exponents.
    """

    terms: tuple[sympy.Expr, ...]
    constraints: tuple[sympy.Basic, ...]
    cases: tuple[Case, ...]
    ranges: tuple[Math, ...]

    @property
    def theta(self) -> sympy.Expr:
        """The exponent of the rate."""
        return self._by_case(lambda case: case.theta)

    @property
    def log_power(self) -> sympy.Expr:
        """The power of log(m) in the rate."""
        return self._by_case(lambda case: case.log_power)

    @property
    def rate(self) -> sympy.Expr:
        """The rate as an expression in m."""
        return self._by_case(lambda case: case.rate)

    @property
    def schedule(self) -> dict[sympy.Symbol, sympy.Expr]:
        """Each parameter as an expression in m. If several schedules are best, this is one of them."""
        return {x: self._by_case(_value_of(x)) for x in self.cases[0].schedule}

    @property
    def binding(self) -> tuple[sympy.Basic, ...]:
        """The terms that are as large as the rate, and the constraints that are tight, in every case."""
        return tuple(
            part for part in self.cases[0].binding if all(part in case.binding for case in self.cases)
        )

    def __str__(self) -> str:
        lines = [f"exact balance of {' + '.join(map(text, self.terms))}"]
        lines += [f"subject to {text(constraint)}" for constraint in self.constraints]
        if self.ranges:
            lines.append(f"for {', '.join(map(str, self.ranges))}")
        for case in self.cases:
            if case.conditions:
                lines.append(f"if {' and '.join(map(text, case.conditions))}:")
            lines.append(f"  rate {text(case.rate)}, so θ = {text(case.theta)}")
            lines += [f"  {text(x)} = {text(value)}" for x, value in case.schedule.items()]
            lines.append(f"  binding: {', '.join(map(text, case.binding))}")
        return "\n".join(lines).replace(">=", "≥").replace("<=", "≤")

    def latex(self) -> str:
        total = " + ".join(map(latex, self.terms))
        lines = [rf"{total} &\asymp {self._cases_latex(lambda case: case.rate)}"]
        for x in self.cases[0].schedule:
            lines.append(f"{latex(x)} &= {self._cases_latex(_value_of(x))}")
        lines += [rf"&\text{{subject to }} {latex(constraint)}" for constraint in self.constraints]
        if self.ranges:
            lines.append(r"&\text{for } " + r",\ ".join(limit.tex for limit in self.ranges))
        return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}"

    def to_dict(self) -> dict[str, Any]:
        cases = [
            {
                "conditions": list(map(str, case.conditions)),
                "theta": str(case.theta),
                "log_power": str(case.log_power),
                "schedule": {str(x): str(value) for x, value in case.schedule.items()},
                "binding": list(map(str, case.binding)),
            }
            for case in self.cases
        ]
        return {"kind": "exact", "ranges": list(map(str, self.ranges)), "cases": cases}

    def _by_case(self, part: Callable[[Case], sympy.Expr]) -> sympy.Expr:
        pieces = [(part(case), sympy.And(*case.conditions)) for case in self.cases]
        return pieces[0][0] if pieces[0][1] is sympy.true else sympy.Piecewise(*pieces, evaluate=False)

    def _cases_latex(self, part: Callable[[Case], sympy.Expr]) -> str:
        if not self.cases[0].conditions:
            return latex(part(self.cases[0]))
        rows = (
            rf"{latex(part(case))} & \text{{if }} " + r",\ ".join(map(latex, case.conditions))
            for case in self.cases
        )
        return "\\begin{cases}\n" + " \\\\\n".join(rows) + "\n\\end{cases}"


def _value_of(parameter: sympy.Symbol) -> Callable[[Case], sympy.Expr]:
    return lambda case: case.schedule[parameter]
