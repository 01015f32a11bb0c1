"""The steps of a long table's items: gathered from its rows, unstacked, or binned in time."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._utils.errors import InputError, Way
from .._utils.outputs import require_memory
from .._utils.types import Array
from ..data.batch import ranges
from .layout import Layout
from .names import plain_name
from .rows import Rows, in_time_order
from .segments import GAP
from .spacing import real_times
from .spelling import listed, natural_order, without_markers
from .table import Table

# If more of a stacked table's readings repeat a time, its ids are probably too coarse.
_MOST_REPEATED = 0.2


@dataclass
class Steps:
    """Item by item, in the order of time. `rows` lists the last row of the table in each step."""

    rows: Rows
    values: Array
    times: Array | None = None

    @cached_property
    def bounds(self) -> Array:
        return np.append(self.rows.starts, len(self.values))


def steps_in(table: Table, layout: Layout, items: Rows) -> Steps:
    """With the times, if the layout uses them. Symbols are no values here."""
    if layout.stacked_by:
        _warn_of_unnamed(table, layout.stacked_by)
        steps = unstacked(table, layout, items)
    else:
        if layout.time:
            items = in_time_order(table, items, layout.time, layout.date_format)[0]
        names = [] if layout.symbolic else layout.values
        steps = Steps(items, _gathered(table, layout, names, items.order))
    if not layout.timed:
        return steps
    steps.times = real_times(table, layout)[steps.rows.order]
    return _resampled(steps, layout) if layout.resample else steps


def _warn_of_unnamed(table: Table, name: str) -> None:
    rows = np.flatnonzero((table.distinct(name) == "")[table.coded(name)[0]])
    if len(rows):
        message = f"{table.place(rows[0])} has no {name}, and is left out ({len(rows):,} in all)."
        warnings.warn(message, stacklevel=2)


def _gathered(table: Table, layout: Layout, names: list[str], order: Array) -> Array:
    """(rows, channels), filled a column at a time so that the table is not copied twice."""
    columns = [without_markers(table.numbers(name, rows=order), layout.missing) for name in names]
    is_typed = columns and not table.from_file
    dtype = np.result_type(*{column.dtype for column in columns}) if is_typed else np.float64
    values = np.empty((len(order), len(names)), dtype)
    block = 1 << 14
    for first in range(0, len(order), block):
        for index, column in enumerate(columns):
            values[first : first + block, index] = column[order[first : first + block]]
    return values


def variable_names(table: Table, layout: Layout) -> list[str]:
    """Each in its most frequent spelling. As single letters, t and T are two."""
    column = layout.stacked_by or ""
    by_frequency = table.distinct(column)[np.argsort(np.bincount(table.coded(column)[0]))]
    spellings = {plain_name(name) if len(name) > 1 else name: name for name in by_frequency if name}
    return sorted(spellings.values(), key=natural_order)


def variable_places(table: Table, layout: Layout, names: list[str]) -> Array:
    """For each row of a stacked table, where its variable is among `names`, or −1."""
    places = {plain_name(name): place for place, name in enumerate(names)}
    places |= {name: place for place, name in enumerate(names)}
    column = layout.stacked_by or ""
    codes, variables = table.coded(column)[0], table.distinct(column)
    by_code = [places.get(name, places.get(plain_name(name), -1)) for name in variables]
    return np.array(by_code, np.int32)[codes]


def unstacked(table: Table, layout: Layout, items: Rows) -> Steps:
    """From rows that each hold one channel's value or none. Readings of one time are averaged."""
    name, n_kinds = layout.stacked_by or "", len(layout.stacked)
    others = [*layout.covariates, *layout.skipped, ""]
    channel = variable_places(table, layout, [*layout.stacked, *others])
    if (channel < 0).any():
        cause = f"{table.place(int(channel.argmin()))} has a {name} other than "
        raise InputError(f"{cause}{listed(layout.stacked)}.", ways=table.without_rows(channel < 0))
    is_other = channel >= n_kinds
    times = _row_times(table, layout, is_other)
    # An item with no reading keeps a row, as a step at which nothing is known.
    is_blank = np.logical_and.reduceat(is_other[items.order], items.starts)
    left_out = is_other.copy()
    left_out[items.order[items.starts[is_blank]]] = False
    items = items.without(left_out).sorted_by(times)
    is_last = np.r_[~items.inside | (np.diff(times[items.order]) != 0), True]
    steps, n_steps = np.cumsum(is_last) - is_last, int(is_last.sum())
    size = 8 * n_steps * n_kinds * len(layout.values)
    require_memory(size, f"A table of {n_steps:,} steps by {n_kinds:,} {name}")
    is_read = ~is_other[items.order]
    rows = items.order[is_read]
    readings = _gathered(table, layout, layout.values, rows)
    values = _means(steps[is_read] * n_kinds + channel[rows], readings, n_steps * n_kinds)
    return Steps(Rows(items.key, items.order[is_last]), values.reshape(n_steps, -1))


