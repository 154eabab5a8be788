"""Sets of values of the symbols, cut out by the signs of polynomials."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import sympy
from flint import fmpq_mpoly

from svmr_bounds.symbolic.balance.polynomials import Polynomials


@dataclass(frozen=True)
class Condition:
    """`polynomial` > 0, or = 0 and `tie` holds. A tie that is a truth value makes a plain inequality."""

    polynomial: fmpq_mpoly
    tie: Condition | bool

    @staticmethod
    def decide(ring: Polynomials, polynomial: fmpq_mpoly, tie: Condition | bool) -> Condition | bool:
        """Return the condition, or its truth value if that is the same all over the range."""
        signs = ring.signs(polynomial)
        if signs == {0}:
            return tie
        if 0 not in signs:
            tie = 1 in signs
        if isinstance(tie, bool) and (-1 if tie else 1) not in signs:
            return tie
        return Condition(ring.essence(polynomial), tie)

    def relation(self, ring: Polynomials) -> sympy.Basic:
        product = ring.ratio(self.polynomial, ring.constant(1))
        # A sum is split between the two sides; a product reads better whole.
        is_product = sum(not part.is_number for part in sympy.Mul.make_args(product)) > 1
        terms = sympy.Add.make_args(product if is_product else ring.write(self.polynomial))
        larger = sympy.Add(*(term for term in terms if not term.could_extract_minus_sign()))
        smaller = larger - sympy.Add(*terms)
        sides, weak, strict = (larger, smaller), sympy.Ge, sympy.Gt
        if larger.is_number:
            sides, weak, strict = (smaller, larger), sympy.Le, sympy.Lt
        if isinstance(self.tie, bool):
            return (weak if self.tie else strict)(*sides, evaluate=False)
        return sympy.Or(strict(*sides), sympy.And(sympy.Eq(*sides), self.tie.relation(ring)))


class Region:
    """The values at which all conditions hold. Each test answers True only if that is certain."""

    def __init__(self, ring: Polynomials, conditions: Iterable[Condition]) -> None:
        self._ring = ring
        self.conditions: list[Condition] = []
        for condition in conditions:
            if not any(self._implies(kept, condition) for kept in self.conditions):
                self.conditions = [kept for kept in self.conditions if not self._implies(condition, kept)]
                self.conditions.append(condition)
        pairs = itertools.combinations_with_replacement(self.conditions, 2)
        sums = [
            (ring.signs(one.polynomial + other.polynomial), one.tie and other.tie) for one, other in pairs
        ]
        self.is_empty = any(signs <= ({-1} if tie else {-1, 0}) for signs, tie in sums)
        self.is_thin = any(1 not in signs for signs, _ in sums)

    def is_inside(self, other: Region) -> bool:
        return all(
            any(self._implies(mine, theirs) for mine in self.conditions) for theirs in other.conditions
        )

    def relations(self) -> tuple[sympy.Basic, ...]:
        return tuple(condition.relation(self._ring) for condition in self.conditions)

    def _implies(self, one: Condition, other: Condition) -> bool:
        ties_agree = one.tie is False or other.tie is True or one == other
        return self._ring.signs(other.polynomial - one.polynomial) <= ({0, 1} if ties_agree else {1})
