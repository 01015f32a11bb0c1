"""DataFrames that are given to an estimator. They take the same path as tables in files."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._utils.errors import InputError, Way, message_parts
from .._utils.types import Array, Item, ItemsLike
from ..data.batch import Recordings, parts_of
from ..data.collection import STACKED_HINT, ItemError, Items, Listed
from ..data.episode import Episode
from ..data.padding import without_padding
from .advice import advised, size_of
from .following import layout_for
from .frames import flattened, joined_frames, table_of
from .items import Cut, cut
from .layout import SOURCE, Choices, Layout
from .rows import n_runs
from .sources import item_facts, source_among
from .spelling import as_labels, listed, natural_order
from .table import MissingColumnError, Table, as_text


@dataclass
class FrameIndex:
    """The items of one DataFrame, in the order in which they first appear."""

    table: Table
    layout: Layout
    ids: list[str]
    labels: Array | None

    def order_in(self, name: str, values: Any) -> Array | None:
        """Where each item is among the values, if they have an index that lists the items."""
        is_long = self.layout.form == "long"
        if is_long and np.shape(values)[:1] == (len(self.table),) != (len(self.ids),):
            raise ValueError(
                f"{name} has a label for each row, but X holds {len(self.ids)} items, told apart "
                f"by {listed(self.layout.ids)}. Give one for each item."
            )
        if not isinstance(values, pd.Series | pd.DataFrame):
            return None
        index = self._without_other_levels(values.index)
        levels = [as_text(index.get_level_values(level)) for level in range(index.nlevels)]
        theirs = ["/".join(parts) for parts in zip(*levels, strict=True)]
        ours, is_named = self._keys_like(index)
        if ours == theirs:
            return np.arange(len(ours))
        if len(set(ours)) < len(ours) or (not is_named and set(ours).isdisjoint(theirs)):
            return None
        are_same = sorted(ours) == sorted(theirs)
        # Integers with no name may only count the values.
        if is_named or index.dtype.kind not in "iu":
            if are_same:
                return pd.Index(theirs).get_indexer(ours)
            if index.dtype.kind not in "mM":
                raise self.misordered(f"The index of {name} lists other items than X holds.", name)
        elif is_long and are_same:
            raise self.misordered(f"The index of {name} lists the items in another order.", name)
        return None

    def refuse_likely_sorted(self, y: ArrayLike) -> None:
        """For labels that go by position: refuse a sign that they are sorted by id."""
        if self.layout.form != "long":
            return
        by_id = sorted(range(len(self.ids)), key=lambda item: natural_order(self.ids[item]))
        if by_id == sorted(by_id):
            return
        if self.labels is not None and np.ndim(y) == 1:
            labels = as_labels(as_text(pd.Index(np.asarray(y)))).tolist()
            if labels == self.labels.tolist():
                return
            if labels == self.labels[by_id].tolist():
                raise self.misordered("y is X's column of labels, sorted by id.", "y")
        if n_runs(self.table.key(self.layout.ids)) > len(self.ids):
            cause = "The rows of X are interleaved, so sort it, or index y by the ids."
            raise self.misordered(cause, "y")

    def static(self) -> pd.DataFrame:
        return item_facts(self.table, self.layout, self.layout.skipped)

    def sources(self, labels: Array) -> Array | None:
        """Each item's source, if a column of any name marks it."""
        source = source_among(self.static(), labels)
        return None if source is None else source.to_numpy(str)

    def misordered(self, cause: str, name: str) -> ValueError:
        return ValueError(
            f"{cause} The items of X go in the order in which they first appear: "
            f"{listed(self.ids, 4)}. Put {name} in that order, as groupby(..., sort=False) does."
        )

    def _columns_for(self, index: pd.Index) -> list[str | None]:
        return [None if name is None else self.table.get(str(name)) for name in index.names]

    def _without_other_levels(self, index: pd.Index) -> pd.Index:
        """Only the levels that name columns of X, if some do."""
        others = [level for level, column in enumerate(self._columns_for(index)) if column is None]
        return index.droplevel(others) if len(others) < index.nlevels else index

    def _keys_like(self, index: pd.Index) -> tuple[list[str], bool]:
        """How such an index would list the items, and whether its levels name columns of X."""
        columns = self._columns_for(index)
        if None in columns:
            by_row = self.layout.form != "long" and not self.layout.ids
            return as_text(self.table.frame.index).tolist() if by_row else self.ids, False
        rows = np.arange(len(self.ids))
        if self.layout.form == "long":
            rows = np.unique(self.table.key(self.layout.ids), return_index=True)[1]
        keys = self.table.ids(filter(None, columns), rows)
        if index.dtype.kind in "iu":
            keys = [str(int(key)) if key.isdecimal() else key for key in keys]
        return keys, True


