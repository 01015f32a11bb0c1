"""Missing values that only fill up a short series."""

from typing import Any

import numpy as np


def without_padding(item: Any) -> Any:
    """Drop the last steps of a series that are NaN in every channel. Other items pass."""
    if not _ends_in_nan(item):
        return item
    values = np.asanyarray(item)
    filled = np.flatnonzero(~np.isnan(values).reshape(len(values), -1).all(axis=1))
    # An item that is all NaN stays so, to be reported as what it is.
    return values[: filled[-1] + 1] if len(filled) else item


def _ends_in_nan(item: Any) -> bool:
    if isinstance(item, np.ndarray):
        shaped = item.dtype.kind == "f" and item.ndim in (1, 2) and item.size > 0
        return shaped and item.item(-1) != item.item(-1) and bool(np.isnan(item[-1]).all())
    if (isinstance(item, list) and item) or (hasattr(item, "iloc") and len(item)):
        last = item[-1] if isinstance(item, list) else item.iloc[-1]
        last = last[-1] if isinstance(last, list) and last else last
        return isinstance(last, float) and last != last and _ends_in_nan(_as_floats(item))
    return False


def _as_floats(item: Any) -> Any:
    try:
        return np.asarray(item, np.float64)
    except (TypeError, ValueError):
        return None


def unpadded(items: Any) -> Any:
    """A list or an array of items. An array with no padding stays as it is."""
    if isinstance(items, np.ndarray):
        series = items.dtype.kind == "f" and items.ndim in (2, 3) and items.size > 0
        if not series or not np.isnan(items[:, -1]).any():
            return items
    return list(map(without_padding, items))
