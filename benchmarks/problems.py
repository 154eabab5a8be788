"""How sharp A1 is, and how accurate and quick the quadrature is, on every problem of the catalogue."""

import time
import timeit

import numpy as np

from svmr_bounds.problems import CATALOGUE
from svmr_solver import solve

LAMBDAS = 10.0 ** np.arange(-7, 1)


def sharpness():
    print("| Problem | β | c_β | c_β ÷ estimate | bound ÷ estimate, at worst |\n|---|---|---|---|---|")
    for name, factory in CATALOGUE.items():
        problem = factory()
        a = problem.assumptions
        D = np.array([problem.population_fit(lam).objective - problem.bayes_risk for lam in LAMBDAS])
        law = float(a.c_beta) * LAMBDAS ** float(a.beta)
        bound = np.minimum(law, a.approximation(LAMBDAS)) if a.approximation else law
        print(f"| `{name}` | {a.beta} | {float(a.c_beta):g} | {min(law / D):.4f} | {max(bound / D):.2f} |")


def quadrature(m=10**6, lam=1e-4):
    print(
        "| Problem | excess risk | relative error | `excess_risk` ÷ `predict` | time |\n|---|---|---|---|---|"
    )
    for name in ("brownian_sine", "brownian_cusp", "matern_bumps", "gaussian_hills", "linear_median"):
        problem = CATALOGUE[name]()
        fit = solve(problem.kernel, *problem.sample(m, seed=0), lam=lam, epsilon=problem.epsilon)
        fine, X = problem.excess_risk(fit, refinement=64), problem.nodes()[0]
        error = abs(problem.excess_risk(fit) / fine - 1)
        whole, part = seconds(problem.excess_risk, fit), seconds(fit.predict, X)
        print(f"| `{name}` | {fine:.1e} | {error:.0e} | {whole / part:.1f} | {1e3 * whole:.1f} ms |")


def seconds(function, argument):
    return min(timeit.repeat(lambda: function(argument), timer=time.process_time, number=5, repeat=5)) / 5


if __name__ == "__main__":
    sharpness()
    print()
    quadrature()
