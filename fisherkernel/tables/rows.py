"""The rows of a long table, gathered into items and put in the order of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .._utils.errors import input_error
from .._utils.types import Array
from .spelling import listed
from .table import Table
from .times import is_clock, time_keys

# Fewer repeated times than this say nothing about how they came about.
_FEW_TIES = 4


@dataclass
class Rows:
    """`order` lists the rows item by item, and `key` holds the item of each row of the table."""

    key: Array
    order: Array

    @classmethod
    def in_file_order(cls, key: Array) -> "Rows":
        return cls(key, _stable_order(key))

    @cached_property
    def inside(self) -> Array:
        """For each two neighbours in `order`, whether they belong to one item."""
        return np.diff(self.key[self.order]) == 0

    @cached_property
    def starts(self) -> Array:
        return np.flatnonzero(np.r_[True, ~self.inside])

    def changes(self, values: Array) -> Array:
        """The differences from each step of an item to the next."""
        signed = values.astype(np.int64, copy=False) if values.dtype.kind != "f" else values
        with np.errstate(invalid="ignore"):
            return np.diff(signed[self.order])[self.inside]

    def sorted_by(self, times: Array) -> "Rows":
        """Steps with equal times keep their order."""
        if (self.changes(times) >= 0).all():
            return self
        ranks, distinct = pd.factorize(times[self.order], sort=True, use_na_sentinel=False)
        places = self.key[self.order].astype(np.int64) * len(distinct) + ranks
        return Rows(self.key, self.order[_stable_order(places)])

    def head(self, n_rows: int) -> "Rows":
        return Rows(self.key, self.order[:n_rows])


def _stable_order(keys: Array) -> Array:
    """With its row in the low bits each key is distinct, so the faster plain sort will do."""
    rows, bits = np.arange(len(keys)), len(keys).bit_length()
    if (keys[1:] >= keys[:-1]).all():
        return rows
    if int(keys.max()).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    return np.sort(keys.astype(np.int64) << bits | rows) & (1 << bits) - 1


def joint_times(table: Table, names: Sequence[str], date_format: str | None) -> list[Array]:
    """One key from time columns, the coarsest first, for each way to read the dates."""
    readings = time_keys(table, names[0], date_format)
    for name in names[1:]:
        finer, distinct = pd.factorize(time_keys(table, name)[0], sort=True)
        readings = [pd.factorize(times, sort=True)[0] * len(distinct) + finer for times in readings]
    return readings


def in_time_order(
    table: Table, rows: Rows, names: Sequence[str], date_format: str | None
) -> tuple[Rows, Array]:
    """Sorted rows and their times. An ambiguous order is an error."""
    times, *others = joint_times(table, names, date_format)
    ordered = rows.sorted_by(times)
    if any((rows.sorted_by(other).order != ordered.order).any() for other in others):
        raise input_error(
            f"in the column {names[0]!r} the day could be the month, and the order of the steps "
            "depends on it.",
            "Give {date_format}, such as '%d/%m/%Y' or '%m/%d/%Y %H:%M'.",
        )
    if ordered is not rows:
        _refuse_restarts(table, rows, ordered, times, names)
        if is_clock(table, names[0]):
            _refuse_midnight(table, ordered, names[0])
    return ordered, times


def _refuse_restarts(
    table: Table, rows: Rows, ordered: Rows, times: Array, names: Sequence[str]
) -> None:
    """Sorting would shuffle several recordings of one id into each other."""
    changes = rows.changes(times)
    ties = ordered.changes(times) == 0
    if ties.sum() < _FEW_TIES or (changes == 0).any():
        return
    backward = changes < 0 if (changes < 0).mean() < 0.5 else changes > 0
    if ties.sum() >= 2 * backward.sum():
        row = rows.order[1:][rows.inside][backward.argmax()]
        raise input_error(
            f"{listed(names)} starts again at {table.place(row)}, within one id.",
            "If these are several items, name each column that tells them apart with {id_column}; "
            "{time_column=none} keeps the order of the file.",
        )


def _refuse_midnight(table: Table, ordered: Rows, name: str) -> None:
    """An item that is shorter if it runs through midnight may well do so."""
    text = pd.Series(table.text(name))
    hours = pd.to_numeric(text.str.partition(":")[0], errors="coerce").to_numpy(float)
    hours = np.where(text.str.contains("[Mm]"), hours % 12 + 12 * text.str.contains("[Pp]"), hours)
    if (ordered.changes(hours) > 12).any():
        raise input_error(
            f"the column {name!r} has no dates, and an item may run through midnight.",
            "{time_column=none} keeps the order of the file.",
        )
