"""Assumptions A1 to A3, with the ground on which each stands."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import sympy

from svmr_bounds.symbolic import symbols
from svmr_bounds.symbolic.display import Math, Table, Tabular
from svmr_bounds.symbolic.exact import Value, number

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Profile = Callable[["NDArray[np.float64]"], "NDArray[np.float64]"]
Mark = Literal["proven", "computed", "assumed"]

_MARKS: tuple[Mark, ...] = ("proven", "computed", "assumed")
_RANGES: dict[str, dict[str, Any]] = {
    "M": {"above": 0},
    "epsilon": {"at_least": 0},
    "kappa": {"above": 0},
    "beta": {"above": 0, "at_most": 1},
    "c_beta": {"above": 0},
    "s": {"above": 0},
    "c_s": {"above": 0},
    "alpha": {"at_least": 0, "at_most": 1},
    "c_alpha": {"above": 0},
}


@dataclass(frozen=True)
class Basis:
    """Why an assumption holds: by a proof, by a computation in floats, or on the user's word."""

    mark: Mark
    reason: str


@dataclass(frozen=True, init=False, repr=False)
class Assumptions(Tabular):
    """What is known of a learning problem. A constant that is left out stays a symbol.

    `bases` maps "M", "kappa", "A1", "A2", "A3" (the power laws), "entropy", "approximation" (the
    profiles) and "spectrum" to their `Basis`; what is missing there is assumed.
    """

    M: sympy.Expr
    epsilon: sympy.Expr
    kappa: sympy.Expr
    beta: sympy.Expr
    c_beta: sympy.Expr
    s: sympy.Expr
    c_s: sympy.Expr
    alpha: sympy.Expr
    c_alpha: sympy.Expr
    entropy: Profile | None
    approximation: Profile | None
    spectrum: Any
    bases: Mapping[str, Basis] = dataclasses.field(compare=False)

    def __init__(
        self,
        *,
        M: Value | None = None,
        epsilon: Value | None = None,
        kappa: Value | None = None,
        beta: Value | None = None,
        c_beta: Value | None = None,
        s: Value | None = None,
        c_s: Value | None = None,
        alpha: Value | None = None,
        c_alpha: Value | None = None,
        entropy: Profile | None = None,
        approximation: Profile | None = None,
        spectrum: Any = None,
        bases: Mapping[str, Basis] | None = None,
    ) -> None:
        given = (M, epsilon, kappa, beta, c_beta, s, c_s, alpha, c_alpha)
        fields = {
            name: getattr(symbols, name) if value is None else number(value, name, symbolic=True, **limits)
            for (name, limits), value in zip(_RANGES.items(), given, strict=True)
        }
        bases = dict(bases or {})
        if alpha is None and c_alpha is None:
            fields |= {"alpha": sympy.S.Zero, "c_alpha": 4 * (fields["M"] + fields["epsilon"]) ** 2}
            bases["A3"] = Basis("proven", "α = 0 always holds")
        vars(self).update(
            fields, entropy=entropy, approximation=approximation, spectrum=spectrum, bases=bases
        )

    def basis(self, name: str) -> Basis:
        """Return the ground for one assumption."""
        return self.bases.get(name, Basis("assumed", "given by the user"))

    def weakest(self, *names: str) -> Mark:
        """Return the weakest mark among the assumptions named."""
        return max((self.basis(name).mark for name in names), key=_MARKS.index)

    def unknown(self, *names: str) -> list[str]:
        """Return those of the constants named that are not numbers."""
        return [name for name in names if not getattr(self, name).is_number]

    def values(self) -> dict[sympy.Symbol, sympy.Expr]:
        """Return each constant under its symbol."""
        return {getattr(symbols, name): getattr(self, name) for name in _RANGES}

    def table(self) -> Table:
        rows = [[name, Math(str(getattr(self, name)), sympy.latex(getattr(self, name)))] for name in _RANGES]
        return Table(["constant", "value"], rows)

    def to_dict(self) -> dict[str, Any]:
        return {name: str(getattr(self, name)) for name in _RANGES}
