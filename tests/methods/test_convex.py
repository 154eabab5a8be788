import math

import pytest

import svmr_bounds as sb


@pytest.mark.parametrize(("m", "expected"), [(10**3, 0.199), (10**5, 0.0199), (10**8, 0.000629)])
def test_reference_values(m, expected):
    b = sb.bound(sb.Assumptions(kappa=1, beta=1, c_beta=1), m, method="convex")
    assert float(f"{b.value:.3g}") == expected


@pytest.mark.parametrize("beta", [0.01, 0.5, 1])
@pytest.mark.parametrize("digits", [0, 6, 400])
def test_the_best_lam_has_its_closed_form(beta, digits):
    b = sb.bound(sb.Assumptions(kappa=3, beta=beta, c_beta=5), 10**digits, 0.01, method="convex")
    log_lam = (math.log10(9 * (2 + math.sqrt(2 * math.log(100))) ** 2 / (10 * beta)) - digits) / (1 + beta)
    assert math.log10(b.exact_lam.p) - math.log10(b.exact_lam.q) == pytest.approx(log_lam, abs=1e-5)
    assert b.value == pytest.approx(5 * (1 + beta) * 10 ** (beta * log_lam), rel=1e-10, abs=0)


def test_the_theorem_bounds_y_even_when_no_number_is_given():
    assert r"\item $|y| \le M$;" in sb.bound(sb.Assumptions(kappa=1, beta=1, c_beta=1), 100).latex()
