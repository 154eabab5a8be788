"""Set the forecast and the spectral bound beside simulation.

Run ``python benchmarks/forecast.py`` for both tables, or name one: ``forecast`` or ``spectral``.
"""

import argparse

import numpy as np
from joblib import Parallel, delayed

import svmr_bounds as sb
from svmr_bounds.methods.protocol import NotApplicable
from svmr_bounds.problems.catalogue import CATALOGUE
from svmr_solver import solve

FORECAST_REPEATS = {100: 1000, 1000: 1000, 10**4: 400}
SPECTRAL_REPEATS = {10**4: 400, 10**5: 100}


def excess_risks(problem, m, lam, repeats):
    """Return the excess risk of each of `repeats` seeded fits."""
    rng = np.random.default_rng(m)
    samples = (problem.sample(m, rng) for _ in range(repeats))
    fits = (solve(problem.kernel, X, y, lam=lam, epsilon=problem.epsilon, tol=1e-8) for X, y in samples)
    return np.array([problem.excess_risk(fit.predict) for fit in fits])


def forecast_cell(problem, m, lam):
    try:
        value = sb.forecast(problem, m, lam).value
    except NotApplicable:
        return "refused"
    observed = excess_risks(problem, m, lam, FORECAST_REPEATS[m])
    ratio = value / observed.mean()
    return f"{ratio:.2f} ± {ratio * observed.std(ddof=1) / observed.mean() / len(observed) ** 0.5:.2f}"


def forecast_row(name, m):
    problem = CATALOGUE[name]()
    best = sb.forecast(problem, m)
    cells = [forecast_cell(problem, m, factor * best.lam) for factor in (0.1, 1, 10)]
    return [f"`{name}`", f"{m:,}", f"{best.lam:.2g}", f"{best.value:.2g}", *cells]


def spectral_row(name, m):
    problem = CATALOGUE[name]()
    bound = sb.bound(problem, m, method="spectral")
    observed = excess_risks(problem, m, float(bound.lam), SPECTRAL_REPEATS[m])
    # Two order statistics, a binomial standard error to either side, show the quantile's error.
    error = (0.95 * 0.05 / len(observed)) ** 0.5
    low, middle, high = bound.value / np.quantile(observed, [0.95 + error, 0.95, 0.95 - error])
    chaining = sb.bound(problem, m, method="chaining").value
    numbers = (f"{x:.3g}" for x in (float(bound.lam), chaining, bound.value, bound.value / middle))
    return [f"`{name}`", f"{m:,}", *numbers, f"{middle:.1f} ± {(high - low) / 2:.1f}"]


TABLES = {
    "forecast": (
        ["problem", "m", "best λ", "forecast", "ratio at λ/10", "at λ", "at 10λ"],
        forecast_row,
        FORECAST_REPEATS,
    ),
    "spectral": (
        ["problem", "m", "λ", "`chaining`", "`spectral`", "95% quantile", "ratio"],
        spectral_row,
        SPECTRAL_REPEATS,
    ),
}


def line(row, name, m):
    try:
        return f"| {' | '.join(row(name, m))} |\n"
    except NotApplicable:
        return ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=TABLES)
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    for table in [arguments.table] if arguments.table else TABLES:
        header, row, sizes = TABLES[table]
        print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
        tasks = (delayed(line)(row, name, m) for name in CATALOGUE for m in sizes)
        for text in Parallel(arguments.jobs, return_as="generator")(tasks):
            print(text, end="", flush=True)


if __name__ == "__main__":
    main()