@contextmanager
def _advising(hint: str = "") -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        parts = message_parts(error)
        if not all(isinstance(part, str) for part in parts):
            hint = f"\nSuch settings are arguments of fisherkernel.io.read(frame, ...).{hint}"
        raise InputError("In X, ", *parts, hint) from None


def split_frame(X: ItemsLike, trained: Layout | None) -> tuple[ItemsLike, FrameIndex, Array | None]:
    """The items of one DataFrame, their index and their groups."""
    frame = X.to_frame("value") if X.ndim == 1 else X
    if not frame.size:
        raise ValueError(f"X holds no items: its shape is {frame.shape}.")
    if trained is not None and trained.window:
        raise ValueError(
            "The model was trained on windows. Cut X in the same way, with "
            "fisherkernel.io.read(X, layout=Layout(**model.layout_)), and pass its items."
        )

    def attempt(settings: Way) -> tuple[Table, Layout, Cut]:
        if "window" in settings:
            raise ValueError("only fisherkernel.io.read cuts windows.")
        table, choices = table_of(frame, Choices.of(settings))
        layout = layout_for(table, choices, trained)
        return table, layout, cut(table, layout)

    with _advising(f" {STACKED_HINT}" if trained is None else ""):
        table, layout, pieces = advised(attempt, {}, lambda reading: size_of(reading[2].items))
    index = FrameIndex(table, layout, pieces.ids, pieces.labels)
    are_arrays = layout.form == "wide" and not layout.gives_episodes
    if are_arrays and len({item.shape for item in pieces.items}) == 1:
        return np.array(pieces.items), index, pieces.groups
    return pieces.items, index, pieces.groups


def _frames_of(item: Item) -> list[pd.DataFrame]:
    return [part for part in parts_of(item) if isinstance(part, pd.DataFrame) and len(part)]


def layout_of_frames(items: Items) -> Layout:
    """The layout of items that are each a DataFrame."""
    frames = [frame for item in items for frame in _frames_of(item)]
    table, first = joined_frames(frames), items[0]
    choices = Choices()
    if isinstance(first, Episode):
        # Whoever makes an episode has said what its values are.
        values = tuple(Table(flattened(frames[0].reset_index(drop=True))[0]).names)
        choices = Choices(time=(), label=(), group=(), values=values)
    with _advising():
        return layout_for(table, choices)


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
    if isinstance(item, Episode) and isinstance(item.values, pd.DataFrame):
        return _episode_of_frame(layout, item)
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


def _episode_of_frame(layout: Layout, episode: Episode) -> Episode:
    """Only the values and the events come from its DataFrame."""
    bare = replace(layout, time=[], timed=False, resample=None, covariates=[])
    read = _item_of_frame(bare, episode.values)
    if isinstance(read, Episode):
        return replace(episode, values=read.values, events=read.events)
    if len(read) < len(episode):
        # Its last rows are no padding, since they may have times.
        read = np.vstack([read, np.full((len(episode) - len(read), read.shape[1]), np.nan)])
    return replace(episode, values=read)


def _cut(table: Table, trained: Layout) -> list[Item]:
    # A frame that lacks the time column has its steps in order, as an array has.
    time = None if trained.timed or all(map(table.get, trained.time)) else ()
    choices = Choices(ids=(), time=time, label=(), group=())
    layout = layout_for(table, choices, replace(trained, form="long"))
    return cut(table, replace(layout, ids=[SOURCE] if SOURCE in table.names else [])).items
