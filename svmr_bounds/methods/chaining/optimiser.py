"""The search for a chaining certificate, in floats and logarithms. Nothing here is trusted.

The chains and the counts of shells come from fixed lists. The least bound over a fixed family moves
the right way with m, δ and each constant, as every member of it does.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from decimal import Context, Decimal
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from svmr_bounds.methods import profiles
from svmr_bounds.methods.chaining import checker, shells
from svmr_bounds.methods.chaining.nets import Indices, Nets, samples
from svmr_bounds.methods.protocol import InvalidCertificate, NotApplicable, Query
from svmr_bounds.methods.search import Array, choose_lam, log, log_lam_range, minimise_each
from svmr_bounds.symbolic.balls import precise

# Of δ, for the comparison function: by Bernstein's inequality, and by Markov's, which pays 1/δ for it.
_SHARES = (Fraction(1, 2), Fraction(15, 16))
_LOG_2, _LOG_3 = math.log(2), math.log(3)


class _Choice(NamedTuple):
    log_bound: float
    shells: int
    start: int


@precise()
def find_certificate(query: Query) -> checker.ChainingCertificate:
    """Return the best certificate of the family."""
    with np.errstate(all="ignore"):
        nets = Nets(query)
        log_lams = _log_lams(query)
        # Each of the two bounds on the comparison function has a valley of its own.
        bernstein, markov = _log_comparisons(query, log_lams)
        useful = [bernstein, markov] if (markov < bernstein).any() else [bernstein]
        choices = [
            _Landscape(query, nets, log_lams, *each).best() for each in zip(useful, _SHARES, strict=False)
        ]
        _, count, start = best = min(choices)
        which = choices.index(best)
        log_scales = nets.log_scales(_t(query, _SHARES[which], [count])[0], start)
    # Rounded up, since a profile may be infinite just below the place where the search read it.
    scales = tuple(_decimal(scale + 1e-10) for scale in log_scales)
    share = (1 - _SHARES[which]) / count
    try:
        log_slope = float(checker.chain(query, scales, share)[1].log())
    except InvalidCertificate as error:
        raise NotApplicable("needs a bound on log N(η) that can be evaluated at its scales") from error

    def log_offset(log_lam: Array) -> Array:
        comparison = _log_comparisons(query, log_lam)[which]
        return np.asarray(np.logaddexp(comparison, _log_shells(query, count, log_slope, log_lam)))

    lam = choose_lam(query, log_offset)
    log_unit = log_slope - log(lam)
    log_top = (log(query.assumptions.M) - log(lam)) / 2 + 1e-10
    radii = tuple(_decimal(log_unit + radius) for radius in shells.log_radii(count, log_top - log_unit))
    return _with_excess(
        query, checker.ChainingCertificate(lam, scales, radii, _SHARES[which], share, Decimal(0))
    )


@dataclasses.dataclass(frozen=True)
class _Landscape:
    """The bound as a function of the count of shells and the start of the chain, the rest at its best."""

    query: Query
    nets: Nets
    log_lams: Array
    log_comparison: Array
    comparison_share: Fraction

    def best(self) -> _Choice:
        """Zoom in on the start, then walk downhill."""
        start = self.nets.top - 1
        for stride in (4096, 1024, 256, 64, 16, 4):
            start = self._least([32], self._below_top(start + stride * np.arange(-7, 8))).start
        best = self._least(shells.COUNTS, np.array([start]))
        while True:
            # The bound ripples as the finest scale moves on and off its best place, so look widely.
            place, starts = shells.COUNTS.index(best.shells), self._below_top(best.start + np.arange(-16, 17))
            nearby = self._least(shells.COUNTS[max(place - 1, 0) : place + 2], starts)
            if not nearby.log_bound < best.log_bound - 1e-9:
                # The entropy drops to 0 at the top, which makes a minimum of its own.
                return min(best, self._least(shells.COUNTS, np.array([self.nets.top])))
            best = nearby

    def _below_top(self, starts: Indices) -> Indices:
        return np.unique(np.clip(starts, self.nets.bottom, self.nets.top - 1))

    def _least(self, counts: Sequence[int], starts: Indices) -> _Choice:
        given = self.query.assumptions
        log_rates, log_slopes = self.nets.best(_t(self.query, self.comparison_share, counts), starts)

        def log_offset(log_lam: Array) -> Array:
            rows = zip(counts, log_slopes[..., None], log_lam, strict=True)
            comparison = np.interp(log_lam, self.log_lams, self.log_comparison)
            return np.asarray(np.logaddexp(comparison, [_log_shells(self.query, *row) for row in rows]))

        low, high = (np.full(log_rates.shape, end) for end in self.log_lams[[0, -1]])
        _, offsets = minimise_each(log_offset, low, high, tolerance=2e-3, points=17)
        offsets = np.logaddexp(offsets, _LOG_2 + log(given.M) + log_rates - _LOG_3)
        roots = _log_root(offsets, (_LOG_2 + log(given.c_alpha) + log_rates) / 2, float(given.alpha) / 2)
        roots[np.isnan(roots)] = np.inf
        row, column = np.unravel_index(roots.argmin(), roots.shape)
        return _Choice(roots[row, column], counts[int(row)], int(starts[column]))


def _log_lams(query: Query) -> Array:
    return (
        samples(*log_lam_range(query), 2 * query.log_m + 40)
        if query.lam is None
        else np.array([log(query.lam)])
    )


def _t(query: Query, comparison_share: Fraction, counts: Sequence[int]) -> Array:
    return np.asarray(np.log(np.divide(counts, float(1 - comparison_share))) - log(query.delta))


def _log_shells(query: Query, count: int, log_slope: Array | float, log_lam: Array) -> Array:
    """Return the cost of the worst shell."""
    log_unit = 2 * log_slope - log_lam
    return log_unit + shells.log_cost(count, (log(query.assumptions.M) - log_unit) / 2)


def _log_comparisons(query: Query, log_lam: Array) -> Array:
    """Return U by each of the checker's two inequalities, as two rows."""
    given = query.assumptions
    t_bernstein, t_markov = (-math.log(share) - log(query.delta) for share in _SHARES)

    def bernstein(moment: Array, top: Array | float, t: float) -> Array:
        rate = math.log(t) - query.log_m
        return np.asarray(np.logaddexp((_LOG_2 + moment + rate) / 2, top + rate - _LOG_3))

    D = np.clip(profiles.log_approximation(given, log_lam), -1e6, 1e6)
    reach, p = log(given.kappa) + (D - log_lam) / 2, 2 - float(given.alpha)
    clipped = log(given.c_alpha) + float(given.alpha) * D
    whole = p * np.logaddexp(clipped / p, (math.log(2 / 5) + reach + D) / p)
    return np.array(
        [
            np.logaddexp(bernstein(whole, np.logaddexp(log(given.M), reach), t_bernstein), D),
            np.logaddexp(
                bernstein(clipped, _LOG_2 + log(given.M), math.log(8) + t_markov),
                D + math.log(8 / 7) + t_markov,
            ),
        ]
    )


def _with_excess(query: Query, draft: checker.ChainingCertificate) -> checker.ChainingCertificate:
    """Fill in the level, a hair above the root of the inequality that the checker will see."""
    known = checker.inequality(query, draft)
    offset = known.approximation + known.comparison + known.constant + known.shells
    if not offset.is_finite():
        raise NotApplicable("needs a finite bound on D(λ)")
    log_offset, log_factor = (np.array(float(part.log())) for part in (offset, known.factor))
    root = float(_log_root(log_offset, log_factor, float(known.exponent)))
    return dataclasses.replace(draft, excess=_decimal(root + 1e-10))


def _log_root(log_offset: Array, log_factor: Array, exponent: float) -> Array:
    """Solve x = offset + factor·x^exponent by Newton's method, from within a factor of 4."""
    x = np.maximum(log_offset, log_factor / (1 - exponent))
    for _ in range(6):
        term = log_factor + exponent * x
        image = np.logaddexp(log_offset, term)
        x = x + (image - x) / (1 - exponent * np.exp(term - image))
    return np.asarray(x)


def _decimal(logarithm: float) -> Decimal:
    return Context(12).exp(Decimal(logarithm))
