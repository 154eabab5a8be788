"""Rows of a symmetric matrix that are held in memory."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from svmr_solver import simd
from svmr_solver.gram.tiles import Floats
from svmr_solver.inputs import Array, Indices
from svmr_solver.machine import available_memory, compiled, in_parallel

READ_WORK = 30  # an entry read from memory, in multiply-adds
CACHE_BYTES = 2**30


class Stored:
    """The matrix whose entry (i, j) is values[slots[i], places[j]]."""

    def __init__(self, values: Floats, slots: Indices, places: Indices) -> None:
        self.values, self.slots, self.places = values, slots, places
        self.is_exact = values.dtype == np.float64

    def fetch(self, rows: Indices) -> np.typing.NDArray[np.bool_]:
        """Return which of these rows are held."""
        return self.slots[rows] >= 0

    def product(self, rows: Indices, coef: Array) -> Array:
        """Return coef @ matrix[rows]."""
        slots, width = self.slots[rows], self.values.shape[1]
        total = np.zeros(width)
        in_parallel(
            lambda first, last: _add_rows(self.values, slots, coef, first, total[first:last]),
            width,
            width * len(rows) * READ_WORK,
        )
        return total[self.places]

    def fill(self, out: Floats, rows: Indices) -> None:
        """Write matrix[rows, rows] to the top left of `out`."""
        slots, places = self.slots[rows], self.places[rows]
        in_parallel(
            lambda first, last: _gather(self.values, slots[first:last], places, out[first:last]),
            len(rows),
            len(rows) * self.values.shape[1] * READ_WORK,
        )


class RowCache(Stored):
    """Rows that `compute(out, rows)` writes on demand. The first to come stay until the fit ends.

    The solver sweeps its rows in turn, so evicting the oldest would evict the next one needed.
    """

    def __init__(self, m: int, dtype: DTypeLike, compute: Callable[[Floats, Indices], None]) -> None:
        width = simd.padded(m, dtype)
        capacity = int(min(CACHE_BYTES, available_memory() / 2)) // (width * np.dtype(dtype).itemsize)
        super().__init__(simd.aligned((min(capacity, m), width), dtype), np.full(m, -1), np.arange(m))
        self.compute, self.used = compute, 0

    def fetch(self, rows: Indices) -> np.typing.NDArray[np.bool_]:
        """Store as many of these rows as fit; return which are held."""
        new = rows[self.slots[rows] < 0][: len(self.values) - self.used]
        self.compute(self.values[self.used : self.used + len(new)], new)
        self.slots[new] = self.used + np.arange(len(new))
        self.used += len(new)
        return super().fetch(rows)


@compiled
def _add_rows(values: Floats, rows: Indices, coef: Array, first: int, total: Array) -> None:
    # Four rows at once keep four streams from memory in flight.
    last = len(rows) - len(rows) % 4
    for j in range(0, last, 4):
        p, q = values[rows[j], first:], values[rows[j + 1], first:]
        r, s = values[rows[j + 2], first:], values[rows[j + 3], first:]
        a, b, c, d = coef[j], coef[j + 1], coef[j + 2], coef[j + 3]
        for i in range(len(total)):
            total[i] += a * p[i] + b * q[i] + c * r[i] + d * s[i]
    for j in range(last, len(rows)):
        for i in range(len(total)):
            total[i] += coef[j] * values[rows[j], first + i]


@compiled
def _gather(values: Floats, rows: Indices, columns: Indices, out: Floats) -> None:
    for i in range(len(rows)):
        row = values[rows[i]]
        for j in range(len(columns)):
            out[i, j] = row[np.uintp(columns[j])]
