import json
import math

import numpy as np
import pandas as pd
import pytest

import svmr_bounds as sb

A = sb.Assumptions(M=1, epsilon=0.1, kappa=1, beta=1, c_beta=1, s=1, c_s=math.pi, alpha=1, c_alpha=2)


def convex(m, lam):
    return lam + (2 + math.sqrt(2 * math.log(20))) ** 2 / (2 * lam * m)


@pytest.mark.parametrize("kind", [np.array, list, tuple, pd.Series, iter])
def test_an_array_of_sizes_gives_the_scalar_results(kind):
    sizes = [10**12, 10**3, 10**7]
    curve, singles = sb.bound(A, m=kind(sizes)), [sb.bound(A, m) for m in sizes]
    assert list(curve) == singles
    for name in ("value", "m", "lam", "method", "is_vacuous"):
        assert getattr(curve, name).tolist() == [getattr(single, name) for single in singles]
    assert curve[1:].m.tolist() == sizes[1:]


@pytest.mark.parametrize("m", [10**4, np.array([10**2, 10**4, 10**6])])
@pytest.mark.parametrize("lam", [np.array([0.1, 0.01, 0.001]), [0.02] * 3])
def test_sizes_and_lambdas_are_paired(m, lam):
    assert sb.bound(A, m, lam=lam, method="convex").value == pytest.approx(convex(m, np.array(lam)))


def test_one_lambda_serves_every_size():
    curve = sb.bound(A, ["1e2", "1e4"], lam="1/50", method="convex")
    assert curve.value == pytest.approx(convex(np.array([1e2, 1e4]), 0.02))


@pytest.mark.parametrize("large", [2**63 + 1, 10**400])
def test_sizes_past_the_machines_integers_stay_exact(large):
    curve = sb.bound(A, [10, large])
    assert curve.m.tolist() == [10, large]
    assert curve.value[1] == sb.bound(A, large).value > 0


def test_it_shows_its_caveats_and_travels(compile_latex):
    curve = sb.bound(A, [1, 10**7])
    assert ["vacuous" in line for line in str(curve).splitlines()] == [False, True, False]
    assert json.loads(json.dumps(curve.to_dict()))["bounds"][1]["m"] == 10**7
    assert "Overfull" not in compile_latex(curve.latex())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"m": []}, "m must be a sequence of 1 to 1000"),
        ({"m": range(1, 10**9)}, "m must be a sequence of 1 to 1000"),
        ({"m": [10, 2.5]}, "m must be a whole number.*2.5"),
        ({"m": np.ones((2, 2))}, "m must be a number"),
        ({"m": [10, 20], "lam": [1, 2, 3]}, "same length; got 2 and 3"),
        ({"m": 10, "lam": [1, "1e-400"], "method": "convex"}, "at m = 10 and λ = 1e-400, .*range of floats"),
    ],
)
def test_bad_arrays_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        sb.bound(A, **arguments)
