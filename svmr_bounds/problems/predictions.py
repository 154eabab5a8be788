"""Calling a user's model, and checking what it returns."""

import reprlib
from typing import Any

from svmr_solver.inputs import Array, finite


def predictions(model: Any, X: Any, rows: int) -> Array:
    """Return what a fitted model, or a function, predicts for the `rows` rows of X, as finite floats.

    Examples
    --------
    >>> predictions(lambda X: [[1], [2]], None, rows=2)
    array([1., 2.])
    """
    predict = getattr(model, "predict", model)
    if not callable(predict) or isinstance(model, type):
        raise ValueError(
            f"the predictor must be a fitted model or a function of X; got {reprlib.repr(model)}"
        )
    values = finite(predict(X), "predictions")
    if values.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"predictions must be one number for each of {rows} rows; got shape {values.shape}")
    return values.reshape(rows)


def as_fitted(model: Any, X: Array, names: tuple[Any, ...] | None) -> Any:
    """Return a copy of X, as a DataFrame if the model was fitted to one whose columns are among `names`."""
    fitted = getattr(getattr(model, "__self__", model), "feature_names_in_", None)
    if names is None or fitted is None or not set(fitted) <= set(names):
        return X.copy()
    import pandas as pd

    return pd.DataFrame(X, columns=list(names), copy=True)[list(fitted)]
