"""A table's y is centred. This tells when a predictor seems not to know that."""

import warnings


def check_centred(as_centred: float, as_raw: float, offset: float, M: float) -> None:
    """Object to predictions whose excess risk is 5% lower when they are read as the table's own y.

    A fit that is shrunk towards 0 can look the same, so it is an error only if y is far from 0.
    """
    if as_raw >= 0.95 * as_centred:
        return
    message = (
        f"the problem subtracts {offset:.6g} from y, and the predictions seem not to: their excess risk is "
        f"{as_centred:.4g} as they are, and {as_raw:.4g} after that. Pass centred=False for a model fitted "
        "to the table's own y, or centred=True for one fitted to the problem's samples"
    )
    if abs(offset) > 3 * M:
        raise ValueError(message)
    warnings.warn(message, stacklevel=3)
