"""How an estimator reads `X`: tables by their layout, arrays by their time axis."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from .data.bags import is_bag
from .data.batch import parts_of
from .data.collection import Items, LazyItems, Listed
from .data.containers import as_items
from .data.padding import unpadded, without_padding
from .data.time_axis import require_time_first, time_first, with_time_first
from .tables.layout import Layout

# So many DataFrames of a lazy collection settle its layout.
_SAMPLED_FRAMES = 100


class InputKind:
    name: str | None = None
    as_given = False


class _AsGiven(InputKind):
    as_given = True

    def __init__(self, name: str | None) -> None:
        self.name = name


SEQUENCES, PICTURES, RAW_ITEMS = InputKind(), _AsGiven("images"), _AsGiven(None)


@dataclass
class Entry:
    """`layout` is the one from training or, if `fitting`, is set to the one that is found.

    `setting` says how to give the time axis, with {} for its value.
    """

    time_axis: str
    setting: str
    layout: Layout | None = None
    fitting: bool = False

    def items(self, X: Any, y: Any = None) -> Items:
        if is_bag(X):
            turned = X.map(time_first) if self.time_axis == "last" else X
            return as_items(turned.map(without_padding))
        if _is_table(X):
            return self._from_table(X, y)
        items = as_items(X)
        if items.lazy:
            items = _with_first_kept(items)
        if self._goes_by_names(items):
            return self._from_frames(items)
        if self.fitting and self.time_axis == "auto":
            require_time_first(items, self.setting)
        if not items.lazy:
            values = items.plain()
            return Listed(unpadded(with_time_first(values) if self.time_axis == "last" else values))
        turned = LazyItems(time_first, items) if self.time_axis == "last" else items
        result = LazyItems(without_padding, turned)
        result.array_shape = items.array_shape
        return result

    def _goes_by_names(self, items: Items) -> bool:
        """Frames are arrays to a model that has no names, and if their columns are the steps."""
        named = self.fitting or (self.layout is not None and self.layout.has_named_channels)
        if not named or self.time_axis == "last":
            return False
        sample = [items[0]] if items.lazy else items.plain()
        return not isinstance(sample, np.ndarray) and any(_is_frame(parts_of(i)[0]) for i in sample)

    def _from_table(self, X: Any, y: Any) -> Items:
        from .tables.dataframes import frame_items

        if self.fitting and self.time_axis == "last":
            raise ValueError("time_axis applies to arrays; a DataFrame's layout says what is time.")
        values, self.layout = frame_items(X, y, self.layout)
        return as_items(values)

    def _from_frames(self, items: Items) -> Items:
        from .tables.dataframes import framed_item, framed_items, settle_frames

        if self.fitting:
            sample = list(items[:_SAMPLED_FRAMES] if items.lazy else items)
            frames = [item for item in sample if _is_frame(parts_of(item)[0]) and len(item)]
            self.layout = settle_frames(frames)
        assert self.layout is not None
        each = LazyItems(partial(framed_item, layout=self.layout), items)
        result = each if items.lazy else Listed(framed_items(items, self.layout) or list(each))
        if self.fitting and self.time_axis == "auto" and self.layout.values[:2] == ["0", "1"]:
            require_time_first(result, self.setting)
        return result


def _with_first_kept(items: Items) -> Items:
    """Each check looks at the first item, which is read for all of them once."""
    first = cache(partial(items.__getitem__, 0))
    kept = LazyItems(lambda index: items[index] if index else first(), range(len(items)))
    kept.array_shape = items.array_shape
    return kept


def _is_frame(value: Any) -> bool:
    return hasattr(value, "iloc") and value.ndim == 2 and not hasattr(value, "npartitions")


def _is_table(X: Any) -> bool:
    """A DataFrame, or a Series of numbers whose index has a level for the items."""
    if _is_frame(X):
        return True
    is_series = hasattr(X, "iloc") and not hasattr(X, "npartitions")
    return is_series and X.index.nlevels > 1 and X.dtype.kind in "biuf"
