"""DataFrames in memory as tables: with an index that means something, or one for each item."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .._utils.errors import InputError
from .layout import SOURCE, Choices
from .names import find_numbered, role_of
from .spelling import listed
from .table import Table

Spare = Callable[[str], bool]
# A table, and the number of rows of each item in it.
Part = tuple[Table, list[int]]


def table_of(frame: pd.DataFrame, choices: Choices) -> tuple[Table, Choices]:
    """A DataFrame with its index as columns, and the roles that a MultiIndex gives to them."""
    flat, levels = flattened(frame)
    if len(levels) > 1 and choices.ids is None and _is_panel(frame, levels):
        time = (levels[-1],) if choices.time is None else choices.time
        choices = replace(choices, ids=tuple(levels[:-1]), time=time)
    elif len(levels) == 1 and role_of(levels[0]) == "index" and "" not in flat.columns:
        flat = flat.rename(columns={levels[0]: ""})
    return Table(flat), choices


def _is_panel(frame: pd.DataFrame, levels: list[str]) -> bool:
    """As in sktime, the last level is time, unless the columns are steps or whole series."""
    numbered = find_numbered([str(name) for name in frame.columns])
    if role_of(levels[-1]) in ("id", "group") or (numbered and numbered.are_steps):
        return False
    return not (frame.size and np.ndim(frame.iloc[0, 0]))


def flattened(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Also the names of the columns that came from the index."""
    if isinstance(frame.columns, pd.MultiIndex):
        frame = frame.set_axis([" ".join(map(str, name)) for name in frame.columns], axis=1)
    index = frame.index
    names = [f"level_{n}" if name is None else str(name) for n, name in enumerate(index.names)]
    if index.nlevels == 1 and index.name is None:
        if index.dtype.kind not in "mM":
            return frame, []
        names = ["time"]
    columns = {name: index.get_level_values(level) for level, name in enumerate(names)}
    new = {name: values for name, values in columns.items() if name not in frame.columns}
    return pd.concat([pd.DataFrame(new), frame.reset_index(drop=True)], axis=1), names


def joined_frames(frames: Sequence[pd.DataFrame]) -> Table:
    """One long table from a DataFrame for each item."""
    parts = ((Table(flattened(frame)[0]), [len(frame)]) for frame in frames)
    return joined(parts, [f"item {number}" for number in range(len(frames))])


def joined(parts: Iterable[Part], names: Sequence[str], spare: Spare = lambda _: False) -> Table:
    """One long table from tables of one or more items, with the columns matched by name.

    Each is checked before the next is taken. Only the columns that are `spare` may be absent.
    """
    frames: list[pd.DataFrame] = []
    lengths: list[int] = []
    for table, sizes in parts:
        name = names[len(lengths)]
        lengths += sizes
        if not frames:
            first = table
        if not len(table):
            raise ValueError(f"{name} has no rows.")
        odd = [n for a, b in ((table, first), (first, table)) for n in a.names if not b.get(n)]
        if odd := [column for column in odd if not spare(column)]:
            raise InputError(
                f"{name} has the columns {listed(table.names)}, but {names[0]} has "
                f"{listed(first.names)}.",
                ways=[{"skip_columns": odd}],
            )
        for column, unit in table.units.items():
            if (usual := first.units.get(first.get(column) or "", unit)) != unit:
                raise ValueError(f"{name} has {column} in {unit!r}, but {names[0]} in {usual!r}.")
        names_in_first = [first.get(column) or column for column in table.names]
        frames.append(table.frame.set_axis(names_in_first, axis=1))
    frame = pd.concat(frames)
    sources = pd.Categorical.from_codes(np.repeat(np.arange(len(names)), lengths), list(names))
    frame = pd.concat([frame, pd.DataFrame({SOURCE: sources}, frame.index)], axis=1)
    whole = Table(frame, first.header, first.from_file)
    whole.units = first.units
    return whole
