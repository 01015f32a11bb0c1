"""The rows of a long table, gathered into items and put in the order of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .._utils.errors import InputError
from .._utils.types import Array
from .layout import NONE
from .spelling import listed
from .table import Table
from .times import day_and_month, is_clock, time_keys

# Fewer repeated times than this say nothing about how they came about.
_FEW_TIES = 4
_HALF_A_DAY = 12 * 3600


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

    def without(self, left_out: Array) -> "Rows":
        return Rows(self.key, self.order[~left_out[self.order]]) if left_out.any() else self

    def head(self, n_rows: int) -> "Rows":
        return Rows(self.key, self.order[:n_rows])


def n_runs(key: Array) -> int:
    return int(np.count_nonzero(np.diff(key))) + 1


def comes_in_runs(key: Array) -> bool:
    """Whether at least every other row has the value of the row before it."""
    return 2 * n_runs(key) <= len(key)


def is_scattered(key: Array) -> bool:
    """Whether a value comes back after another."""
    return n_runs(key) > int(key.max()) + 1


def is_blocks(key: Array) -> bool:
    return comes_in_runs(key) and not is_scattered(key)


def nearly_gives(key: Array, labels: Array) -> bool:
    """Whether equal keys differ in their labels at most a quarter as often as by chance.

    Both are codes. An odd row has another label than most rows with its key have.
    """
    sizes = pd.DataFrame({"key": key, "label": labels}).value_counts()
    usual = sizes.groupby("key").max()
    n_odd, n_shared = len(key) - usual.sum(), len(key) - len(usual)
    return bool(4 * n_odd <= n_shared * (1 - chance_of_same(labels)))


def chance_of_same(codes: Array) -> float:
    return float(np.sum((np.bincount(codes) / len(codes)) ** 2))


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
        raise InputError(
            f"in the column {names[0]!r} the day could be the month, and the order of the steps "
            "depends on it.",
            ways=[{"date_format": form} for form in day_and_month(table.text(names[0], [0])[0])],
        )
    if ordered is not rows:
        _refuse_restarts(table, rows, ordered, times, names)
        # An item that is shorter if it runs through midnight may well do so.
        clock = time_keys(table, names[0])[0] if is_clock(table, names[0]) else None
        if clock is not None and (ordered.changes(clock) > _HALF_A_DAY).any():
            cause = f"the column {names[0]!r} has no dates, and an item may run through midnight."
            raise InputError(cause, ways=[{"time_column": NONE}])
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
        raise InputError(
            f"{listed(names)} starts again at {table.place(row)}, within one id. If these are "
            "several items, add a column that tells them apart.",
            ways=[{"time_column": NONE}],
        )
