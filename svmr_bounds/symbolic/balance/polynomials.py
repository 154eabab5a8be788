"""Polynomials in the symbols of the exponents, and the signs that they can take in range."""

import random
from collections.abc import Sequence

import sympy
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from svmr_bounds.symbolic import symbols
from svmr_bounds.symbolic.display import Math
from svmr_bounds.symbolic.latex import typeset
from svmr_bounds.symbolic.signs import is_nonnegative, is_positive

Signs = frozenset[int]
View = dict[sympy.Symbol, sympy.Expr]

_ANY: Signs = frozenset({-1, 0, 1})
_AT_MOST_ONE = (symbols.alpha, symbols.beta)
_PROBES = 24


def range_of(symbol: sympy.Symbol) -> Math:
    """Return what is taken for granted: α and β are the paper's, and others are positive or may be 0."""
    text, tex = ("≤", r"\leq") if symbol.is_nonnegative and not symbol.is_positive else ("<", "<")
    name = typeset(symbol)
    if symbol in _AT_MOST_ONE:
        return Math(f"0 {text} {name} ≤ 1", rf"0 {tex} {name.tex} \leq 1")
    return Math(f"0 {text} {name}", f"0 {tex} {name.tex}")


class Polynomials:
    """Fast exact polynomials in variables that lie in their ranges and above the limits `given`."""

    def __init__(self, variables: Sequence[sympy.Symbol], given: Sequence[sympy.Basic]) -> None:
        self._variables = tuple(variables)
        self._context = fmpq_mpoly_ctx.get(("x", len(variables)))
        self._known: dict[str, Signs] = {}
        # A view writes the variables in coordinates whose signs sympy knows.
        plain = {x: x if x.is_nonnegative else sympy.Dummy(positive=True) for x in variables}
        self._views = [plain, _shifted(plain, given)] if given else [plain]
        self._probes = _probes(self._views[-1])

    def constant(self, value: int) -> fmpq_mpoly:
        return self._context.constant(int(value))

    def read(self, expr: sympy.Expr) -> fmpq_mpoly:
        terms = sympy.Poly(expr, *self._variables, domain="QQ").as_dict()
        return self._context.from_dict({powers: fmpq(c.p, c.q) for powers, c in terms.items()})

    def write(self, polynomial: fmpq_mpoly) -> sympy.Expr:
        terms = (
            sympy.Mul(_rational(c), *(x ** int(k) for x, k in zip(self._variables, powers, strict=True)))
            for powers, c in polynomial.terms()
        )
        return sympy.Add(*terms)

    def clear_denominators(self, entries: Sequence[sympy.Expr]) -> list[fmpq_mpoly]:
        """Multiply the entries by one positive polynomial that makes polynomials of them."""
        pairs = [[self.read(side) for side in entry.as_numer_denom()] for entry in entries]
        common = self.constant(1)
        for _, denominator in pairs:
            common *= denominator / common.gcd(denominator)
        scale = common if -1 not in self.signs(common) else common**2
        return [numerator * (scale / denominator) for numerator, denominator in pairs]

    def ratio(self, numerator: fmpq_mpoly, denominator: fmpq_mpoly) -> sympy.Expr:
        """Return the quotient in lowest terms, with each factor positive where its sign is known."""
        common = numerator.gcd(denominator)
        (top, above), (bottom, below) = (self._factors(side / common) for side in (numerator, denominator))
        parts = [self.write(f) ** k for f, k in above] + [self.write(f) ** -k for f, k in below]
        return sympy.Mul(_rational(top / bottom), *parts)

    def essence(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """Return a polynomial of the same sign, without the factors that are certainly positive."""
        number, factors = self._factors(polynomial)
        result = self.constant((number > 0) - (number < 0))
        for factor, power in factors:
            if self._factor_signs(factor) != {1}:
                result *= factor ** (2 - power % 2)
        return result

    def signs(self, polynomial: fmpq_mpoly) -> Signs:
        """Return a set that holds each sign that the polynomial takes."""
        number, factors = polynomial.factor()
        result = frozenset({(number > 0) - (number < 0)})
        for factor, power in factors:
            result = frozenset(
                old * new ** int(power) for old in result for new in self._factor_signs(factor)
            )
        return result

    def _factors(self, polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
        number, factors = polynomial.factor()
        oriented = []
        for factor, power in factors:
            flip = 1 if 1 in self._factor_signs(factor) else -1
            number *= flip ** int(power)
            oriented.append((flip * factor, int(power)))
        return number, oriented

    def _factor_signs(self, factor: fmpq_mpoly) -> Signs:
        key = str(factor)
        if key not in self._known:
            self._known[key] = self._prove_signs(factor)
        return self._known[key]

    def _prove_signs(self, factor: fmpq_mpoly) -> Signs:
        """The probes only say which sign is worth trying to prove."""
        values = [factor(*probe) for probe in self._probes]
        if min(values) < 0 < max(values):
            return _ANY
        sign = 1 if max(values) > 0 else -1
        forms = [self.write(sign * factor).xreplace(view) for view in self._views]
        if any(map(is_positive, forms)):
            return frozenset({sign})
        return frozenset({0, sign}) if any(map(is_nonnegative, forms)) else _ANY


def _shifted(view: View, given: Sequence[sympy.Basic]) -> View:
    """Write each symbol that has a lower limit as that limit plus a slack."""
    limits: View = {}
    for relation in given:
        is_limit = isinstance(relation, sympy.Le | sympy.Lt | sympy.Ge | sympy.Gt) and relation.gts in view
        if not is_limit or relation.gts in limits or relation.lts.xreplace(limits).has(relation.gts):
            raise ValueError(
                f"given takes one lower limit for a symbol in an exponent, such as r > d/2; got {relation}"
            )
        slack = sympy.Dummy(positive=True) if "=" not in relation.rel_op else sympy.Dummy(nonnegative=True)
        limit = {relation.gts: relation.lts.xreplace(limits) + slack}
        limits = {x: value.xreplace(limit) for x, value in limits.items()} | limit
    return {x: limits.get(x, x).xreplace(view) for x in view}


def _probes(view: View) -> list[list[fmpq]]:
    """Return a fixed scatter of points in range."""
    draw = random.Random(0)
    coordinates = sorted(sympy.Tuple(*view.values()).free_symbols, key=sympy.default_sort_key)
    points = []
    for _ in range(_PROBES):
        point = {x: sympy.Rational(draw.randint(1, 63), 64) for x in coordinates}
        point |= {x: 1 / value - 1 for x, value in point.items() if x not in _AT_MOST_ONE}
        points.append([fmpq(*float(value.xreplace(point)).as_integer_ratio()) for value in view.values()])
    return points


def _rational(number: fmpq) -> sympy.Rational:
    return sympy.Rational(int(number.p), int(number.q))
