"""Missing values that only fill up a short series."""

import numpy as np

from .._utils.types import Array


def without_padding(values: Array) -> Array:
    """Drop the last steps that are missing in every channel."""
    if values.dtype.kind != "f" or not values.size or not np.isnan(values[-1]).all():
        return values
    filled = np.flatnonzero(~np.isnan(values).reshape(len(values), -1).all(axis=1))
    return values[: filled[-1] + 1 if len(filled) else 0]
