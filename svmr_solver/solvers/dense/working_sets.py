"""One round of descent on the rows that can still move, a block of them at a time."""

import numpy as np

from svmr_solver.dual import balanced
from svmr_solver.inputs import Array, Indices
from svmr_solver.solvers.dense import barrier, pairs
from svmr_solver.solvers.dense.block import Block
from svmr_solver.solvers.dense.point import Point

_BLOCK_ROWS = 2047  # 16 MB of float32, which a processor's last cache holds
_NEW_ROWS = 768  # that each round adds to the free rows
# By what factor violations must shrink in a block of all rows, of all active rows, and of some.
_WHOLE_GOAL = 1e-4
_BLOCK_GOAL = 0.1
_SWEEP_GOAL = 0.2
_MOST_SWEEPS = 4
_MOMENTUM = 0.7
_SWEEP_SLACK = 1e-4  # the share of the allowed gap that one exact block of a sweep may leave
_NEARLY = 1 - 1e-13  # restoring Σa = 0 moves a coefficient off its bound by a rounding error


class Round:
    """Optimises the free rows and the worst of the others. `exactly` picks float64 and the barrier method."""

    def __init__(self, point: Point, exactly: bool) -> None:
        self.point, self.dual, self.exactly = point, point.dual, exactly
        self.epsilon, self.intercept = point.narrowed_epsilon(), point.gap.intercept
        self.needed = 0.5 * point.goal / point.gap.relative  # the factor by which the gap has yet to shrink
        self.coef, self.fitted, self.work = point.coef.copy(), point.fitted.copy(), 0.0
        self.active = self._active_rows()

    def run(self, rng: np.random.Generator) -> None:
        """Move the point, and count the cost in `work`."""
        is_stale = np.ones(len(self.coef), dtype=bool)
        if len(self.active) <= (barrier.MOST_ROWS if self.exactly else _BLOCK_ROWS):
            is_whole = len(self.active) == len(self.coef)
            self._descend(self.active, max(_WHOLE_GOAL if is_whole else _BLOCK_GOAL, self.needed))
        else:
            self._sweep(rng)
            is_stale[self.active] = False
        self._update(np.flatnonzero(is_stale), self.coef - self.point.coef)
        self.point.move(self.coef, self.fitted)

    def _active_rows(self) -> Indices:
        m, free = len(self.coef), _is_free(self.coef, self.dual.box)
        count = int(np.count_nonzero(free))
        # While nearly every support vector is free, the rows still outside are likely to become free too.
        growth = 1.2 + 3 * (count / (np.count_nonzero(self.coef) + 1)) ** 4
        count = int(growth * count + max(_NEW_ROWS, m // 50)) | 63  # with the border, whole packs
        if m <= count or (self.exactly and m <= min(1.6 * count, barrier.MOST_ROWS)):
            return np.arange(m)
        up, down = self._violations(slice(None))
        priority = np.where(free, np.inf, np.maximum(up, down))
        priority[[up.argmax(), down.argmax()]] = np.inf  # with these two there is always a step to take
        return _largest(priority, count)

    def _sweep(self, rng: np.random.Generator) -> None:
        """Visit the active rows in blocks, keeping only their own values up to date.

        The worst rows err alike, and a block of those alone overshoots elsewhere. So blocks are drawn at
        random, favouring the rows that are wrong and those that have waited. After a sweep that ran out,
        every other block is one such row's neighbourhood: rows that are nearly alike can only move together.
        """
        active, box = self.active, self.dual.box[self.active]
        waited, enough = np.ones(len(active)), None
        stride, self.point.stride = self.point.stride, None
        for visit in range(_MOST_SWEEPS * len(active) // _BLOCK_ROWS):
            if self.dual.fit_intercept and len(free := active[_is_free(self.coef[active], box)]):
                self.intercept += np.mean(self._residual(free) - self.epsilon * np.sign(self.coef[free]))
            violation = np.maximum(np.maximum(*self._violations(active)), 0.0)
            total = np.sum(violation * box)
            enough = max(_SWEEP_GOAL, self.needed) * total if enough is None else enough
            if total <= enough:
                return
            if visit == 0 and stride is not None:
                self._coast(stride)
            urgency = rng.random(len(active)) * waited**2 * np.sqrt(violation)
            is_local = visit % 2 == 1 and stride is not None
            chosen = _largest(self._closeness(active[urgency.argmax()]) if is_local else urgency, _BLOCK_ROWS)
            waited[chosen] = 0
            waited += 1
            before = self.coef.copy()
            self._descend(active[chosen], _SWEEP_GOAL)
            self._update(active, self.coef - before)
        self.point.stride = self.coef - self.point.coef

    def _closeness(self, row: int) -> Array:
        """Rank the active rows by their angle to `row` in the kernel's space."""
        values = self.point.gram.product(np.array([row]), np.ones(1), self.active)
        return np.asarray(np.abs(values) / np.sqrt(np.abs(self.point.diagonal[self.active]) + 1e-300))

    def _coast(self, stride: Array) -> None:
        """Carry the free rows on along the last round's stride: sweeps that run out repeat themselves."""
        coef, box, sign = self.coef, self.dual.box, np.sign(self.coef)
        step = _is_free(coef, box) * (sign * np.clip(sign * (coef + _MOMENTUM * stride), 0, box) - coef)
        step = balanced(step) if self.dual.fit_intercept else step
        self.coef = np.clip(coef + step, -box, box)
        self._update(self.active, step)

    def _descend(self, rows: Indices, goal: float) -> None:
        point, dual = self.point, self.dual
        matrix = point.gram.block(rows, np.float64 if self.exactly else np.float32)
        slack = 0.3 * point.goal * max(point.lower_bound, 1e-12 * point.gap.primal)
        if len(rows) < len(self.active):  # the free rows outside the block feel the square root of its gap
            slack *= _SWEEP_SLACK
        block = Block(
            matrix,
            self.coef[rows],
            self._residual(rows),
            dual.box[rows],
            self.epsilon,
            dual.fit_intercept,
            goal,
            slack,
        )
        self.coef[rows], work = (barrier if self.exactly else pairs).minimise(block)
        self.work += work + matrix.size * point.gram.work

    def _update(self, rows: Indices, change: Array) -> None:
        moved, rough = np.flatnonzero(change), not self.exactly and self.point.is_gentle(change)
        self.fitted[rows] += self.point.gram.product(moved, change[moved], rows, rough)
        self.work += len(rows) * len(moved) * self.point.gram.work

    def _residual(self, rows: Indices | slice) -> Array:
        return self.dual.y[rows] - self.fitted[rows] - self.intercept

    def _violations(self, rows: Indices | slice) -> tuple[Array, Array]:
        """Return the rates at which raising, and lowering, each coefficient would gain."""
        coef, box, residual = self.coef[rows], _NEARLY * self.dual.box[rows], self._residual(rows)
        up = np.where(coef < box, residual - np.where(coef >= 0, self.epsilon, -self.epsilon), -np.inf)
        down = np.where(coef > -box, np.where(coef > 0, self.epsilon, -self.epsilon) - residual, -np.inf)
        return up, down


def _is_free(coef: Array, box: Array) -> np.typing.NDArray[np.bool_]:
    return np.asarray((coef != 0) & (np.abs(coef) < _NEARLY * box))


def _largest(values: Array, count: int) -> Indices:
    return np.sort(np.argpartition(values, -count)[-count:])
