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


def fitted_columns(model: Any) -> list[Any] | None:
    """Return the columns of the DataFrame to which a model, or its `predict`, was fitted, if it was."""
    names = getattr(getattr(model, "__self__", model), "feature_names_in_", None)
    return None if names is None else list(names)


def table_predictions(model: Any, X: Array, names: tuple[Any, ...] | None) -> Array:
    """Return the `predictions` at X, which goes as a DataFrame if it has `names` and the model needs them."""
    if names is None:
        return predictions(model, X.copy(), len(X))
    fitted = fitted_columns(model)
    if fitted is not None and set(fitted) <= set(names):
        return predictions(model, _frame(X, names)[fitted], len(X))
    try:
        return predictions(model, X.copy(), len(X))
    except (AttributeError, IndexError, ValueError) as error:  # how an array answers to a column's name
        try:
            return predictions(model, _frame(X, names), len(X))
        except Exception as second:
            error.add_note(f"Given a DataFrame instead of an array: {second!r}")
            raise error from None


def _frame(X: Array, names: tuple[Any, ...]) -> Any:
    import pandas as pd

    return pd.DataFrame(X, columns=list(names), copy=True)
