"""From the command line's words to a problem or a set of assumptions."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import svmr_bounds as sb

if TYPE_CHECKING:
    from svmr_bounds import Assumptions, Problem

CONSTANTS = {
    "M": "a bound on |y|",
    "epsilon": "the half-width ε of the tube",
    "kappa": "a bound κ on √K(x,x)",
    "beta": "the exponent of A1, 0 < β ≤ 1",
    "c_beta": "the constant of A1: D(λ) ≤ c_β·λ^β",
    "s": "the exponent of A2, s > 0",
    "c_s": "the constant of A2: log N(η) ≤ c_s·η^−s",
    "alpha": "the exponent of A3, 0 ≤ α ≤ 1",
    "c_alpha": "the constant of A3; leave out both for α = 0, which always holds",
}
KERNELS = ("gaussian", "linear")


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """Return the options that were typed, so that the others keep the library's defaults."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def assumptions(options: Namespace, known: Problem | None = None) -> Assumptions:
    """Return the constants that were typed, over those of the problem if one was named."""
    typed = given(options, *CONSTANTS)
    if options.problem is None:
        return sb.Assumptions(**typed)
    typed.pop("epsilon", None)
    return (known or problem(options)).assumptions.replace(**typed)


def problem(options: Namespace) -> Problem:
    """Return the problem that was named: one of the catalogue, or a table."""
    catalogue, name = sb.problems.CATALOGUE, options.problem.strip().lower().replace("-", "_")
    if name in catalogue:
        if fixed := given(options, "target", "kernel", "gamma", "epsilon"):
            raise ValueError(f"--{next(iter(fixed))} is for a CSV file; {name} fixes its own")
        return catalogue[name]()
    if not Path(options.problem).is_file():
        raise ValueError(
            f"{options.problem!r} is neither a file nor one of the problems: {', '.join(catalogue)}"
        )
    from svmr_bounds.cli.tables import table_problem

    return table_problem(Path(options.problem), **given(options, "target", "kernel", "gamma", "epsilon"))