def _row_times(table: Table, layout: Layout, is_other: Array) -> Array:
    """What orders each channel's readings: the time, or else their place among its rows."""
    rows = Rows.in_file_order(table.key([*layout.ids, layout.stacked_by or ""])).without(is_other)
    if not layout.time or not len(rows.order):
        times = np.zeros(len(table), np.int64)
        lengths = np.diff(rows.starts, append=len(rows.order))
        times[rows.order] = np.arange(len(rows.order)) - np.repeat(rows.starts, lengths)
        return times
    rows, times = in_time_order(table, rows, layout.time, layout.date_format)
    repeated = rows.order[1:][rows.inside][rows.changes(times) == 0]
    if len(repeated) > _MOST_REPEATED * len(rows.order) and not layout.resample:
        ways: list[Way] = table.without_rows(np.isin(range(len(table)), repeated))
        raise InputError(
            f"{table.place(repeated[0])} repeats a time of its id and {layout.stacked_by}, as "
            f"{len(repeated):,} of {len(rows.order):,} readings do. If they are of one item, "
            "resample them.",
            ways=ways,
        )
    return times


def _means(cells: Array, values: Array, n_cells: int) -> Array:
    """(cells, channels): the mean of each cell's known values, or NaN."""
    means = np.full((n_cells, values.shape[1]), np.nan)
    for channel, column in enumerate(values.T):
        is_known = ~np.isnan(column)
        counts = np.bincount(cells[is_known], minlength=n_cells)
        totals = np.bincount(cells[is_known], column[is_known], n_cells)
        np.divide(totals, counts, out=means[:, channel], where=counts > 0)
    return means


def _resampled(steps: Steps, layout: Layout) -> Steps:
    """Bins from each item's first time on. Between windows, a gap is left open and not filled."""
    assert steps.times is not None and layout.resample is not None
    width, lengths = layout.resample, np.diff(steps.bounds)
    origins = steps.times[steps.rows.starts].repeat(lengths)
    # A time on the edge of a bin may have been rounded down.
    bins = np.floor((steps.times - origins) / width + 1e-9)
    # How many bins each step stands for: its own if it is the last in that, and the empty ones.
    spans = np.r_[np.where(steps.rows.inside, np.diff(bins), 1), 1]
    if layout.window:
        spans[spans > max((layout.max_gap or GAP * width) / width, 1)] = 1
    n_bins = int(spans.sum())
    require_memory(8 * n_bins * (steps.values.shape[1] + 4), f"A table of {n_bins:,} bins of time")
    spans = spans.astype(np.int64)
    numbers, firsts = ranges(bins.astype(np.int64), bins.astype(np.int64) + spans)
    values = _means(firsts[:-1], steps.values.astype(np.float64), n_bins)
    rows = replace(steps.rows, order=steps.rows.order.repeat(spans))
    return Steps(rows, values, origins.repeat(spans) + numbers * width)
