"""All that must be trusted of the chaining bound. It follows Theorem 1 of docs/proofs/chaining.md."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from itertools import accumulate, pairwise

import sympy
from flint import arb

from svmr_bounds.methods import profiles
from svmr_bounds.methods.protocol import Query, Verified, require
from svmr_bounds.symbolic.balls import ball, power


@dataclass(frozen=True)
class ChainingCertificate:
    """The free choices of the proof.

    Attributes
    ----------
    lam
        The regularisation parameter.
    scales
        The falling radii η₀ > … > η_J of the nets of the unit ball.
    radii
        The outer radii R₁ < … < R_K of the shells in which the fit may lie.
    comparison_share, shell_share
        The fractions of δ spent on the comparison function, and on each shell.
    excess
        A level x that the excess risk is claimed not to pass.
    """

    lam: sympy.Expr
    scales: tuple[Decimal, ...]
    radii: tuple[Decimal, ...]
    comparison_share: Fraction
    shell_share: Fraction
    excess: Decimal


@dataclass(frozen=True)
class Inequality:
    """The excess x obeys x ≤ approximation + comparison + constant + shells + factor·x^exponent."""

    approximation: arb
    comparison: arb
    constant: arb
    shells: arb
    factor: arb
    exponent: arb
    rests_on: tuple[str, ...]


def check(query: Query, certificate: ChainingCertificate) -> Verified:
    """Return the bound that the certificate proves."""
    known, x = inequality(query, certificate), arb(str(certificate.excess))
    terms = {
        "approximation": known.approximation,
        "comparison": known.comparison,
        "coarsest net": known.constant + known.factor * x**known.exponent,
        "finer nets": known.shells,
    }
    # One shell's x ≤ u + A·x^(α/2) could have u < 0, and then a small x passes this test while larger
    # ones solve it. Here u is the largest over the shells, and the first shell makes that positive.
    require(x > 0 and x >= sum(terms.values()), "its excess is below a solution of the inequality")
    return Verified(certificate.lam, terms, known.rests_on)


def inequality(query: Query, certificate: ChainingCertificate) -> Inequality:
    """Return the inequality that holds with confidence 1 − δ."""
    given, m, lam = query.assumptions, arb(query.m), ball(certificate.lam)
    M, alpha, c_alpha = map(ball, (given.M, given.alpha, given.c_alpha))
    radii = [arb(0), *(arb(str(radius)) for radius in certificate.radii)]
    first, each = Fraction(certificate.comparison_share), Fraction(certificate.shell_share)
    require(lam > 0, "λ must be positive")
    require(all(inner < outer for inner, outer in pairwise(radii)), "the radii must rise from 0")
    require(lam * radii[-1] ** 2 >= M, "the last radius must reach √(M/λ)")
    require(first > 0 and each > 0, "the shares of δ must be positive")
    require(first + each * len(certificate.radii) <= 1, "the shares of δ add up to more than 1")

    D, source = profiles.approximation(given, lam)
    comparison = arb.min(*comparisons(query, lam, D, first))
    level, slope, sources = chain(query, certificate.scales, each)
    shells = reduce(arb.max, (slope * outer - lam * inner**2 for inner, outer in pairwise(radii)))
    constant, factor = 2 * M * level / (3 * m), (2 * c_alpha * level / m).sqrt()
    return Inequality(D, comparison, constant, shells, factor, alpha / 2, ("kappa", source, *sources, "A3"))


def comparisons(query: Query, lam: arb, D: arb, share: Fraction) -> tuple[arb, arb]:
    """Return two bounds on U − D: by Bernstein's inequality alone, and with Markov's for the overshoot."""
    given, m, risk = query.assumptions, arb(query.m), ball(share) * ball(query.delta)
    M, kappa, alpha, c_alpha = map(ball, (given.M, given.kappa, given.alpha, given.c_alpha))

    def bernstein(moment: arb, top: arb, t: arb) -> arb:
        return (2 * moment * t / m).sqrt() + top * t / (3 * m)

    reach, p, clipped = kappa * (D / lam).sqrt(), 2 - alpha, c_alpha * power(D, alpha)
    whole = power(power(clipped, 1 / p) + power(2 * reach * D / 5, 1 / p), p)
    return (
        bernstein(whole, M + reach, -risk.log()),
        bernstein(clipped, 2 * M, -(risk / 8).log()) + D * (8 / (7 * risk) - 1),
    )


def chain(query: Query, scales: tuple[Decimal, ...], share: Fraction) -> tuple[arb, arb, list[str]]:
    """Return ℓ₀, the deviation S per unit of radius, and the assumptions that gave the entropies."""
    etas = [arb(str(scale)) for scale in scales]
    require(
        etas and all(a > b for a, b in pairwise([*etas, arb(0)])), "the scales must fall and stay positive"
    )
    entropies, sources = zip(*profiles.entropies(query.assumptions, etas), strict=True)
    t = -(ball(share) * ball(query.delta)).log()
    levels = [t + total for total in accumulate(entropies)]
    require(levels[-1].is_finite(), "the entropy is not finite at one of its scales")
    widths = [etas[0], *(coarse - fine for coarse, fine in pairwise(etas))]
    links = sum(width * (2 * level / query.m).sqrt() for width, level in zip(widths, levels, strict=True))
    return levels[0], links + 2 * etas[-1], sorted(set(sources) - {"kappa"})
