"""The figures of a study. Each takes and returns an Axes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from svmr_bounds.experiments.record import Record, Size
from svmr_bounds.experiments.summary import Summary, methods
from svmr_bounds.experiments.tables import level
from svmr_bounds.planning import statement
from svmr_bounds.planning.plot_style import STYLES, axes
from svmr_bounds.symbolic.display import decimal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from svmr_bounds.experiments.replicate import Experiment

_OBSERVED: dict[str, Any] = {"color": "black", "marker": "o", "markersize": 4, "linewidth": 1.2}
_FORECAST: dict[str, Any] = {"color": "#b2182b", "linestyle": (0, (2, 2)), "marker": "+", "markersize": 9}
_MOST_POINTS = 2000


def against_m(record: Record, summaries: Sequence[Summary], ax: Axes | None) -> Axes:
    """Draw what was observed, forecast and proven against the sample size."""
    ax = axes(ax)
    summaries = sorted(summaries, key=lambda at: at.size.m)
    _curves(ax, [float(at.size.m) for at in summaries], summaries, methods(summaries))
    ax.set_xlabel("sample size $m$")
    _finish(ax, record.name)
    return ax


def against_lam(record: Record, summaries: Sequence[Summary], chosen: Size, ax: Axes | None) -> Axes:
    """Draw the same against λ at one size, for the methods that hold at every λ."""
    ax = axes(ax)
    free = [name for name in methods(summaries) if not any(_is_elsewhere(at.size, name) for at in summaries)]
    _curves(ax, [at.size.lam for at in summaries], summaries, free)
    ax.axvline(chosen.lam, color="0.4", linewidth=0.8, linestyle=":", label=r"the study's $\lambda$")
    ax.set_xlabel(r"regularisation $\lambda$")
    _finish(ax, f"{record.name}, m = {statement.size(chosen.m)}")
    return ax


def fit(experiment: Experiment, repeat: int, ax: Axes | None) -> Axes:
    """Draw one fit with its tube and support vectors: against x, or with several inputs against the fit."""
    ax = axes(ax)
    problem = experiment.problem
    X, y, weights, solution = experiment.fit(repeat)
    rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    shown = rows[:: -(-len(rows) // _MOST_POINTS)]
    if problem.dimension == 1:
        positions, grid = X[shown, 0], np.linspace(X.min(), X.max(), 600)
        curve = solution.predict(grid)
        nodes = np.sort(problem.nodes()[0], axis=0)
        style = {"color": "#b2182b", "linestyle": "--", "linewidth": 1.3, "zorder": 4}
        if not problem.is_finite:
            ax.plot(nodes, problem.f_star(nodes), label="target $f^*$", **style)
        ax.set_xlabel("$x$")
    else:
        positions = solution.predict(X[shown])
        grid = curve = np.array([positions.min(), positions.max()])
        ax.set_xlabel(r"fitted value $f_{\mathbf{z}}(x)$")

    ax.plot(grid, curve, color="black", linewidth=1.5, zorder=3, label=r"fit $f_{\mathbf{z}}$")
    tube = curve - problem.epsilon, curve + problem.epsilon
    ax.fill_between(grid, *tube, color="0.86", linewidth=0, zorder=0, label=r"$\varepsilon$-tube")
    support, area = solution.coef[shown] != 0, 18 if len(shown) <= 400 else 6
    hollow = {"facecolors": "none", "edgecolors": "#005a9c", "linewidths": area / 22}
    ax.scatter(positions[support], y[shown][support], area, label="support vectors", **hollow)
    ax.scatter(positions[~support], y[shown][~support], area / 2, "0.3", linewidths=0, label="other samples")
    ax.set_ylabel("$y$, centred" if problem.is_finite else "$y$")
    part = f", {len(shown)} shown" if len(shown) < len(rows) else ""
    _finish(ax, f"{problem.name}, m = {statement.size(experiment.m)}{part}, λ = {decimal(experiment.lam, 3)}")
    return ax


def _curves(ax: Axes, x: Sequence[float], summaries: Sequence[Summary], names: Sequence[str]) -> None:
    """Draw on log-log axes, from the top down so that the legend is in the order of the lines."""
    ax.set(xscale="log", yscale="log", ylabel="excess risk")
    delta, ceiling = summaries[0].delta, summaries[0].ceiling
    values = {name: _positive(at.size.claim(name).value for at in summaries) for name in names}
    for name in sorted(names, key=lambda name: -np.nanmin(values[name])):
        style, label = STYLES.get(name, {}), f"{name} bound"
        if any(_is_elsewhere(at.size, name) for at in summaries):
            style, label = style | {"markerfacecolor": "white"}, f"{label},\nat its own λ (not tested)"
        ax.plot(x, values[name], label=label.replace("$", ""), **style)
    ax.axhline(ceiling, label="trivial level $2M$", **STYLES["trivial"])

    top = _positive(at.quantile and at.quantile.value for at in summaries)
    bottom = _positive(float(np.quantile(at.excess, delta)) if at.size.runs else None for at in summaries)
    # A band that reaches 0 runs down to the least positive run.
    least = _positive(min(at.excess[at.excess > 0], default=None) for at in summaries)
    quantile = _OBSERVED | {"marker": "_", "markersize": 8, "linewidth": 0.7, "color": "0.25"}
    ax.plot(x, top, label=f"observed {level(delta)} quantile", **quantile)
    band = f"observed {level(1 - delta)} to {level(delta)}" if 1e-6 <= delta < 0.5 else "observed runs"
    ax.fill_between(x, np.fmax(bottom, least), top, color="0.85", linewidth=0, zorder=0, label=band)
    ax.plot(x, _positive(at.mean and at.mean.value for at in summaries), label="observed mean", **_OBSERVED)
    if any(at.size.forecast for at in summaries):
        ax.plot(x, _positive(at.size.forecast for at in summaries), label="forecast of the mean", **_FORECAST)


def _is_elsewhere(size: Size, method: str) -> bool:
    claim = size.claim(method)
    return claim.value is not None and not claim.is_at(size.lam)


def _positive(values: Iterable[Any]) -> NDArray[np.float64]:
    """Leave a gap for what a logarithmic axis cannot show."""
    return np.array([value if value and 1e-100 < value < 1e100 else np.nan for value in values])


def _finish(ax: Axes, title: str) -> None:
    ax.set_title(title, loc="left", fontsize="medium", parse_math=False)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize="small", handlelength=2.8)
