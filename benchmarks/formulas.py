"""Formulas over a million points, beside the same formulas written by hand in NumPy."""

import timeit

import numpy as np

import svmr_bounds as sb

POINTS = 10**6
CONSTANTS = {"M": 1, "epsilon": 0.1, "kappa": 1, "c_beta": 1, "c_s": 3, "c_alpha": 2, "t": 3, "R": 5}
NUMBERS = CONSTANTS | {"beta": 0.8, "s": 0.7, "alpha": 0.6, "m": 1e6, "lam": 1e-3, "zeta": 0.01}


def gamma(beta, s, alpha, **_):
    return np.minimum(2 / (1 + beta), 2 / (2 * beta * (2 - alpha + s) + (1 - beta) * s))


def theta(beta, s, alpha, zeta, **_):
    return np.minimum(2 * beta / (1 + beta), 2 * beta / (2 * beta * (2 - alpha + s) + (1 - beta) * s) - zeta)


def tau(M, epsilon, s, c_s, alpha, c_alpha, m, t, R, **_):
    p = 2 - alpha
    factor = 4 * (c_alpha + 4 / 3 * (M + epsilon) ** p) ** (1 / p) + 1
    return factor * ((t / m) ** (1 / p) + (c_s * R**s / m) ** (1 / (p + s)))


def proposition(**values):
    def rest(M, epsilon, kappa, beta, c_beta, alpha, c_alpha, m, t, lam, **_):
        D = c_beta * lam**beta
        linear = (7 / 3 * kappa * np.sqrt(D / lam) + 16 / 3 * (M + epsilon)) * t / m
        return linear + 2 * (2 * c_alpha * t / m) ** (1 / (2 - alpha)) + 4 * D

    return rest(**values) + 72 * tau(**values)


def row(name, by_hand, varied):
    rng = np.random.default_rng(0)
    values = NUMBERS | {key: NUMBERS[key] * rng.uniform(0.5, 1.2, POINTS) for key in varied}
    equation = sb.equation(name)
    np.testing.assert_allclose(equation.evaluate(**values), by_hand(**values), rtol=1e-12)
    ours, theirs = (
        min(timeit.repeat(lambda f=f: f(**values), number=1, repeat=9)) for f in (equation.evaluate, by_hand)
    )
    return f"| {name} | {', '.join(varied)} | {1e3 * ours:.1f} | {1e3 * theirs:.1f} | {ours / theirs:.2f} |"


if __name__ == "__main__":
    print("| Equation | Arrays | evaluate, ms | by hand, ms | Ratio |\n|---|---|---|---|---|")
    for name, by_hand, choices in [
        ("gamma", gamma, [["beta"], ["s"], ["beta", "s", "alpha"]]),
        ("theta", theta, [["zeta"], ["beta", "s", "alpha"]]),
        ("4.5", tau, [["m"], ["R"], ["m", "t", "R", "s", "alpha"]]),
        ("prop4.3", proposition, [["m"], ["lam"], ["m", "lam", "R", "beta", "s", "alpha"]]),
    ]:
        for varied in choices:
            print(row(name, by_hand, varied))
