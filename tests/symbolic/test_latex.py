import pytest
import sympy
from sympy import Rational, Symbol, log, sqrt

from svmr_bounds.symbolic.latex import as_typed, brief, latex, text
from svmr_bounds.symbolic.symbols import D, M, alpha, beta, epsilon, kappa, lam, m, s, t

x, y = sympy.symbols("x y", positive=True)


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (s - alpha + 2, r"2 - \alpha + s"),
        (4 * (M + epsilon), r"4 (M + \varepsilon)"),
        (s / (2 * (2 - alpha + s)), r"\frac{s}{2 (2 - \alpha + s)}"),
        (
            7 * kappa * t * sqrt(D / lam) / (6 * m),
            r"\frac{7 \kappa t}{6 m} \sqrt{\frac{D(\lambda)}{\lambda}}",
        ),
        (lam ** ((beta - 1) / 2), r"\lambda^{\frac{\beta - 1}{2}}"),
        (m ** Rational(-2, 3), "m^{-2/3}"),
        (2 * 3**x, r"2 \cdot 3^{x}"),
        (x - Rational(1, 10**9), "x - 10^{-9}"),
        (log(m) ** 2, r"(\log m)^{2}"),
        (Symbol("width"), r"\mathit{width}"),
    ],
)
def test_it_is_what_an_author_would_write(expr, expected):
    assert latex(expr) == expected


@pytest.mark.parametrize("base", [3e-9, Rational(3, 10**9), Rational(1, 10**9)])
def test_the_base_of_a_power_is_grouped(base, compile_latex):
    tex = latex(sympy.Pow(base, x))
    assert tex.startswith("(")
    compile_latex(f"${tex}$")


@pytest.mark.parametrize(
    "name", ["a%b", "x_1_2_3", "größe", "λ", r"\input{x}y", "a b", "}", r"\tilde{c}_1", "x^2"]
)
def test_any_name_compiles(name, compile_latex):
    tex = latex(Symbol(name) ** x + 1)
    assert tex.isascii()
    compile_latex(f"${tex}$")


def test_terms_keep_the_order_given():
    terms = [y**2, sympy.Integer(3), x]
    assert latex(sum(terms), order=terms) == "y^{2} + 3 + x"


@pytest.mark.parametrize(
    "expr",
    [
        -x / (2 * y) + 3,
        (2 * x + 4 * y) ** -3 / 7,
        (x / 2 - y / 2) ** 2 * x,
        sqrt(2) * x / sqrt(y) - 1 / sqrt(x * y),
        x ** (-y / 3) / (x + y),
        (x**y) ** x - Rational(2, 3) ** x,
        x / y**2 / sqrt(x + 1),
        sympy.Mul(-1, x + y, evaluate=False) + 1 / (1 / x + y),
    ],
)
def test_rearranging_keeps_the_value(expr):
    python = text(expr).replace("·", "*").replace("^", "**").replace("√(", "sqrt(").replace("√x", "sqrt(x)")
    reread = sympy.parse_expr(python, {"x": x, "y": y})
    assert float(reread.subs({x: 1.3, y: 2.9})) == pytest.approx(float(expr.subs({x: 1.3, y: 2.9})))


def test_numbers_show_as_typed_or_say_that_they_are_cut():
    assert as_typed(Rational("0.123456789")).text == "0.123456789"
    assert as_typed(Rational(2, 7)).tex == r"\frac{2}{7}"
    assert brief(Rational(3**5000 + 1, 3**5001)).text == "0.3333333333…"
