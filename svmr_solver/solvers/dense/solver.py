"""Cheap float32 rounds for as long as they pay, and then exact ones."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from svmr_solver.dual import Dual, Iterate
from svmr_solver.inputs import Array
from svmr_solver.solvers.dense import barrier
from svmr_solver.solvers.dense.point import Point
from svmr_solver.solvers.dense.working_sets import Round

_TIGHTEST = 1e-14  # the gap's own rounding
_ROUGH_GAIN = 1e-6  # by which float32 can shrink the gap before its errors show
_PRODUCTS_A_SETTLING = 30  # a long descent must not chase its own rounding errors
_FAR = 0.1  # a gap above which the free rows are far from settled
_ROUGH_PATIENCE = 8
_ROUND_WORK = 2e7  # Python's overhead, in multiply-adds


@np.errstate(over="ignore", invalid="ignore")  # the gap judges whatever comes of an overflow
def solve(dual: Dual, tol: float, max_iter: int | None, start: Array | None) -> Iterate:
    """Solve `dual` to the relative gap `tol` in at most `max_iter` rounds, or return the best point seen."""
    point, rng = Point(dual, max(tol, _TIGHTEST)), np.random.default_rng(0)
    if start is not None and start.any():
        start, support = _stretched(start, dual.box), np.flatnonzero(start)
        point.move(start, point.gram.product(support, start[support], rough=point.is_gentle(start)))
    rounds = 0
    for stage in (_rough_rounds, _exact_rounds):
        if point.best_gap > point.goal and rounds != max_iter:
            rounds += sum(1 for _ in itertools.islice(stage(point, rng), max_iter and max_iter - rounds))
            point.settle()
    return point.best._replace(iterations=rounds)


def _stretched(start: Array, box: Array) -> Array:
    """Scale up a start from a smaller C if most of its support was at the bounds, where it will stay."""
    ratios = np.abs(start / box)[start != 0]
    at_bound = np.count_nonzero(ratios > (1 - 1e-9) * ratios.max())
    return np.clip(start / ratios.max(), -box, box) if at_bound > len(ratios) / 2 + 1 else start


def _rough_rounds(point: Point, rng: np.random.Generator) -> Iterator[None]:
    """Go on until done, stuck, or more has been spent than an exact round would cost, if one would help."""
    if point.largest_entry > 1e15:  # too near the end of float32's range
        return
    progress, settled = _Progress(_ROUGH_PATIENCE), _Progress(patience=1)
    spent = settled_at = 0.0
    while progress.continues(point):
        if point.gap.relative <= max(point.goal, _ROUGH_GAIN * point.settled_gap):
            before = point.settled_gap
            point.settle()
            if point.settled_gap <= point.goal or point.settled_gap >= before:
                return
            progress = _Progress(_ROUGH_PATIENCE)
        product = len(point.coef) * np.count_nonzero(point.coef) * point.gram.work
        step = Round(point, exactly=False)
        # In blocks, the barrier method is quick to thin out the free rows, but slow to finish.
        would_help = len(step.active) <= barrier.MOST_ROWS or point.gap.relative > _FAR
        if would_help and spent > barrier.work(len(step.active)) + 5 * product:
            return
        step.run(rng)
        spent += step.work + _ROUND_WORK
        if spent > settled_at + _PRODUCTS_A_SETTLING * product:
            point.settle()
            settled_at = spent
            if settled.continues(point):  # records that were set by rounding errors do not count
                progress = _Progress(_ROUGH_PATIENCE)
        yield


def _exact_rounds(point: Point, rng: np.random.Generator) -> Iterator[None]:
    """Go on until done or stuck."""
    progress = _Progress(patience=3)
    while point.best_gap > point.goal and progress.continues(point):
        step = Round(point, exactly=True)
        step.run(rng)
        point.settle()
        yield
        if len(step.active) == len(point.coef) <= barrier.MOST_ROWS:  # that was the whole problem
            return


class _Progress:
    """Notices when neither the gap nor the dual value has set a record for some rounds."""

    def __init__(self, patience: int) -> None:
        self.patience, self.idle, self.gap, self.bound = patience, 0, math.inf, -math.inf

    def continues(self, point: Point) -> bool:
        gap, bound = point.gap.relative, point.lower_bound
        self.idle = 0 if gap < 0.9 * self.gap or bound - self.bound > 1e-12 * abs(bound) else self.idle + 1
        self.gap, self.bound = min(self.gap, gap), max(self.bound, bound)
        return self.idle < self.patience and math.isfinite(bound)
