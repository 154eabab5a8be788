"""One look for every plot. Lines differ in dash and marker as well as colour, so they read in grey."""

from __future__ import annotations

import reprlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Keyword arguments of Axes.plot. The paper's bounds are thin and broken; the sharper ones are solid.
STYLES: dict[str, dict[str, Any]] = {
    "corollary": {"color": "#8c6d31", "linestyle": ":", "linewidth": 1.4, "marker": "v", "markersize": 4},
    "theorem": {"color": "#cc79a7", "linestyle": "-.", "linewidth": 1.2, "marker": "^", "markersize": 4},
    "iterated": {"color": "#d55e00", "linestyle": "--", "linewidth": 1.2, "marker": "x", "markersize": 5},
    "convex": {"color": "#e69f00", "linestyle": "-", "linewidth": 1.5, "marker": "s", "markersize": 4},
    "chaining": {"color": "#005a9c", "linestyle": "-", "linewidth": 1.8, "marker": "o", "markersize": 4.5},
    "spectral": {"color": "#009e73", "linestyle": "-", "linewidth": 1.8, "marker": "D", "markersize": 4},
    "best": {"color": "black", "linestyle": "-", "linewidth": 2},
    "trivial": {"color": "0.55", "linestyle": (0, (8, 3)), "linewidth": 0.9},
}


def axes(ax: Axes | None = None) -> Axes:
    """Return the Axes given, or those of a new figure."""
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes

    if not isinstance(ax, Axes | None):
        raise ValueError(f"ax must be one matplotlib Axes; got {reprlib.repr(ax)}")
    if ax is None:
        _, ax = plt.subplots(figsize=(6.8, 4.4), layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    return ax
