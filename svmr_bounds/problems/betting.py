"""An upper confidence limit for the mean of a bounded loss. The proof is in docs/proofs/certify.md."""

import math

import numpy as np
from flint import arb
from numpy.typing import NDArray

from svmr_bounds.symbolic.balls import precise

_GRID_BITS = 10
_BISECTIONS = 50


def upper_limit(losses: NDArray[np.float64], ceiling: float, delta: arb) -> float:
    """Bound the mean of independent copies of a loss in [0, ceiling], with confidence 1 − δ.

    A gambler stakes a fixed share of their wealth, at every row, on the loss being below μ. If the
    true mean is μ or more the game is at best fair, so a wealth of 1/δ rules such means out.
    """
    values, counts = np.unique(np.minimum(_coarsen(losses), ceiling), return_counts=True)
    stakes = 0.5 ** np.arange(len(losses).bit_length() // 2 + 3)
    # The margin covers the rounding of the search, so that the check in balls passes.
    goal = float((len(stakes) / delta).log()) + 1e-6

    low, high = 0.0, ceiling
    for _ in range(_BISECTIONS):
        mean = math.sqrt(low * high) if low else high / 1024
        if mean >= high:
            break
        with np.errstate(divide="ignore"):
            gains = np.log1p(np.outer(stakes, (mean - values) / (ceiling - mean))) @ counts
        low, high = (low, mean) if np.logaddexp.reduce(gains) >= goal else (mean, high)

    is_proven = high < ceiling and _wealth(high, values, counts, stakes, ceiling) * delta >= 1
    return high if is_proven else ceiling


def _coarsen(losses: NDArray[np.float64]) -> NDArray[np.float64]:
    """Round up to a few significant bits, so that the check costs the same for any number of rows."""
    mantissas, exponents = np.frexp(losses)
    return np.asarray(np.ldexp(np.ceil(np.ldexp(mantissas, _GRID_BITS)), exponents - _GRID_BITS))


@precise()
def _wealth(
    mean: float,
    values: NDArray[np.float64],
    counts: NDArray[np.intp],
    stakes: NDArray[np.float64],
    ceiling: float,
) -> arb:
    returns = [(arb(mean) - value) / (arb(ceiling) - mean) for value in values.tolist()]
    total = arb(0)
    for stake in map(arb, stakes.tolist()):
        factors = ((1 + stake * gain) ** times for gain, times in zip(returns, counts.tolist(), strict=True))
        total += math.prod(factors, start=arb(1))
    return total / len(stakes)
