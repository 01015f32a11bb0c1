"""What a column's values say of its role, whatever its name."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._utils.types import Array
from .rows import Rows
from .table import Table, as_text

# Most columns show in so many rows that they are measurements, which spares a pass over the rest.
_GLANCE = 2000
# So many steps of 1, of one size, or in one direction are no accident.
_STEPS_OF_ONE, _EVEN_STEPS, _ONE_WAY_STEPS = 3, 6, 12
_JITTER = 0.1


def is_whole(values: Array) -> bool:
    return bool(np.isfinite(values).all() and (values == np.round(values)).all())


def is_constant_within(table: Table, name: str, rows: Rows) -> bool:
    """Whether no item has two values. Empty cells, as under a merged cell, do not count."""
    if table.frame[name].dtype.kind in "iuf":
        values = table.numbers(name)
        if (np.abs(rows.head(_GLANCE).changes(values)) > 0).any():
            return False
        filled = ~np.isnan(values)
    else:
        first = rows.order[:_GLANCE]
        cells = pd.DataFrame(
            {"item": rows.key[first], "cell": as_text(table.frame[name].iloc[first])}
        )
        if cells[cells.cell != ""].drop_duplicates()["item"].duplicated().any():
            return False
        values, distinct = table.coded(name)
        filled = np.asarray(distinct != "")[values]
    kept = Rows(rows.key, rows.order[filled[rows.order]])
    return not kept.changes(values).any()


def is_nearly_constant(values: Array, rows: Rows) -> bool:
    """Whether nine items in ten have one value, which is not the same for all, as an age has."""
    moves = np.abs(rows.head(_GLANCE).changes(values)) > 0
    if len(rows.starts) < 10 or 5 * moves.sum() >= len(moves):
        return False
    ordered = values[rows.order]
    lowest, highest = (f.reduceat(ordered, rows.starts) for f in (np.fmin, np.fmax))
    n_filled = np.add.reduceat(~np.isnan(ordered), rows.starts, dtype=int)
    constant = (lowest == highest) & (n_filled > 2)
    return bool(constant.mean() >= 0.9 and len(np.unique(lowest[constant])) > 1)


def comes_in_runs(key: Array) -> bool:
    """Whether at least every other row has the value of the row before it."""
    return 2 * n_runs(key) <= len(key)


def is_scattered(key: Array) -> bool:
    """Whether a value comes back after another."""
    return n_runs(key) > int(key.max()) + 1


def n_runs(key: Array) -> int:
    return int(np.count_nonzero(np.diff(key))) + 1


def divide_alike(table: Table, names: Sequence[str]) -> bool:
    """Whether the columns divide the rows alike, as a class's name and number do."""
    n_joint = table.n_distinct(*names)
    return all(table.n_distinct(name) == n_joint for name in names)


def n_ties(key: Array, times: Array) -> int:
    """How many rows repeat a time of their item."""
    return int(np.count_nonzero(Rows.in_file_order(key).sorted_by(times).changes(times) == 0))


def repeats(table: Table, name: str) -> bool:
    """Whether a column has few values, as an id has and a measurement has not."""
    if table.frame[name].dtype.kind == "f":
        glance = table.numbers(name)[:_GLANCE]
        if not is_whole(glance) and 2 * len(np.unique(glance)) > len(glance):
            return False
    return 2 * table.n_distinct(name) <= len(table)


def _is_even(changes: Array) -> bool:
    if len(changes) < _STEPS_OF_ONE or not np.isfinite(changes).all() or not changes[0]:
        return False
    if abs(changes[0]) == 1 and (changes == changes[0]).all():
        return True
    spread = np.abs(changes - changes[0]).max()
    return len(changes) >= _EVEN_STEPS and bool(spread <= _JITTER * abs(changes[0]))


def rises_and_falls(changes: Array) -> bool:
    return bool((changes > 0).any() and (changes < 0).any())


def _is_one_way(changes: Array) -> bool:
    rises, falls = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
    return bool(min(rises, falls) == 0 and max(rises, falls) >= _ONE_WAY_STEPS)


def counts_rows(values: Array, orders: Sequence[Rows]) -> bool:
    """Whether a column is a counter or a clock.

    It moves in even steps within each item, in one of the orders or once sorted; or it moves
    one way through the whole table; or it numbers the rows in any order.
    """
    for rows in orders:
        if _is_even(rows.head(_GLANCE).changes(values)) and _is_even(rows.changes(values)):
            return True
    with np.errstate(invalid="ignore"):
        if not rises_and_falls(np.diff(values[:_GLANCE].astype(np.float64))):
            return _is_one_way(np.diff(values.astype(np.float64)))
    if len(values) >= _ONE_WAY_STEPS and is_whole(values[:_GLANCE]):
        spans_rows = float(values.max()) - float(values.min()) == len(values) - 1
        if spans_rows and pd.Index(values).is_unique:
            return True
    return _is_shuffled_counter(values, orders[0])


def _is_shuffled_counter(values: Array, rows: Rows) -> bool:
    n_rows = next(iter(rows.starts[rows.starts >= _GLANCE]), len(values))
    changes = rows.head(n_rows).sorted_by(values).changes(values)
    enough = len(changes) >= _ONE_WAY_STEPS
    return enough and _is_even(changes) and _is_even(rows.sorted_by(values).changes(values))


def moves_one_way(values: Array, rows: Rows) -> bool:
    """Whether a column only rises, or only falls, within every item."""
    glance = rows.head(_GLANCE).changes(values)
    return not rises_and_falls(glance) and _is_one_way(rows.changes(values))


def never_falls(values: Array, rows: Rows) -> bool:
    return not (rows.changes(values) < 0).any()
