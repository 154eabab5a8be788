"""A problem with one input and two possible outputs, in which everything is known exactly.

The kernel is the constant 1, so a function is a number a with norm |a|. A sample is a binomial count.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

from svmr_bounds import Assumptions

SLACK = 1 + 1e-9  # covers the rounding of the constants below


@dataclass(frozen=True)
class OneInput:
    """y is `high` with probability p, and otherwise `low`."""

    low: float
    high: float
    p: float
    epsilon: float

    @property
    def M(self):
        return max(abs(self.low), abs(self.high))

    @property
    def kinks(self):
        return np.add.outer([self.low, self.high], [-self.epsilon, self.epsilon]).ravel()

    def losses(self, a):
        return [np.maximum(abs(y - a) - self.epsilon, 0) for y in (self.low, self.high)]

    def risk(self, a, p):
        at_low, at_high = self.losses(a)
        return (1 - p) * at_low + p * at_high

    @property
    def target(self):
        return self.kinks[np.argmin(self.risk(self.kinks, self.p))]

    def excess(self, a):
        return np.maximum(self.risk(a, self.p) - self.risk(self.target, self.p), 0)

    def fit(self, p, lam):
        """The objective is piecewise quadratic: try every kink and the vertex of every piece."""
        p, lam = np.broadcast_arrays(p, lam)
        slopes = [-1 + 0 * p, -p, 1 - 2 * p, 0 * p, 1 - p, 1 + 0 * p]
        trials = np.array([-slope / (2 * lam) for slope in slopes] + [kink + 0 * p for kink in self.kinks])
        trials = np.clip(trials, -2 * self.M - 1, 2 * self.M + 1)
        best = np.argmin(self.risk(trials, p) + lam * trials**2, axis=0)
        return np.take_along_axis(trials, best[None], axis=0)[0]

    def quantile(self, m, lam, delta):
        """The least level that the excess risk of the clipped fit passes with probability at most δ."""
        spread = 12 * math.sqrt(m) / 2
        counts = np.arange(max(0, int(m * self.p - spread)), min(m, int(m * self.p + spread)) + 1)
        reach = self.M + self.epsilon
        excess = self.excess(np.clip(self.fit(counts / m, lam), -reach, reach))
        worst_first = np.argsort(-excess)
        tail = np.cumsum(binom.pmf(counts, m, self.p)[worst_first])
        return excess[worst_first[np.argmax(tail > delta)]]

    def approximation(self, lam):
        a = self.fit(self.p, lam)
        return (self.excess(a) + lam * a**2) * SLACK

    def c_alpha(self, alpha):
        """For α = 0 and α = 1 the ratio is quasi-convex between kinks, so it is largest at one."""
        points = np.append(self.kinks, [-self.M - self.epsilon, self.M + self.epsilon])
        points = points[self.excess(points) > 0]
        at_low, at_high = (a - b for a, b in zip(self.losses(points), self.losses(self.target), strict=True))
        return max(((1 - self.p) * at_low**2 + self.p * at_high**2) / self.excess(points) ** alpha) * SLACK

    def assumptions(self, alpha):
        """The power laws hold with the least constants; the profiles are the true D(λ) and log N(η)."""
        return Assumptions(
            M=self.M,
            epsilon=self.epsilon,
            kappa=1,
            beta=1,
            c_beta=max(self.target**2, 1e-12) * SLACK,
            s=1,
            c_s=math.log(2) * SLACK,
            alpha=alpha,
            c_alpha=self.c_alpha(alpha),
            approximation=self.approximation,
            entropy=lambda eta: np.log(np.ceil(SLACK / eta)) * SLACK,
        )
