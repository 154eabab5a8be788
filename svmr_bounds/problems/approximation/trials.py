"""D(λ), computed from trial functions, for an f* of which only the values are known."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import sympy

from svmr_bounds.paper.assumptions import Basis
from svmr_bounds.problems.approximation.lines import Approximation, Lines, constant, power_law
from svmr_bounds.problems.approximation.smooth import recognise
from svmr_bounds.problems.subspace import Subspace
from svmr_solver.inputs import Array

if TYPE_CHECKING:
    from svmr_bounds.problems.synthetic import Synthetic


def trial_approximation(population: Synthetic) -> Approximation:
    """Return the profile of ridge fits to f*, with a power law if f* is recognised."""
    space = Subspace(population.kernel, population.domain)
    lines = _ridge_lines(population, space)
    bases = {"approximation": Basis("computed", "the least of the lines of ridge fits to f*, by quadrature")}
    if not lines.excesses[0]:
        bases["A1"] = Basis("computed", "a ridge fit has no excess risk at any node")
        return Approximation(sympy.S.One, constant(lines.slopes[0]), lines, bases)
    terms = recognise(population.f_star, space, population.domain)
    if terms is None:
        bases["A1"] = Basis("assumed", "no power law is known for all λ; the profile of D(λ) stands in")
        return Approximation(None, None, lines, bases)
    if len(terms) == 1:
        bases["A1"] = Basis("computed", "f* is in the kernel's space, to rounding: ‖f*‖²λ")
        return Approximation(sympy.S.One, constant(terms[0].constant * (1 + 1e-8)), lines, bases)
    bases["A1"] = Basis("computed", "f* is smooth but not 0 at x = 0, as the kernel's functions are")
    smoothness = population.noise.smoothness(population.epsilon)
    return Approximation(*power_law(terms, smoothness, lines), lines, bases)


def _ridge_lines(population: Synthetic, space: Subspace) -> Lines:
    X, weights, f_star = population.quadrature(1)
    features = space.features(X)
    mu, rotation = np.linalg.eigh(features.T @ (weights[:, None] * features))
    t = space.eigenvalues[0] * np.geomspace(1e-15, 1e3, 73)
    filtered = (rotation.T @ ((weights * f_star) @ features))[:, None] / (np.abs(mu)[:, None] + t)
    coef = np.column_stack([space.lift @ rotation @ filtered, np.zeros(len(space.centres))])

    def excess(refinement: int) -> Array:
        X, weights, f_star = population.quadrature(refinement)
        values = np.concatenate(
            [space.kernel(block, space.centres) @ coef for block in np.array_split(X, 16)]
        )
        return weights @ population.noise.excess(X, values - f_star[:, None], population.epsilon)

    # Twice the disagreement with the rule that the fits were made on stands for the quadrature's error.
    coarse, fine = excess(1), excess(2)
    sizes = np.sqrt(np.diagonal(space.gram)) @ np.abs(coef)
    norms = np.sum(coef * (space.gram @ coef), axis=0) + 1e-15 * sizes**2
    return Lines(1.001 * (fine + 2 * np.abs(fine - coarse)), norms)
