"""Expressions as an author would write them, in LaTeX and in plain text."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from svmr_bounds.symbolic import symbols
from svmr_bounds.symbolic.display import Math, decimal, escape
from svmr_bounds.symbolic.ordering import common_factor, ordered_factors, ordered_terms

_LONG = 10**7
_NOTATION = {
    symbols.epsilon: Math("ε", r"\varepsilon"),
    symbols.D: Math("D(λ)", r"D(\lambda)"),
    symbols.excess: Math("(E(πf) - E(f*))", r"\{\mathcal{E}(\pi(f)) - \mathcal{E}(f^*)\}"),
    symbols.risk_z: Math("E(πf_z)", r"\mathcal{E}(\pi(f_{\mathbf{z},\lambda}))"),
    symbols.risk_lam: Math("E(f_λ)", r"\mathcal{E}(f_\lambda)"),
    symbols.risk_star: Math("E(f*)", r"\mathcal{E}(f^*)"),
    symbols.empirical_z: Math("E_z(πf_z)", r"\mathcal{E}_{\mathbf{z}}(\pi(f_{\mathbf{z},\lambda}))"),
    symbols.empirical_lam: Math("E_z(f_λ)", r"\mathcal{E}_{\mathbf{z}}(f_\lambda)"),
    symbols.norm_lam: Math("‖f_λ‖", r"\|f_\lambda\|_K"),
}
_GREEK = dict(
    zip(
        ("alpha", "beta", "gamma", "delta", "zeta", "eta", "theta", "kappa", "lambda", "rho", "tau"),
        "αβγδζηθκλρτ",
        strict=True,
    )
)
# A name passes as LaTeX if it is a letter, a word or a command, with at most an accent and plain scripts.
_WORD = r"\\?[A-Za-z0-9]+"
_PLAIN_NAME = re.compile(rf"(\\[a-z]+\{{{_WORD}\}}|{_WORD})([_^]({_WORD}|\{{[-+,()\w]+\}})){{0,2}}", re.ASCII)


def latex(expr: Any, *, order: Iterable[sympy.Expr] = ()) -> str:
    r"""Return LaTeX for an expression, without delimiters.

    Parameters
    ----------
    expr : sympy expression
    order : iterable of expressions
        Terms that are to keep this order in whichever sum holds them.

    Examples
    --------
    >>> from svmr_bounds.symbolic.symbols import M, alpha, epsilon, s
    >>> print(latex(4 * (M + epsilon) / (s - alpha + 2)))
    \frac{4 (M + \varepsilon)}{2 - \alpha + s}
    """
    return str(_Latex(tuple(order)).doprint(expr))


def text(expr: Any, *, order: Iterable[sympy.Expr] = ()) -> str:
    """Return an expression as one line for a terminal."""
    return str(_Text(tuple(order)).doprint(expr)).replace("**", "^").replace("*", "·").replace("f·)", "f*)")


def typeset(expr: Any, *, order: Iterable[sympy.Expr] = ()) -> Math:
    """Return an expression in both forms."""
    order = tuple(order)
    return Math(text(expr, order=order), latex(expr, order=order))


def as_typed(value: sympy.Expr) -> Math:
    """Show a value exactly, as a decimal if it has a short one.

    Examples
    --------
    >>> print(as_typed(sympy.Rational(1, 10)), as_typed(sympy.Rational(1, 3)))
    0.1 1/3
    """
    return _short_decimal(value) or typeset(value)


def _short_decimal(value: sympy.Expr) -> Math | None:
    if value.is_Rational and 10 ** int(value.q).bit_length() % value.q == 0:
        shown = decimal(value, 17)
        if sympy.Rational(shown.text) == value:
            return shown
    return None


def _long_number(value: sympy.Rational) -> Math | None:
    return _short_decimal(value) if max(abs(value.p), value.q) >= _LONG else None


def _group(tex: str) -> str:
    return rf"\left({tex}\right)" if _is_tall(tex) else f"({tex})"


def _is_tall(tex: str) -> bool:
    return r"\frac" in tex or r"\left" in tex


class _Text(StrPrinter):  # type: ignore[misc]
    def __init__(self, order: Sequence[sympy.Expr]) -> None:
        super().__init__()
        self._named = order

    def _as_ordered_terms(self, expr: sympy.Expr, order: str | None = None) -> list[sympy.Expr]:
        return ordered_terms(expr, self._named)

    def _print_Symbol(self, expr: sympy.Symbol) -> str:
        if expr in _NOTATION:
            return _NOTATION[expr].text
        return "_".join(
            _GREEK.get(word, word) for word in expr.name.replace("tilde", "_\u0303").split("_")
        ).replace("_\u0303", "\u0303")

    def _print_Rational(self, expr: sympy.Rational) -> str:
        return str(_long_number(expr) or super()._print_Rational(expr))

    _print_Integer = _print_Rational

    def _print_Pow(self, expr: sympy.Pow, rational: bool = False) -> str:
        return str(super()._print_Pow(expr, rational=expr.exp == -sympy.S.Half))

    def _print_Pi(self, expr: sympy.Expr) -> str:
        return "π"

    def _print_Min(self, expr: sympy.Expr) -> str:
        choices = ", ".join(map(self._print, ordered_terms(expr, self._named)))
        return f"{expr.func.__name__.lower()}{{{choices}}}"

    _print_Max = _print_Min


class _Latex(LatexPrinter):  # type: ignore[misc]
    def __init__(self, order: Sequence[sympy.Expr]) -> None:
        super().__init__()
        self._named = order

    def _print_Symbol(self, expr: sympy.Symbol, style: str = "plain") -> str:
        if expr in _NOTATION:
            return _NOTATION[expr].tex
        if not _PLAIN_NAME.fullmatch(expr.name):
            return rf"\text{{{escape(expr.name)}}}"
        return re.sub(r"^[A-Za-z]{2,}", r"\\mathit{\g<0>}", super()._print_Symbol(expr))

    def _print_Rational(self, expr: sympy.Rational) -> str:
        shown = _long_number(expr)
        return shown.tex if shown else str(super()._print_Rational(expr)).replace("- ", "-")

    def _print_Float(self, expr: sympy.Float) -> str:
        return decimal(expr, 15).tex

    def _print_Add(self, expr: sympy.Add, order: str | None = None) -> str:
        factor, rest = common_factor(expr, self._named)
        if factor != 1:
            return self._product(factor, [rest])
        first, *others = (self._print(term) for term in ordered_terms(expr, self._named))
        return str(first) + "".join(f" - {tex[1:]}" if tex[0] == "-" else f" + {tex}" for tex in others)

    def _print_Mul(self, expr: sympy.Mul) -> str:
        return self._product(*expr.as_coeff_mul())

    def _print_Pow(self, expr: sympy.Pow) -> str:
        if expr.exp == sympy.S.Half:
            return rf"\sqrt{{{self._print(expr.base)}}}"
        if expr.exp == -1 and expr.base != symbols.m:
            return self._product(sympy.S.One, [expr])
        base, exponent = self._print(expr.base), self._print(expr.exp)
        if expr.exp.is_Rational and r"\frac" in exponent:
            exponent = f"{expr.exp.p}/{expr.exp.q}"
        is_plain = expr.base.is_Symbol or expr.base is sympy.pi or base.isdigit()
        if not is_plain or ("^" in base and expr.base != symbols.excess):
            base = _group(base)
        return f"{base}^{{{exponent}}}"

    def _print_log(self, expr: sympy.log, exp: None = None) -> str:
        inner = self._print(expr.args[0])
        return (
            rf"\log {inner}"
            if expr.args[0].is_Atom or (inner.startswith(r"\frac") and not expr.args[0].is_Add)
            else rf"\log{_group(inner)}"
        )

    def _print_Min(self, expr: sympy.Expr, exp: None = None) -> str:
        choices = r",\ ".join(map(self._print, ordered_terms(expr, self._named)))
        return rf"\{expr.func.__name__.lower()}\left\{{{choices}\right\}}"

    _print_Max = _print_Min

    def _product(self, coefficient: sympy.Rational, factors: Iterable[sympy.Expr]) -> str:
        """Set one fraction, followed by the factors that would make it too tall."""
        above, below, roots = [], [], []
        for factor in factors:
            base, exponent = factor.args if factor.is_Pow else (factor, sympy.S.One)
            if base.is_Add and exponent.is_Integer:
                common, base = common_factor(base, self._named)
                coefficient *= common**exponent
            if exponent.is_Rational and abs(exponent) == sympy.S.Half:
                roots.append(base ** (2 * exponent))
            elif exponent.is_Integer and exponent < 0:
                below.append(base**-exponent)
            else:
                above.append(base if exponent == 1 else sympy.Pow(base, exponent, evaluate=False))
        if roots:
            radicand = sympy.Mul(*roots)
            top, bottom = radicand.as_numer_denom()
            side, radicand = (below, bottom) if top == 1 else (above, radicand)
            side.append(sympy.Pow(radicand, sympy.S.Half, evaluate=False))

        sign, size = "-" if coefficient < 0 else "", abs(coefficient)
        top, bottom = (size, sympy.S.One) if _long_number(size) else size.as_numer_denom()
        if bottom == 1 and not below:
            return sign + self._juxtapose(top, above, alone=not sign)
        after = [factor for factor in above if _is_tall(self._print(factor))]
        if not below and any(factor.is_Pow and factor.base.is_Add for factor in above):
            after = above
        inside = [factor for factor in above if factor not in after]
        fraction = rf"\frac{{{self._juxtapose(top, inside)}}}{{{self._juxtapose(bottom, below)}}}"
        return sign + fraction + (f" {self._juxtapose(sympy.S.One, after, alone=False)}" if after else "")

    def _juxtapose(self, number: sympy.Rational, factors: list[sympy.Expr], *, alone: bool = True) -> str:
        factors = ([] if number == 1 and factors else [number]) + ordered_factors(factors)
        if alone and len(factors) == 1:
            return str(self._print(factors[0]))
        first, *others = (_group(self._print(f)) if f.is_Add else self._print(f) for f in factors)
        return str(first) + "".join(rf" \cdot {tex}" if tex[0].isdigit() else f" {tex}" for tex in others)
