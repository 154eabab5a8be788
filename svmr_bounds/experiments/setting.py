"""Everything that is settled before any sample is drawn: λ, the bounds, the forecast and the tolerance."""

from dataclasses import dataclass, field
from functools import cached_property

import sympy

from svmr_bounds.experiments.arguments import Choice, Sizes, lam_at, listed
from svmr_bounds.experiments.proof import allowances
from svmr_bounds.experiments.record import MAX_REPEATS, Claim, Size
from svmr_bounds.experiments.replicate import Experiment, sensitivity
from svmr_bounds.experiments.runner import Job, simulate
from svmr_bounds.methods.protocol import NotApplicable, Query
from svmr_bounds.methods.registry import METHODS
from svmr_bounds.paper.assumptions import Assumptions
from svmr_bounds.planning.bounds import run
from svmr_bounds.planning.queries import method_names
from svmr_bounds.planning.result import Bound
from svmr_bounds.problems.forecast import forecast
from svmr_bounds.problems.problem import Problem
from svmr_bounds.symbolic.exact import Value, count, exact
from svmr_solver.machine import single_threaded_blas
from svmr_solver.solution import Solution

# These prescribe their λ, so at any other they can be shown but not tested.
OWN_LAM = ("corollary", "theorem")
LOOSEST_TOLERANCE, TIGHTEST_TOLERANCE = 1e-7, 1e-13


@dataclass(frozen=True)
class Setting:
    """The arguments of a study that apply to every size."""

    problem: Problem
    assumptions: Assumptions
    seed: int
    delta: sympy.Expr
    method: str
    _populations: dict[float, tuple[Solution, float]] = field(default_factory=dict)

    def plan(self, m: int, choice: Choice, repeats: int) -> Size:
        """Return one size of the study, with no runs yet."""
        names = method_names(self.method)
        outcomes: dict[str, Bound | str] = {}
        if not isinstance(choice, str):
            lam = choice
        elif choice == "forecast":
            lam = exact(forecast(self.problem, m).lam, "lam")
        elif (free := run(self._query(m), names)).bounds and self._lets_the_fit_move(free.best):
            lam, outcomes[free.best.method] = free.best.exact_lam, free.best
        else:
            lam = self._lam_without_bound(m)
        for name in METHODS:
            if name not in outcomes:
                outcomes |= run(self._query(m, None if name in OWN_LAM else lam), [name])

        claims = tuple(_claim(name, outcomes[name]) for name in METHODS)
        tested = _tested([claim for claim in claims if claim.method in names], float(lam), self.method)
        population, population_excess = self._population(float(lam))
        regularization = population_excess + float(lam) * population.norm**2
        return Size(
            m=m,
            lam=float(lam),
            tolerance=self._tolerance(float(lam), tested, regularization),
            repeats=repeats,
            tested=tested,
            bounds=claims,
            forecast=self._forecast(m, float(lam)),
            regularization=regularization,
            proof=allowances(self._query(m, lam), outcomes),
        )

    def experiment(self, size: Size) -> Experiment:
        """Return what a worker needs for the runs of one size."""
        return Experiment(
            self.problem,
            self.seed,
            size.m,
            size.lam,
            size.tolerance,
            self._sensitivity,
            *self._population(size.lam),
        )

    def sweep(self, size: Size, lam: Sizes | None, repeats: Value) -> list[Size]:
        """Return one size fitted at each of several λ, on the same samples."""
        given = [size.lam * 10 ** (step / 2) for step in range(-6, 3)] if lam is None else listed(lam, "lam")
        repeats = count(repeats, "repeats", at_most=MAX_REPEATS)
        sizes = [self.plan(size.m, value, repeats) for value in sorted({lam_at(v, size.m) for v in given})]
        jobs = [Job(index, self.experiment(planned), range(repeats)) for index, planned in enumerate(sizes)]
        for batch in simulate(jobs, n_jobs=None):
            sizes[batch.key] = sizes[batch.key].with_runs(tuple(batch.runs), repeats)
        return sizes

    def why_no_forecast(self, size: Size) -> str | None:
        """Return the reason, if a size has no forecast."""
        if size.forecast is None:
            try:
                forecast(self.problem, size.m, size.lam)
            except NotApplicable as refusal:
                return str(refusal)
        return None

    @cached_property
    def _sensitivity(self) -> float:
        return sensitivity(self.problem)

    def _query(self, m: int, lam: sympy.Expr | None = None) -> Query:
        return Query(self.assumptions, m, self.delta, lam)

    def _population(self, lam: float) -> tuple[Solution, float]:
        """Return f_λ and its excess risk, unclipped as in (3.1)."""
        if lam not in self._populations:
            with single_threaded_blas():
                fit = self.problem.population_fit(lam)
            self._populations[lam] = (
                fit,
                float(self.problem.excess_risk(fit.predict, clip=False, centred=True)),
            )
        return self._populations[lam]

    def _forecast(self, m: int, lam: float) -> float | None:
        try:
            return float(forecast(self.problem, m, lam).value)
        except NotApplicable:
            return None

    def _lets_the_fit_move(self, bound: Bound) -> bool:
        """With few samples a bound can be least at a λ so large that every fit is 0, which tests nothing."""
        # The fit's mean size is at most (E √K(x, x))² / 2λ.
        return bound.method in OWN_LAM or bool(bound.lam * self.problem.M <= self._sensitivity**2)

    def _lam_without_bound(self, m: int) -> sympy.Expr:
        try:
            return exact(forecast(self.problem, m).lam, "lam")
        except NotApplicable:
            return exact(f"{(self._sensitivity**2 or 1) / self.problem.M / m**0.5:.3g}", "lam")

    def _tolerance(self, lam: float, tested: Claim, regularization: float) -> float:
        """Return a relative gap at which the solver's error cannot pass a tenth of the bound."""
        objective = self.problem.bayes_risk + regularization
        if tested.value is None or tested.value >= 2 * self.problem.M or objective * self._sensitivity == 0:
            return LOOSEST_TOLERANCE
        needed = lam * (tested.value / 10 / self._sensitivity) ** 2 / objective
        return float(f"{min(max(needed, TIGHTEST_TOLERANCE), LOOSEST_TOLERANCE):.0e}")


def _claim(method: str, outcome: Bound | str) -> Claim:
    if isinstance(outcome, str):
        return Claim(method, reason=outcome)
    return Claim(method, outcome.value, float(outcome.lam), outcome.mark)


def _tested(claims: list[Claim], lam: float, method: str) -> Claim:
    """Return the smallest bound that is proven at this λ, or the reason why there is none."""
    if valid := [claim for claim in claims if claim.is_at(lam)]:
        return min(valid, key=lambda claim: claim.value or 0)
    reasons: dict[str, list[str]] = {}
    for claim in claims:
        reasons.setdefault(claim.reason or "is proven only for its own λ", []).append(claim.method)
    return Claim(method, reason="; ".join(f"{', '.join(names)}: {text}" for text, names in reasons.items()))
