"""Time SVMR against scikit-learn's SVR and scikit-learn-intelex, and print a Markdown table.

    python benchmarks/solver.py [TABLE.csv ...] [--only REGEX]

A table has a header line and its target in the last column. The peers run at their default tolerance.
SVMR is asked for the duality gap that the fastest of them reached.
"""

import argparse
import re
import resource
import statistics
import time
from functools import partial
from pathlib import Path

import numpy as np
import sklearn.svm
import sklearnex.svm
from sklearn.datasets import make_friedman1
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from svmr_solver import SVMR

EPSILON = 0.1
PEERS = {
    "scikit-learn": (sklearn.svm.SVR, np.float64),
    "intelex float32": (sklearnex.svm.SVR, np.float32),
    "intelex float64": (sklearnex.svm.SVR, np.float64),
}


def sine(m):
    rng = np.random.default_rng(1)
    X = rng.random((m, 1))
    return X, np.sin(2 * np.pi * X[:, 0]) + rng.uniform(-0.5, 0.5, m)


def friedman(m, d=10):
    return tuple(map(scale, make_friedman1(m, d, noise=1, random_state=1)))


def table(path):
    columns = scale(np.loadtxt(path, delimiter=",", skiprows=1))
    return np.ascontiguousarray(columns[:, :-1]), columns[:, -1].copy()


def workloads(paths):
    """Yield a name, a function that makes the data, and C."""
    groups = [
        ("sine, d = 1, m = 20,000", partial(sine, 20_000), (1, 100)),
        ("Friedman, d = 10, m = 200", partial(friedman, 200), (1,)),
        ("Friedman, d = 10, m = 2,000", partial(friedman, 2000), (1, 10, 100)),
        ("Friedman, d = 10, m = 20,000", partial(friedman, 20_000), (1,)),
        ("Friedman, d = 10, m = 10,000", partial(friedman, 10_000), (10,)),
        ("Friedman, d = 100, m = 10,000", partial(friedman, 10_000, 100), (10,)),
        *[(path.stem, partial(table, path), (1, 100)) for path in paths],
    ]
    for name, make, costs in groups:
        for C in costs:
            yield f"{name}, C = {C}", make, C


def timed(call):
    """Call up to 20 times, until two seconds have passed; return the shortest time and the result."""
    time.sleep(0.2)  # until the last library's threads stop spinning
    times = []
    while len(times) < 20 and sum(times) < 2:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def duality_gap(model, X, y, gamma, C):
    """Return the relative gap in float64, from the model's coefficients alone."""
    support, coef = model.support_, np.ravel(model.dual_coef_).astype(np.float64)
    blocks = np.array_split(X, len(X) // 200 + 1)
    fitted = np.concatenate([rbf_kernel(block, X[support], gamma=gamma) @ coef for block in blocks])
    targets, half_norm = y - float(np.ravel(model.intercept_)[0]), coef @ fitted[support] / 2
    primal = half_norm + C * np.maximum(np.abs(targets - fitted) - EPSILON, 0).sum()
    dual = coef @ targets[support] - EPSILON * np.abs(coef).sum() - half_norm
    return (primal - dual) / primal


def compare_fits(X, y, C):
    gamma = 1 / (X.shape[1] * X.var())
    problem, runs = {"kernel": "rbf", "gamma": gamma, "C": C, "epsilon": EPSILON}, {}
    for name, (SVR, dtype) in PEERS.items():
        runs[name] = timed(partial(SVR(cache_size=4000, **problem).fit, X.astype(dtype), y.astype(dtype)))
    peer = min(runs, key=lambda name: runs[name][0])
    asked = duality_gap(runs[peer][1], X, y, gamma, C)
    seconds, model = timed(partial(SVMR(fit_intercept=True, tol=asked, **problem).fit, X, y))
    reached = duality_gap(model, X, y, gamma, C)
    assert reached <= asked, f"the gap is {reached:.3g}, above {asked:.3g}"
    return peer, runs[peer][0], seconds, f"{asked:.0e}", f"{reached:.0e}"


def compare_predictions():
    (X, y), new = friedman(2000), friedman(20_000)[0]
    problem, times = {"kernel": "rbf", "gamma": 0.1, "C": 1, "epsilon": EPSILON}, {}
    for name, (SVR, dtype) in PEERS.items():
        model = SVR(**problem).fit(X.astype(dtype), y.astype(dtype))
        times[name] = timed(partial(model.predict, new.astype(dtype)))[0]
    model, peer = SVMR(fit_intercept=True, **problem).fit(X, y), min(times, key=times.get)
    name = f"predict 20,000 rows from {len(model.support_):,} support vectors"
    return name, peer, times[peer], timed(partial(model.predict, new))[0]


def report_large():
    """Fit 100,000 rows, before the peers have raised the process's peak memory."""
    seconds, model = timed(partial(SVMR("rbf", C=1, fit_intercept=True, tol=1e-4).fit, *friedman(100_000)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # from kilobytes, on Linux
    print(f"Friedman, m = 100,000, C = 1: {seconds:.1f} s, gap {model.dual_gap_:.0e}, peak {peak:.2f} GB\n")


def report(name, peer, theirs, ours, their_gap="", our_gap=""):
    cells = [name, peer, f"{theirs:.3g}", their_gap, f"{ours:.3g}", our_gap, f"{theirs / ours:.1f}×"]
    print("|", " | ".join(cells), "|", flush=True)
    return theirs / ours


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", type=Path)
    parser.add_argument("--only", default="", help="run the workloads whose name matches this pattern")
    arguments = parser.parse_args()
    for X, y in (sine(3000), friedman(300)):  # load the compiled code
        SVMR("rbf", C=100, fit_intercept=True).fit(X, y)
    if re.search(arguments.only, "m = 100,000"):
        report_large()
    print("| Workload | Fastest peer | Its time (s) | Its gap | SVMR (s) | Our gap | Speed-up |")
    print("|---|---|--:|--:|--:|--:|--:|")
    ratios = [
        report(name, *compare_fits(*make(), C))
        for name, make, C in workloads(arguments.tables)
        if re.search(arguments.only, name)
    ]
    if re.search(arguments.only, "predict"):
        report(*compare_predictions())
    if ratios:
        print(f"\nGeometric mean over the fits: {statistics.geometric_mean(ratios):.1f}×")


if __name__ == "__main__":
    main()
