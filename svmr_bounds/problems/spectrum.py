"""The spectrum of a problem, where it is known in closed form."""

from __future__ import annotations

from typing import TYPE_CHECKING

from svmr_bounds.paper.spectrum import Spectrum
from svmr_bounds.problems.mercer import mercer

if TYPE_CHECKING:
    from svmr_bounds.problems.problem import Problem


def spectrum_of(problem: Problem) -> Spectrum | None:
    """Return what the spectral bound needs to know of a problem, or None if that is not known."""
    basis = None if problem.is_finite else mercer(problem.kernel, problem.domain)
    return Spectrum(basis.law) if basis else None
