"""The solver for kernels with no structure to exploit."""

from svmr_solver.solvers.dense.solver import solve

__all__ = ["solve"]
