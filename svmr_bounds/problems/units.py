"""A table's y is centred. This tells when a predictor seems not to know that."""

import warnings

import numpy as np

from svmr_solver.inputs import Array


def check_centred(values: Array, f_star: Array, weights: Array, offset: float, M: float) -> None:
    """Raise if predictions are clearly of the table's own y, f* + offset, and warn if they may be."""

    def spread(errors: Array) -> float:
        return float(weights @ np.abs(errors))

    errors, level = values - f_star, float(weights @ (values - f_star))
    message = (
        f"the predictions differ from f* by {level:.6g} on average, and the problem subtracts {offset:.6g} "
        "from y: they seem to be in the table's own units. Pass centred=False for a model fitted to the "
        "table's own y, or centred=True for one fitted to the problem's samples"
    )
    if abs(offset) > 3 * M and abs(level - offset) < abs(offset) / 2:
        raise ValueError(message)
    # A fit shrunk towards 0 can be off by as much, but then it neither follows f* nor does worse than 0.
    follows = spread(errors - level) < 0.8 * spread(f_star - weights @ f_star)
    matters = spread(errors - offset) < 0.95 * spread(errors)
    if (
        abs(level - offset) < abs(offset) / 3
        and matters
        and (follows or spread(errors) > 1.2 * spread(f_star))
    ):
        warnings.warn(message, stacklevel=3)
