"""A CSV file as a problem."""

from pathlib import Path

import numpy as np
import pandas as pd

from svmr_bounds.problems.columns import read_table
from svmr_bounds.problems.problem import Problem
from svmr_bounds.symbolic.exact import number
from svmr_solver import kernels


def table_problem(
    path: Path,
    target: str | None = None,
    kernel: str = "gaussian",
    gamma: str | None = None,
    epsilon: str | None = None,
) -> Problem:
    """Predict one column from the others, which are standardised so that their units do not matter."""
    frame = _read(path)
    target = frame.columns[-1] if target is None else target
    if target not in frame:
        raise ValueError(f"{path} has no column {target!r}; its columns are {', '.join(frame.columns)}")
    X, y, _ = read_table(frame.drop(columns=target), frame[[target]])
    spread = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
    return Problem.from_data(
        (X - X.mean(axis=0)) / spread, y, _kernel(kernel, gamma), epsilon, name=path.stem
    )


def _read(path: Path) -> pd.DataFrame:
    try:
        frame = pd.read_csv(path, skipinitialspace=True)
    except ValueError as error:
        raise ValueError(f"{path} is not a comma-separated table in UTF-8: {str(error).strip()}") from None
    if not frame.index.equals(pd.RangeIndex(len(frame))):
        raise ValueError(
            f"{path} has more fields in its rows than in its first line, which must name the columns"
        )
    # Messages count rows from 1, and a spreadsheet's empty margins are no data.
    frame = (
        frame.set_axis(frame.index + 1).dropna(how="all").dropna(how="all", axis=1).rename(columns=str.strip)
    )
    if frame.shape[1] < 2:
        raise ValueError(f"{path} needs rows of two or more columns, separated by commas")
    if pd.to_numeric(frame.columns, errors="coerce").notna().all():
        raise ValueError(f"the first line of {path} holds numbers; it must name the columns")
    if unnamed := [place for place, name in enumerate(frame.columns, 1) if name.startswith("Unnamed: ")]:
        raise ValueError(f"column {unnamed[0]} of {path} has no name in the first line; name it or remove it")
    return frame


def _kernel(name: str, gamma: str | None) -> kernels.Kernel | None:
    if name == "gaussian":
        return None if gamma is None else kernels.Gaussian(float(number(gamma, "gamma", above=0)))
    if gamma is not None:
        raise ValueError(f"--gamma is for the Gaussian kernel; got --kernel {name}")
    return kernels.Linear()
