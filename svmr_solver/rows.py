"""Training rows reduced to the distinct ones that carry weight."""

from typing import NamedTuple

import numpy as np

from svmr_solver.inputs import Array, Indices


class Rows(NamedTuple):
    """Row `kept[i]` falls in group `group[i]`, which row `first[group[i]]` stands for."""

    kept: Indices
    group: Indices
    first: Indices

    def total(self, values: Array) -> Array:
        """Sum one value a training row over each group."""
        return np.asarray(np.bincount(self.group, values[self.kept]), dtype=np.float64)

    def wide_total(self, values: Array) -> np.typing.NDArray[np.longdouble]:
        """Return `total` in long double."""
        starts = np.flatnonzero(np.diff(self.group, prepend=-1))
        return np.add.reduceat(values[self.kept].astype(np.longdouble), starts)

    def share(self, totals: Array, weights: Array) -> Array:
        """Split one value a group among its rows, in proportion to their weights."""
        values = np.zeros(len(weights))
        values[self.kept] = totals[self.group] * (weights[self.kept] / self.total(weights)[self.group])
        return values


def distinct_rows(X: Array, y: Array, weights: Array) -> Rows:
    """Group equal rows (x, y) of positive weight, in the order of a hash of x.

    So a fit depends neither on the rows' order nor on whether a row is repeated or weighted.
    """
    kept = np.flatnonzero(weights)
    keys = _hash(X)[kept]
    order = np.argsort(keys)
    starts = np.ones(len(kept), dtype=bool)
    sorted_keys = keys[order]
    ties = np.flatnonzero(sorted_keys[1:] == sorted_keys[:-1])
    if len(ties):
        order = np.lexsort((y[kept], keys))
        before, after = kept[order[ties]], kept[order[ties + 1]]
        starts[ties + 1] = (y[before] != y[after]) | (X[before] != X[after]).any(axis=1)
    kept = kept[order]
    return Rows(kept, np.cumsum(starts) - 1, kept[starts])


def _hash(X: Array) -> np.typing.NDArray[np.uint64]:
    bits = X.view(np.uint64)
    multipliers = np.cumprod(np.full(X.shape[1], 0x9E3779B97F4A7C15, dtype=np.uint64))
    # Round numbers differ in their high bits only, which a product alone would lose.
    return np.asarray((bits ^ (bits >> np.uint64(32))) @ multipliers)
