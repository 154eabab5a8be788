"""The figures come from an independent implementation at 60 digits, and are given to 25."""

import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy

import svmr_bounds as sb
from svmr_bounds.methods.iterated import IteratedCertificate
from svmr_bounds.planning.queries import ask
from svmr_bounds.planning.result import Bound

CASES = json.loads(Path(__file__).with_name("reference_values.json").read_text())
WITH_A_RATE = [name for name in CASES if name != "theta=0"]
CONSTANTS = ("M", "epsilon", "kappa", "beta", "c_beta", "s", "c_s", "alpha", "c_alpha")
EQUATIONS = {
    "tau": "4.5",
    "tau_root": "tau-root",
    "prop41": "4.2",
    "prop43": "prop4.3",
    "c1": "c1",
    "c2": "c2",
    "c3": "c3",
    "c_tilde": "c",
    "cor41": "cor4.1",
    "lambda_thm": "lambda",
}


def case(name):
    inputs = CASES[name]["inputs"]
    return inputs, CASES[name]["outputs"], sb.Assumptions(**{key: inputs[key] for key in CONSTANTS})


def assert_just_above(value, expected):
    assert -Fraction(1, 10**24) <= Fraction(value) / Fraction(expected) - 1 < 1e-12


@pytest.mark.parametrize("name", WITH_A_RATE)
def test_exponents_are_exact(name):
    inputs, outputs, given = case(name)
    theorem, corollary = sb.rate(given, zeta=inputs["zeta"]), sb.rate(given, method="corollary")
    found = [
        theorem.gamma,
        theorem.theta,
        theorem.k0,
        theorem.radii[-1].theta,
        corollary.gamma,
        corollary.theta,
    ]
    keys = ["gamma", "theta", "k0", "theta_after_k0", "cor_gamma", "cor_theta"]
    assert found == [sympy.Rational(outputs[key]) for key in keys]
    assert theorem.regime == (2 if outputs["regime"] == "2" else 1)
    assert ("both" in theorem.reason) == (outputs["regime"] == "boundary")
    for key in ("gamma", "theta", "k0", "cor_gamma", "cor_theta"):
        assert sb.equation(key).evaluate(**inputs) == float(Fraction(outputs[key]))


@pytest.mark.parametrize("name", CASES)
def test_equations_are_rounded_up(name):
    inputs, outputs, _ = case(name)
    for key, equation in EQUATIONS.items():
        assert_just_above(sb.equation(equation).evaluate(**inputs), outputs[key])
    # The table's t and λ are cut to 25 digits, so they are given exactly here.
    m, delta, gamma = map(sympy.Rational, (inputs["m"], inputs["delta"], outputs["gamma"]))
    at_k0 = inputs | {"t": sympy.log(3 * (outputs["k0"] + 1) / delta), "lam": m**-gamma, "k": outputs["k0"]}
    assert_just_above(sb.equation("4.9").evaluate(**at_k0), outputs["R_k0"])
    assert_just_above(sb.equation("4.9").evaluate(**at_k0 | {"k": [outputs["k0"]]})[0], outputs["R_k0"])


@pytest.mark.parametrize("name", CASES)
def test_arrays_agree(name):
    inputs, outputs, _ = case(name)
    arrays = {key: np.full(2, float(Fraction(value))) for key, value in inputs.items()}
    arrays |= {"beta": inputs["beta"], "zeta": inputs["zeta"]}
    for key, equation in EQUATIONS.items():
        assert_just_above(sb.equation(equation).evaluate(**arrays)[0], outputs[key])


@pytest.mark.parametrize("name", WITH_A_RATE)
def test_bounds_are_rounded_up(name):
    inputs, outputs, given = case(name)
    m, delta = inputs["m"], inputs["delta"]
    assert_just_above(sb.bound(given, m, delta, method="corollary").value, outputs["cor41"])
    assert_just_above(sb.equation("thm4.1").evaluate(**inputs), outputs["thm41"])

    theorem = sb.bound(given, m, delta, method="theorem", zeta=inputs["zeta"])
    assert_just_above(theorem.value, outputs["thm41"])
    assert theorem.lam == pytest.approx(float(outputs["lambda_thm"]), rel=1e-12)

    certificate = IteratedCertificate(sympy.Rational(outputs["lambda_thm"]), outputs["k0"])
    iterated = Bound.from_certificate("iterated", ask(given, m, delta), certificate)
    assert_just_above(iterated.value, outputs["prop43_iterated_k0"])


def test_a_rate_of_zero_is_refused_everywhere():
    inputs, _, given = case("theta=0")
    for call in (
        lambda: sb.rate(given, zeta=inputs["zeta"]),
        lambda: sb.bound(given, inputs["m"], method="theorem", zeta=inputs["zeta"]),
        lambda: sb.equation("theta").evaluate(**inputs),
        lambda: sb.equation("theta").evaluate(**inputs | {"zeta": [0.1, 0.5]}),
        lambda: sb.equation("thm4.1").evaluate(**inputs),
    ):
        with pytest.raises(ValueError, match=r"zeta must be in \(0, 1/2\)"):
            call()


@pytest.mark.parametrize(
    ("method", "values", "size"),
    [
        ("corollary", [2311, 920, 366, 146, 23.1], 2.6e16),
        ("theorem", [135000, 45860, 15590, 5291, 549], 4.1e17),
        ("iterated", [62.0, 23.4, 9.17, 3.64, 0.502], 2.5e11),
    ],
)
def test_reference_table(method, values, size):
    given = sb.Assumptions(M=1, epsilon=0.1, kappa=1, beta=1, c_beta=1, s=1, c_s=math.pi, alpha=1, c_alpha=2)
    found = [sb.bound(given, 10**power, method=method).value for power in (3, 4, 5, 6, 8)]
    assert found == pytest.approx(values, rel=3e-3)
    assert sb.sample_size(given, excess=0.01, method=method) == pytest.approx(size, rel=0.02)
