"""A distribution function and its iterated integrals as piecewise polynomials, for fast work in floats."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import PPoly

from svmr_solver.inputs import Array

_DEGREE = 6
_MAX_PANELS = 2000
_NODES = (1 - np.cos(np.linspace(0, np.pi, 2 * _DEGREE + 1))) / 2  # every other one is held out


class Primitives:
    """The k-th integral of F from `low` up to any z, for k = 0, 1, 2. F is 0 below low and 1 above high."""

    def __init__(self, cdf: Callable[[Array], Array], low: float, high: float) -> None:
        span = high - low
        starts, widths = low + span * np.arange(64) / 64, np.full(64, span / 64)
        # Past each end, one constant panel that the polynomials extend without limit.
        kept_starts = [np.array([low - span, high])]
        kept = [np.outer(np.arange(_DEGREE + 1) == _DEGREE, [0.0, 1.0])]
        while len(starts):
            values = cdf(starts + widths * _NODES[:, None])
            if not np.isfinite(values).all():
                raise ValueError("the noise's cdf gives NaN inside its support")
            fit = np.polyfit(_NODES[::2], values[::2], _DEGREE)
            error = np.abs(np.vander(_NODES[1::2], _DEGREE + 1) @ fit - values[1::2]).max(axis=0)
            rough = (error * widths > 1e-15 * span) & (widths > 1e-12 * max(span, abs(low), abs(high)))
            rough &= len(starts) < _MAX_PANELS
            kept_starts.append(starts[~rough])
            kept.append(fit[:, ~rough] / widths[~rough] ** np.arange(_DEGREE, -1, -1)[:, None])
            starts = np.concatenate([starts[rough], starts[rough] + widths[rough] / 2])
            widths = np.tile(widths[rough] / 2, 2)
        breaks = np.concatenate(kept_starts)
        order = np.argsort(breaks)
        self.cdf = PPoly(np.hstack(kept)[:, order], np.append(breaks[order], high + span))
        self.first, self.second = self.cdf.antiderivative(), self.cdf.antiderivative(2)

    def __call__(self, z: Array) -> tuple[Array, Array, Array]:
        return self.cdf(z), self.first(z), self.second(z)
