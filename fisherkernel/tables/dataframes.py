"""DataFrames that are given to an estimator. They take the same path as tables in files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.batch import Recordings, parts_of
from ..data.collection import STACKED_HINT, ItemError
from ..data.padding import without_padding
from .following import layout_for
from .frames import flattened, joined_frames, table_of
from .items import cut
from .layout import SOURCE, Choices, Layout
from .spelling import listed, natural_order
from .structure import n_runs
from .table import Table, as_text


@contextmanager
def _advising(hint: str = "") -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        advice = " In Python, fisherkernel.io.read(frame, ...) takes such options as arguments."
        message = f"In X, {error}{advice * ('--' in str(error))} {hint}".rstrip()
        raise ValueError(message) from None


def frame_items(X: Any, y: Any, trained: Layout | None) -> tuple[Any, Layout]:
    """The items of one DataFrame, in the order in which they first appear."""
    frame = X.to_frame("value") if X.ndim == 1 else X
    if not frame.size:
        raise ValueError(f"X holds no items: its shape is {frame.shape}.")
    if trained is not None and trained.window:
        raise ValueError(
            "The model was trained on windows. Cut X in the same way, with "
            "fisherkernel.io.read(X, layout=Layout(**model.layout_)), and pass its items."
        )
    with _advising(STACKED_HINT * (trained is None)):
        table, choices = table_of(frame, Choices())
        layout = layout_for(table, choices, trained)
        found = cut(table, layout)
    if layout.form == "long" and y is not None:
        _check_order(table, layout, found.ids, y)
    if layout.form == "wide" and len({item.shape for item in found.items}) == 1:
        return np.array(found.items), layout
    return found.items, layout


def _check_order(table: Table, layout: Layout, ids: list[str], y: Any) -> None:
    """y goes by position, so anything that suggests another order is an error."""
    if np.shape(y)[:1] == (len(table),) != (len(ids),):
        raise ValueError(
            f"y has a label for each row, but X holds {len(ids)} items, told apart by "
            f"{listed(layout.ids)}. Give one label for each item."
        )
    advice = (
        f"The items of X go in the order in which they first appear: {listed(ids, 4)}. Put y in "
        "that order, as groupby(..., sort=False) does"
    )
    if isinstance(y, pd.Series | pd.DataFrame):
        levels = [as_text(y.index.get_level_values(n)) for n in range(y.index.nlevels)]
        named = ["/".join(parts) for parts in zip(*levels, strict=True)]
        if named == ids:
            return
        if sorted(named) == sorted(ids):
            raise ValueError(f"The index of y lists the items in another order. {advice}.")
    scattered = n_runs(table.key(layout.ids)) > len(ids)
    if scattered and ids != sorted(ids, key=natural_order):
        raise ValueError(f"{advice}, in a Series that is indexed by the ids; or sort X.")


def settle_frames(frames: Sequence[Any]) -> Layout:
    """The layout of items that are each a DataFrame."""
    with _advising():
        return layout_for(joined_frames([p for item in frames for p in parts_of(item)]), Choices())


def framed_items(frames: Sequence[Any], layout: Layout) -> list[Any] | None:
    """All the items at once, which is quick, or None if they must be taken one by one."""
    if not all(isinstance(frame, pd.DataFrame) for frame in frames):
        return None
    try:
        return _cut(joined_frames(frames), layout)
    except ValueError:
        return None


def framed_item(item: Any, layout: Layout) -> Any:
    """One item, with its channels matched by name if it is a DataFrame."""
    if isinstance(item, Recordings):
        return Recordings(framed_item(part, layout) for part in item.parts)
    if not isinstance(item, pd.DataFrame):
        return without_padding(item)
    if item.empty:
        return np.empty((0, len(layout.channels)))
    try:
        return _cut(Table(flattened(item)[0]), layout)[0]
    except ValueError as error:
        problem = str(error).partition(" The model was trained")[0]
        raise ItemError(0, f"does not fit the training data: {problem}") from None


def _cut(table: Table, trained: Layout) -> list[Any]:
    # A frame that lacks the time column has its steps in order, as an array has.
    time = None if all(map(table.get, trained.time)) else ()
    choices = Choices(ids=(), time=time, label=(), group=())
    layout = layout_for(table, choices, replace(trained, form="long"))
    return cut(table, replace(layout, ids=[SOURCE] * (SOURCE in table.names))).items
