"""The search for a chaining certificate, in floats and logarithms. Nothing here is trusted.

The scales lie on one fixed lattice, and the chains and counts of shells come from fixed lists. The
least bound over a fixed family moves the right way with m, δ and each constant, as every member does.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from decimal import Context, Decimal
from fractions import Fraction
from functools import cache

import numpy as np
from numpy.typing import NDArray

from svmr_bounds.methods import profiles
from svmr_bounds.methods.chaining import checker, shells
from svmr_bounds.methods.protocol import NotApplicable, Query
from svmr_bounds.methods.search import Array, choose_lam, log, log_lam_range, minimise_each
from svmr_bounds.symbolic.balls import precise

Indices = NDArray[np.int64]

_STEP = 1 / 16  # of the lattices of log η and log λ
_MOST_SCALES = 256
_SHARE = Fraction(1, 2)  # of δ, for the comparison function
_LOG_2, _LOG_3 = math.log(2), math.log(3)


@precise()
def find_certificate(query: Query) -> checker.ChainingCertificate:
    """Return the best certificate of the family."""
    with np.errstate(all="ignore"):
        landscape = _Landscape(query)
        count, start = landscape.best()
        scales = tuple(_decimal(_STEP * index) for index in landscape.chain(count, start))
    share = (1 - _SHARE) / count
    log_slope = float(checker.chain(query, scales, share)[1].log())
    lam = choose_lam(
        query, lambda at: np.logaddexp(_log_comparison(query, at), landscape.log_shells(count, log_slope, at))
    )
    log_unit = log_slope - log(lam)
    log_top = (landscape.log_M - log(lam)) / 2 + 1e-10
    radii = tuple(_decimal(log_unit + radius) for radius in shells.log_radii(count, log_top - log_unit))

    draft = checker.ChainingCertificate(lam, scales, radii, _SHARE, share, Decimal(0))
    known = checker.inequality(query, draft)
    offset = known.approximation + known.comparison + known.constant + known.shells
    if not offset.is_finite():
        raise NotApplicable("needs a finite bound on D(λ)")
    root = _log_root(
        np.array(float(offset.log())), np.array(float(known.factor.log())), float(known.exponent)
    )
    return dataclasses.replace(draft, excess=_decimal(float(root) + 1e-10))


class _Landscape:
    """The bound as a function of the count of shells and the coarsest scale, the rest at its best."""

    def __init__(self, query: Query) -> None:
        given = query.assumptions
        self.query, self.log_M = query, log(given.M)

        # The top of the lattice is the first scale past κ, where one centre covers the ball.
        self.top = math.ceil(log(given.kappa) / _STEP + 1e-6)
        self.bottom = min(self.top, 0) - round((1.5 * query.log_m + 40) / _STEP)
        log_entropy = profiles.log_entropy(given, _lattice(self.bottom, self.top))
        # Divided by √m, every entropy that could be of use is within the range of floats.
        self.entropy = np.concatenate([[np.inf], np.exp(log_entropy - query.log_m / 2), [0]])
        # Below η₀/√m a finer net gains nothing.
        deep_enough = _chains()[0] * _STEP > query.log_m / 2 + 12
        self.chains = _chains()[:, : np.count_nonzero(~deep_enough) + 1]

        if query.lam is None:
            low, high = log_lam_range(query)
            low = max(low, high - 2 * query.log_m - 80)
            self.log_lams = _lattice(math.floor(low / _STEP), math.floor(high / _STEP) + 1)
        else:
            self.log_lams = np.array([log(query.lam)])
        self.log_comparison = np.clip(_log_comparison(query, self.log_lams), -1e6, 1e6)

    def best(self) -> tuple[int, int]:
        """Return the count of shells and the lattice point of η₀: zoom in, then walk downhill."""
        start, stride = self.top - 1, 4 ** math.ceil(math.log((self.top - self.bottom) / 8, 4))
        while stride > 1:
            start = self._least([32], start + stride * np.arange(-8, 9))[2]
            stride //= 4
        best = self._least(shells.COUNTS, np.array([start]))
        while True:
            # The bound ripples as the finest scale moves on and off its best place, so look widely.
            place = shells.COUNTS.index(best[1])
            nearby = self._least(shells.COUNTS[max(place - 1, 0) : place + 2], best[2] + np.arange(-16, 17))
            if not nearby[0] < best[0] - 1e-9:
                break
            best = nearby
        # The entropy drops to 0 at the top, which makes a minimum of its own.
        values = self.log_bounds(shells.COUNTS, np.array([self.top]))
        return best[1:] if best[0] < values.min() else (shells.COUNTS[values.argmin()], self.top)

    def chain(self, count: int, start: int) -> Indices:
        """Return the lattice points of the best chain from `start`."""
        slopes = self._slopes([count], np.array([start]))[1][0, 0]
        # Of the chains that tie, the shortest is the quickest to check.
        last, which = np.argwhere(slopes.min() * (1 + 1e-9) >= slopes.T)[0]
        return np.asarray(start - self.chains[which, : last + 1])

    def log_bounds(self, counts: Sequence[int], starts: Indices) -> Array:
        """Return the bound for each count (rows) and each start (columns)."""
        given, log_m = self.query.assumptions, self.query.log_m
        levels, slopes = self._slopes(counts, starts)
        log_slopes = np.log(slopes.min(axis=(2, 3))) + _STEP * starts
        log_rate = np.log(levels) - log_m / 2  # of ℓ₀/m

        def log_offset(log_lam: Array) -> Array:
            rows = zip(counts, log_slopes[..., None], log_lam, strict=True)
            comparison = np.interp(log_lam, self.log_lams, self.log_comparison)
            return np.asarray(np.logaddexp(comparison, [self.log_shells(*row) for row in rows]))

        low, high = (np.full(levels.shape, end) for end in self.log_lams[[0, -1]])
        _, offset = minimise_each(log_offset, low, high, tolerance=2e-3, points=17)
        offset = np.logaddexp(offset, _LOG_2 + self.log_M + log_rate - _LOG_3)
        roots = _log_root(offset, (_LOG_2 + log(given.c_alpha) + log_rate) / 2, float(given.alpha) / 2)
        return np.where(np.isnan(roots), np.inf, roots)

    def log_shells(self, count: int, log_slope: Array | float, log_lam: Array) -> Array:
        """Return the cost of the worst shell."""
        log_unit = 2 * log_slope - log_lam
        return log_unit + shells.log_cost(count, (self.log_M - log_unit) / 2)

    def _least(self, counts: Sequence[int], starts: Indices) -> tuple[float, int, int]:
        """Return the least bound with its count and its start, among starts below the top."""
        starts = np.unique(np.clip(starts, self.bottom, self.top - 1))
        values = self.log_bounds(counts, starts)
        row, column = np.unravel_index(values.argmin(), values.shape)
        return values[row, column], counts[row], int(starts[column])

    def _slopes(self, counts: Sequence[int], starts: Indices) -> tuple[Array, Array]:
        """Return ℓ₀/√m by count and start, and S/η₀ by count, start, chain and last scale."""
        log_m = self.query.log_m
        t = (np.log(np.divide(counts, float(1 - _SHARE))) - log(self.query.delta)) * math.exp(-log_m / 2)
        points = np.maximum(starts[:, None, None] - self.chains - self.bottom + 1, 0)
        levels = t[:, None, None, None] + self.entropy[points].cumsum(axis=-1)
        scales = np.exp(np.maximum(-_STEP * self.chains, -log_m / 2 - 40))
        widths = np.maximum(np.abs(np.diff(scales, prepend=0)), 1e-300)  # 0·∞ would be NaN
        links = (np.sqrt(2 * levels) * widths).cumsum(axis=-1) * math.exp(-log_m / 4)
        return levels[:, :, 0, 0], links + 2 * scales


def _lattice(start: int, stop: int) -> Array:
    return _STEP * np.arange(start, stop, dtype=np.float64)


@cache
def _chains() -> Indices:
    """Return how far each scale is below η₀ on the lattice, for each chain that is tried.

    Even steps suit an entropy like η^-2; for a slower one the steps should lengthen.
    """
    shapes = [(first, 1.0) for first in (6, 8, 10, 12, 14, 17, 22, 30)]
    shapes += [(first, 1.06) for first in (12, 14, 16, 19, 22)]
    shapes += [(first, 1.25) for first in (14, 17, 20, 24, 29, 35, 42, 52, 66)]
    steps = np.array(
        [np.minimum(first * growth ** np.arange(_MOST_SCALES - 1), 1e4) for first, growth in shapes]
    )
    return np.pad(steps.cumsum(axis=1).round().astype(np.int64), [(0, 0), (1, 0)])


def _log_comparison(query: Query, log_lam: Array) -> Array:
    """Return U: the approximation error with the sampling error of the comparison function."""
    given = query.assumptions
    alpha = float(given.alpha)
    D = np.maximum(profiles.log_approximation(given, log_lam), -1e6)
    reach = log(given.kappa) + (D - log_lam) / 2
    rate = math.log(-log(_SHARE * query.delta)) - query.log_m
    inside, outside = log(given.c_alpha) + alpha * D, math.log(2 / 5) + reach + D
    moment = (2 - alpha) * np.logaddexp(inside / (2 - alpha), outside / (2 - alpha))
    sampling = np.logaddexp((moment + _LOG_2 + rate) / 2, np.logaddexp(log(given.M), reach) + rate - _LOG_3)
    return np.asarray(np.logaddexp(D, sampling))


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
