"""Signs and simplest forms of rational functions, given that 0 < β ≤ 1 and 0 ≤ α ≤ 1."""

import reprlib
from collections.abc import Collection, Iterable

import sympy
from sympy.core.evalf import PrecisionExhausted

from svmr_bounds.symbolic import symbols
from svmr_bounds.symbolic.exact import MAX_DIGITS, exact

_INEQUALITIES = (sympy.Le, sympy.Lt, sympy.Ge, sympy.Gt)
_PROBES = [
    dict.fromkeys((symbols.beta, symbols.alpha, symbols.s), size) | {symbols.zeta: sympy.Rational(1, 1000)}
    for size in (sympy.Rational(1, 8), sympy.S.One)
]


def is_nonnegative(expr: sympy.Expr) -> bool:
    """Tell whether `expr` is certain to be at least 0. Other symbols count by their sympy assumptions.

    Examples
    --------
    >>> from svmr_bounds.symbolic.symbols import alpha, beta, s
    >>> is_nonnegative(2 - alpha - beta), is_nonnegative(s - alpha), is_positive(2 - alpha - beta)
    (True, False, False)
    """
    return not _is_seen_negative(expr) and bool(_same_sign(expr).is_nonnegative)


def is_positive(expr: sympy.Expr) -> bool:
    """Tell whether `expr` is certain to be above 0."""
    # The change of variables in _same_sign reaches α = 0 only in the limit.
    return all(_same_sign(case).is_positive for case in {expr, expr.xreplace({symbols.alpha: sympy.S.Zero})})


def above_limits(
    given: Iterable[sympy.Basic], variables: Collection[sympy.Symbol]
) -> dict[sympy.Symbol, sympy.Expr]:
    """Write each variable that has a lower limit as that limit plus a slack, whose sign is known."""
    limits: dict[sympy.Symbol, sympy.Expr] = {}
    for relation in given:
        is_limit = isinstance(relation, _INEQUALITIES) and relation.gts in variables
        if not is_limit or relation.gts in limits or relation.lts.xreplace(limits).has(relation.gts):
            raise ValueError(
                "given takes one lower limit for a symbol in an exponent, such as r > d/2; "
                f"got {reprlib.repr(relation)}"
            )
        slack = sympy.Dummy(positive=True) if "=" not in relation.rel_op else sympy.Dummy(nonnegative=True)
        limit = {relation.gts: exact(relation.lts, "given").xreplace(limits) + slack}
        limits = {x: value.xreplace(limit) for x, value in limits.items()} | limit
    return limits


def tidy(expr: sympy.Expr) -> sympy.Expr:
    """Return a rational function as one fraction, with common numbers taken out of its sums."""
    if expr.is_Atom:
        return expr
    (top_factor, top), (bottom_factor, bottom) = (
        min(side, _expand(side), key=_letters).primitive() for side in expr.as_numer_denom()
    )
    return sympy.Mul(top_factor / bottom_factor, top, 1 / bottom)


def _expand(expr: sympy.Expr) -> sympy.Expr:
    """Multiply out, except for high powers of sums, whose terms would be past counting."""
    high = [part for part in expr.atoms(sympy.Pow) if part.exp.is_Rational and abs(part.exp) > 4]
    names = {part: sympy.Dummy(positive=part.is_positive) for part in high if part.base.is_Add}
    return expr.xreplace(names).expand().xreplace({name: part for part, name in names.items()})


def _letters(expr: sympy.Expr) -> int:
    return sum(part.is_Atom and not part.is_Rational for part in sympy.preorder_traversal(expr))


def _is_seen_negative(expr: sympy.Expr) -> bool:
    """Try a few points in range, which is far quicker than failing to prove the sign."""
    values = (expr.xreplace(point) for point in _PROBES)
    return any(value.is_Rational and value < 0 for value in values)


def _same_sign(expr: sympy.Expr) -> sympy.Expr:
    """Return an expression of the same sign that sympy can judge, if the sign is certain."""
    if expr.is_Rational:
        return expr
    if expr.is_number:
        try:
            return expr.evalf(15, maxn=5 * MAX_DIGITS, strict=True)
        except PrecisionExhausted:
            return sympy.S.Zero
    unit = {x: 1 / (1 + sympy.Dummy(nonnegative=True)) for x in (symbols.alpha, symbols.beta)}
    top, bottom = (_expand(side) for side in expr.xreplace(unit).as_numer_denom())
    return top if bottom.is_positive else -top if bottom.is_negative else top / bottom
