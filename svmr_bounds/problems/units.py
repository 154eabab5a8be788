"""A table's y is centred. This tells when a predictor may not know that."""

import warnings

_NOTICEABLE = 0.95


def check_centred(
    as_centred: float, as_raw: float, of_zero: float, *, offset: float, M: float, saw_frame: bool
) -> None:
    """Object to predictions that may be of the table's own y, given their excess risk under both readings.

    A fit to the problem's samples is made from arrays, does no worse than 0, and gains little when it is
    read as raw. Such a fit can still fail these tests, so they give an error only if y is far from 0.
    """
    raw_is_better = as_raw < _NOTICEABLE * as_centred
    if raw_is_better:
        sign = "the predictions seem not to"
    elif saw_frame and as_raw != as_centred:
        sign = "the model was fitted to a DataFrame, not to the problem's samples"
    elif of_zero < as_centred < _NOTICEABLE * as_raw:
        # With no intercept, a fit to a y that is far from 0 can fall most of the way short.
        sign = "the predictions do worse than 0, as a shrunken fit to the table's own y does"
    else:
        return
    message = (
        f"the problem subtracts {offset:.6g} from y, and {sign}: the excess risk is {as_centred:.4g} for the "
        f"predictions as they are, and {as_raw:.4g} with the same subtracted. Pass centred=False for a model "
        "fitted to the table's own y, or centred=True for one fitted to the centred y"
    )
    if raw_is_better and abs(offset) > 3 * M:
        raise ValueError(message)
    warnings.warn(message, stacklevel=3)
