import pytest
import sympy

from svmr_bounds.symbolic.signs import is_nonnegative, is_positive, tidy
from svmr_bounds.symbolic.symbols import alpha, beta, s

pi, x = sympy.pi, sympy.Symbol("x")


@pytest.mark.parametrize(
    ("expr", "nonnegative", "positive"),
    [
        (1 - beta, True, False),
        (beta, True, True),
        (alpha, True, False),
        (1 - alpha * beta + s, True, True),
        (1 / (alpha - 2), False, False),
        (-s / (alpha - 2), True, True),
        (2 * beta - 1, False, False),
        (x, False, False),
        ((1 + pi) ** 2 - pi * (pi + 2) - 1, True, False),
        (pi - sympy.Rational(str(pi.evalf(900))[:800]), True, True),
    ],
)
def test_signs(expr, nonnegative, positive):
    assert (is_nonnegative(expr), is_positive(expr)) == (nonnegative, positive)


def test_tidy_takes_numbers_out_of_sums():
    assert tidy(2 / (4 - 2 * alpha + 2 * s)) == 1 / (2 - alpha + s)
    assert tidy(1 / (1 + s / x)) == x / (s + x)
