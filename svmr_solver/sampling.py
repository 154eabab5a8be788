"""Samples of a dual problem's rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def spread(rows: NDArray[Any], count: int) -> NDArray[Any]:
    """Return up to `count` evenly spaced rows. Rows with equal x are neighbours, so a prefix won't do."""
    count = min(count, len(rows))
    return rows[np.arange(count) * len(rows) // count]
