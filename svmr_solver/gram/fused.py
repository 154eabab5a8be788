"""Blocks and products for the kernels that `tiles` computes from their formula."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from svmr_solver import clausen, kernels, simd
from svmr_solver.gram import tiles
from svmr_solver.gram.tiles import Floats
from svmr_solver.inputs import Array
from svmr_solver.machine import in_parallel

_PROFILE_WORK = 16  # the cost of an entry beyond its d multiply-adds
_CACHED_BYTES = 2**18  # of centres, which every pack of points reads again


class Formula(NamedTuple):
    """A kernel as compiled code sees it. It computes in the precision of the points that it is given."""

    family: int
    constants: tuple[float, ...]

    def work(self, d: int) -> int:
        """Return the cost of one float32 entry in d dimensions."""
        return d + _PROFILE_WORK + 2 * len(self.constants)

    def product(self, points: Floats, centres: Floats, coef: Array) -> Array:
        """Return K(points, centres) coef, never storing the matrix."""
        dtype, count = points.dtype, len(points)
        if not count or not len(coef):
            return np.zeros(count)
        constants, weights, lanes = np.array(self.constants, dtype), coef.astype(dtype), simd.lanes(dtype)
        total = np.zeros(simd.padded(count, dtype))
        stride = max(64, _CACHED_BYTES // points[0].nbytes)

        def task(first: int, last: int) -> None:
            panels = _panels(points[first * lanes : last * lanes])
            part = np.empty((1, (last - first) * lanes), dtype)
            for j in range(0, len(centres), stride):
                some = slice(j, j + stride)
                tiles.evaluate(self.family, constants, panels, centres[some], weights[some], part)
                total[first * lanes : last * lanes] += part[0]

        in_parallel(task, len(total) // lanes, self._work(points, centres))
        return total[:count]

    def filler(self, points: Floats) -> Callable[[Floats, Floats], None]:
        """Return `fill(out, centres)`, which writes K(centres, points) to rows that are whole packs wide."""
        constants, panels = np.array(self.constants, points.dtype), _panels(points)

        def fill(out: Floats, centres: Floats) -> None:
            def task(first: int, last: int) -> None:
                rows = out[first:last]
                values = rows if rows.dtype == points.dtype else np.empty_like(rows, points.dtype)
                tiles.tabulate(self.family, constants, panels, centres[first:last], values)
                if values is not rows:
                    rows[:, : len(points)] = values[:, : len(points)]

            in_parallel(task, len(centres), self._work(points, centres))

        return fill

    def _work(self, points: Floats, centres: Floats) -> int:
        return len(points) * len(centres) * self.work(points.shape[1]) * int(points.itemsize) // 4


def formula_of(kernel: kernels.Kernel) -> Formula | None:
    """Return the kernel's compiled form. A subclass has none, since it may redefine the values."""
    if type(kernel) is kernels.Gaussian:
        return Formula(tiles.GAUSSIAN, (-kernel.gamma * tiles.LOG2_E,))
    if type(kernel) is kernels.Matern:
        return Formula(tiles.MATERN, (kernel.rate, float(kernel.nu > 1), (kernel.nu > 2) / 3))
    if type(kernel) is kernels.Linear:
        return Formula(tiles.POLYNOMIAL, (1.0, 0.0, 1))
    if type(kernel) is kernels.Polynomial:
        return Formula(tiles.POLYNOMIAL, (kernel.gamma, kernel.coef0, kernel.degree))
    if type(kernel) is kernels.PeriodicSobolev:
        polynomial, *singular = clausen.series(2 * kernel.order)
        return Formula(tiles.PERIODIC, (*singular, *polynomial[::-1]))
    return None


def _panels(points: Floats) -> Floats:
    """Return the points transposed pack by pack, the last pack filled up with zeros."""
    (count, d), lanes = points.shape, simd.lanes(points.dtype)
    panels = simd.aligned((math.ceil(count / lanes), d, lanes), points.dtype)
    whole, rest = divmod(count, lanes)
    panels[:whole] = points[: count - rest].reshape(whole, lanes, d).transpose(0, 2, 1)
    if rest:
        panels[whole] = 0
        panels[whole, :, :rest] = points[count - rest :].T
    return panels
