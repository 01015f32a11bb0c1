"""Missing values that only fill up a short series."""

import numpy as np

from .._utils.types import Array, Item
from .episode import Episode, some_steps
from .numeric import is_numeric


def without_padding(item: Item) -> Item:
    """Drop the last steps of a series that are NaN in every channel. Other items pass."""
    if isinstance(item, Episode):
        return _episode_without_padding(item)
    if not _ends_in_nan(item):
        return item
    values = np.asanyarray(item)
    filled = np.flatnonzero(~np.isnan(values).reshape(len(values), -1).all(axis=1))
    # An item that is all NaN stays so, to be reported as what it is.
    return values[: filled[-1] + 1] if len(filled) else item


def _episode_without_padding(episode: Episode) -> Episode:
    """A step that has a time or an event is there, even if nothing was measured."""
    if episode.times is not None or episode.events is not None or not _ends_in_nan(episode.values):
        return episode
    return some_steps(episode, slice(len(without_padding(episode.values))))


def _ends_in_nan(item: Item) -> bool:
    if isinstance(item, np.ndarray):
        shaped = item.dtype.kind == "f" and item.ndim in (1, 2) and item.size > 0
        return shaped and item.item(-1) != item.item(-1) and bool(np.isnan(item[-1]).all())
    if isinstance(item, list) and item:
        last = item[-1][-1] if isinstance(item[-1], list) and item[-1] else item[-1]
    elif hasattr(item, "iloc") and len(item):
        last = item.iloc[-1]
    else:
        return False
    is_nan = isinstance(last, float) and last != last
    return is_nan and is_numeric(item) and _ends_in_nan(np.asarray(item, np.float64))


def has_padding(series: Array) -> bool:
    """Whether any of an array of series may end in padding."""
    return series.dtype.kind == "f" and series.size > 0 and bool(np.isnan(series[:, -1]).any())
