"""DataFrames that are given to an estimator. They take the same path as tables in files."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._utils.errors import InputError, Setting, message_parts
from .._utils.types import Array, Item, ItemsLike
from ..data.batch import Recordings, parts_of
from ..data.collection import STACKED_HINT, ItemError, Items, Listed
from ..data.padding import without_padding
from .following import layout_for
from .frames import flattened, joined_frames, table_of
from .items import cut
from .layout import SOURCE, Choices, Layout
from .spelling import as_labels, listed, natural_order
from .structure import n_runs
from .table import MissingColumnError, Table, as_text


@dataclass
class FrameIndex:
    """The items of one DataFrame, in the order in which they first appear."""

    table: Table
    layout: Layout
    ids: list[str]
    labels: Array | None
    groups: Array | None

    def aligned(self, name: str, values: Any) -> Any:
        """A value for each item, in this order if an index says which item each belongs to."""
        index = self._ids_of(values)
        if index is not None and self._names_items(values.index):
            values = values.iloc[pd.Index(index).get_indexer(self.ids)]
        self.require_same_order(name, values)
        return values

    def require_same_order(self, name: str, values: Any) -> None:
        """Values go by position, as predictions do, so a sign of another order is an error."""
        is_long, index = self.layout.form == "long", self._ids_of(values)
        if is_long and np.shape(values)[:1] == (len(self.table),) != (len(self.ids),):
            raise ValueError(
                f"{name} has a label for each row, but X holds {len(self.ids)} items, told apart "
                f"by {listed(self.layout.ids)}. Give one for each item."
            )
        if index == self.ids:
            return
        advice = (
            f"The items of X go in the order in which they first appear: {listed(self.ids, 4)}. "
            f"Put {name} in that order, as groupby(..., sort=False) does"
        )
        if index is not None and (is_long or self._names_items(values.index)):
            raise ValueError(f"The index of {name} lists the items in another order. {advice}.")
        if not is_long:
            return
        if _is_indexed(values) and list(values.index.names) == self.layout.ids:
            raise ValueError(f"The index of {name} lists other items than X holds. {advice}.")
        by_id = sorted(range(len(self.ids)), key=lambda item: natural_order(self.ids[item]))
        if by_id == sorted(by_id):
            return
        if n_runs(self.table.key(self.layout.ids)) > len(self.ids):
            raise ValueError(f"{advice}, in a Series that is indexed by the ids; or sort X.")
        if self.labels is not None and np.ndim(values) == 1:
            labels = as_labels(as_text(pd.Index(values))).tolist()
            if labels == self.labels[by_id].tolist() != self.labels.tolist():
                raise ValueError(f"{name} is X's column of labels, sorted by id. {advice}.")

    def _names_items(self, index: pd.Index) -> bool:
        """Integers may only count the rows, unless they have the name of the ids."""
        return index.dtype.kind not in "iu" or [index.name] == self.layout.ids

    def _ids_of(self, values: Any) -> list[str] | None:
        """The index of a Series or a DataFrame, if it holds each of the ids once."""
        if not _is_indexed(values) or not self.layout.ids or not values.index.is_unique:
            return None
        levels = [as_text(values.index.get_level_values(n)) for n in range(values.index.nlevels)]
        ids = ["/".join(parts) for parts in zip(*levels, strict=True)]
        return ids if sorted(ids) == sorted(self.ids) else None


def _is_indexed(values: object) -> bool:
    return isinstance(values, pd.Series | pd.DataFrame)


@contextmanager
def _advising(hint: str = "") -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        parts = message_parts(error)
        if any(isinstance(part, Setting) for part in parts):
            hint = f" Such settings are arguments of fisherkernel.io.read(frame, ...).{hint}"
        raise InputError("In X, ", *parts, hint) from None


def split_frame(X: ItemsLike, trained: Layout | None) -> tuple[ItemsLike, FrameIndex]:
    """The items of one DataFrame."""
    frame = X.to_frame("value") if X.ndim == 1 else X
    if not frame.size:
        raise ValueError(f"X holds no items: its shape is {frame.shape}.")
    if trained is not None and trained.window:
        raise ValueError(
            "The model was trained on windows. Cut X in the same way, with "
            "fisherkernel.io.read(X, layout=Layout(**model.layout_)), and pass its items."
        )
    with _advising(f" {STACKED_HINT}" if trained is None else ""):
        table, choices = table_of(frame, Choices())
        layout = layout_for(table, choices, trained)
        pieces = cut(table, layout)
    index = FrameIndex(table, layout, pieces.ids, pieces.labels, pieces.groups)
    if layout.form == "wide" and len({item.shape for item in pieces.items}) == 1:
        return np.array(pieces.items), index
    return pieces.items, index


def _frames_of(item: Item) -> list[pd.DataFrame]:
    return [part for part in parts_of(item) if isinstance(part, pd.DataFrame) and len(part)]


def layout_of_frames(items: Items) -> Layout:
    """The layout of items that are each a DataFrame."""
    frames = [frame for item in items for frame in _frames_of(item)]
    with _advising():
        return layout_for(joined_frames(frames), Choices())


def groups_of_frames(column: str, items: Items) -> Array:
    """The first value that each item has in a column; "" if it has none."""

    def group_of(item: Item) -> str:
        for frame in _frames_of(item):
            table = Table(flattened(frame)[0])
            if name := table.get(column):
                return next(filter(None, table.text(name)), "")
        return ""

    return np.array([group_of(item) for item in items])


def items_of_frames(items: Items, layout: Layout) -> Items:
    """Each item with its channels matched by name, if it is a DataFrame."""
    if not items.lazy and all(isinstance(item, pd.DataFrame) for item in items):
        try:
            # All at once is much quicker, but needs the same columns in each.
            return Listed(_cut(joined_frames(items), layout))
        except ValueError:
            pass
    return items.apply(partial(_item_of_frame, layout))


def _item_of_frame(layout: Layout, item: Item) -> Item:
    if isinstance(item, Recordings):
        return Recordings(_item_of_frame(layout, part) for part in item.parts)
    if not isinstance(item, pd.DataFrame):
        return without_padding(item)
    if item.empty:
        return np.empty((0, len(layout.channels)))
    try:
        return _cut(Table(flattened(item)[0]), layout)[0]
    except MissingColumnError as error:
        raise ItemError(0, "does not fit the training data: ", error.cause) from None
    except ValueError as error:
        raise ItemError(0, "does not fit the training data: ", *message_parts(error)) from None


def _cut(table: Table, trained: Layout) -> list[Item]:
    # A frame that lacks the time column has its steps in order, as an array has.
    time = None if all(map(table.get, trained.time)) else ()
    choices = Choices(ids=(), time=time, label=(), group=())
    layout = layout_for(table, choices, replace(trained, form="long"))
    return cut(table, replace(layout, ids=[SOURCE] if SOURCE in table.names else [])).items
