"""Cut a table into items, as its layout says."""

import re
from dataclasses import dataclass

import numpy as np

from .._utils.errors import InputError, Setting, Way
from .._utils.outputs import require_memory
from .._utils.types import Array, Item
from ..data.padding import without_padding
from .layout import NONE, REST, SOURCE, Layout
from .names import numbered_families
from .rows import Rows, in_time_order, n_runs
from .segments import Segments, segments_of
from .spelling import as_labels, counted, is_missing, is_number, listed, refuse_repeats
from .table import Table, parse_numbers


@dataclass
class Cut:
    """Items in the order in which they first appear, with their ids, labels and groups."""

    items: list[Item]
    ids: list[str]
    labels: Array | None
    groups: Array | None
    segments: list[Segments] | None = None


def cut(table: Table, layout: Layout) -> Cut:
    if layout.form == "long":
        return _by_step(table, layout)
    if layout.form == "columns":
        return _by_column(table, layout)
    readers = {"wide": _series, "letters": _letters, "sequence": _sequences, "nested": _nested}
    items = readers[layout.form or ""](table, layout)
    least = 2 if layout.form == "wide" and max(map(len, items)) > 1 else 1
    for row, item in enumerate(items):
        if len(item) < least or (layout.form == "wide" and np.isnan(item[-1]).all()):
            cause = f"{table.place(row)} holds no sequence. Is it a note, or a wrapped line?"
            raise InputError(cause, ways=table.without_rows(np.arange(len(table)) == row))
    ids = table.ids(layout.ids) or counted(len(table))
    if table.header and table.from_file:
        ways: list[Way] = [{"id_column": NONE, "group_column": layout.ids[:1]}]
        refuse_repeats(ids, "in a table that has a row for each item", ways)
    labels = None if layout.label is None else as_labels(table.text(layout.label))
    groups = None if layout.group is None else table.text(layout.group).astype(str)
    return Cut(items, ids, labels, groups)


def step_columns(table: Table, layout: Layout) -> list[list[str]]:
    """For each channel, the columns of its steps."""
    families = numbered_families(table.names) if layout.patterns else {}
    return [families[pattern] for pattern in layout.patterns] or [layout.values]


def _by_column(table: Table, layout: Layout) -> Cut:
    rows = Rows.in_file_order(table.key([]))
    if layout.time:
        rows = in_time_order(table, rows, layout.time, layout.date_format)[0]
    series = np.ascontiguousarray(table.matrix(layout.values)[rows.order].T)
    return Cut(list(map(without_padding, series)), list(layout.values), None, None)


def _series(table: Table, layout: Layout) -> list[Array]:
    channels = [table.matrix(names) for names in step_columns(table, layout)]
    if len({channel.shape for channel in channels}) > 1:
        raise ValueError(f"the columns {listed(layout.patterns)} differ in their counts.")
    rows = np.ascontiguousarray(np.dstack(channels) if len(channels) > 1 else channels[0])
    if REST not in table.names:
        return list(map(without_padding, rows))
    before = set(table.names[: table.names.index(REST)])
    at = sum(name in before for name in step_columns(table, layout)[0])
    pairs = zip(rows, table.frame[REST], strict=True)
    return [without_padding(np.concatenate([row[:at], rest, row[at:]])) for row, rest in pairs]


def _letters(table: Table, layout: Layout) -> list[Item]:
    names = [name for channel in step_columns(table, layout) for name in channel]
    rows = np.stack([table.text(name) for name in names], axis=1).tolist()
    for number, row in enumerate(rows):
        while row and not row[-1]:
            row.pop()
        if "" in row:
            raise ValueError(f"{table.place(number)} has no symbol in {names[row.index('')]}.")
    single = all(len(cell) == 1 for row in rows for cell in row)
    return ["".join(row) for row in rows] if single else rows


def _sequences(table: Table, layout: Layout) -> list[Item]:
    """Strings of letters or, where cells hold spaces, lists of numbers or of words."""
    cells = table.text(layout.values[0]).tolist()
    if not table.from_file:
        return cells
    rows = [re.split(r"[\s;]+|,\s+", cell.strip("[] ")) for cell in cells]
    rows = [row[0].split(",") if len(row) == 1 else row for row in rows]
    pieces = [piece for row in rows for piece in row]
    if _most_have_several(rows) and all(is_number(piece) or is_missing(piece) for piece in pieces):
        ends = np.cumsum([len(row) for row in rows])
        numbers = parse_numbers(pieces, lambda at: table.place(int(ends.searchsorted(at, "right"))))
        return list(map(without_padding, np.split(numbers, ends[:-1])))
    rows = [cell.split() for cell in cells]
    return rows if _most_have_several(rows) else ["".join(row).rstrip("*") for row in rows]


def _most_have_several(rows: list[list[str]]) -> bool:
    return 2 * sum(len(row) > 1 for row in rows) > len(rows)


def _nested(table: Table, layout: Layout) -> list[Item]:
    columns = [table.frame[name].tolist() for name in layout.values]
    items = []
    for row, cells in enumerate(zip(*columns, strict=True)):
        arrays = [np.asarray(cell) for cell in cells]
        shapes = {array.shape for array in arrays}
        if len(shapes) > 1 or () in shapes:
            raise ValueError(
                f"{table.place(row)} must hold series of one length in {listed(layout.values)}."
            )
        item = arrays[0] if len(arrays) == 1 else np.column_stack(arrays)
        items.append(item.tolist() if item.dtype.kind in "OU" else without_padding(item))
    return items


def _by_step(table: Table, layout: Layout) -> Cut:
    for name in layout.ids:
        values = table.coded(name)[1]
        blank = values.isna() | (values == "")
        if blank.any():
            cause = f"{table.place_of_code(name, blank.argmax())} has no id ({name})."
            raise InputError(cause, ways=table.without_rows(blank[table.coded(name)[0]]))
    rows = Rows.in_file_order(table.key(layout.ids))
    ids = table.ids(layout.ids, rows.order[rows.starts]) or counted(1)
    labels = None if layout.window else _one_value(table, layout, layout.label, rows, ids)
    groups = _one_value(table, layout, layout.group, rows, ids)
    if layout.stacked_by and layout.window:
        advice = f" needs a column for each channel; unstack {layout.stacked_by}."
        raise InputError(Setting("window"), advice)
    if layout.stacked_by:
        values, key = unstacked(table, layout, rows)
        items = np.split(values, key.searchsorted(np.arange(1, len(ids))))
        return Cut(list(map(without_padding, items)), ids, labels, groups)
    if layout.time:
        rows = in_time_order(table, rows, layout.time, layout.date_format)[0]
    segments = segments_of(table, layout, rows) if layout.window else None
    if segments and layout.label:
        labels = np.array([parts.labels[0] for parts in segments if parts.labels is not None])
    if layout.symbolic:
        symbols = table.text(layout.values[0], rows.order)
        blank = rows.order[symbols == ""]
        if len(blank):
            raise ValueError(f"{table.place(blank[0])} has no {layout.values[0]}.")
        items = [item.tolist() for item in np.split(symbols, rows.starts[1:])]
    else:
        values = _gathered(table, layout.values, rows.order)
        items = list(map(without_padding, np.split(values, rows.starts[1:])))
    return Cut(items, ids, labels, groups, segments)


def _gathered(table: Table, names: list[str], order: Array) -> Array:
    """(rows, channels), filled a column at a time so that the table is not copied twice."""
    columns = [table.numbers(name) for name in names]
    dtype = np.float64 if table.from_file else np.result_type(*{c.dtype for c in columns})
    values = np.empty((len(order), len(names)), dtype)
    block = 1 << 14
    for first in range(0, len(order), block):
        for index, column in enumerate(columns):
            values[first : first + block, index] = column[order[first : first + block]]
    return values


def unstacked(table: Table, layout: Layout, items: Rows) -> tuple[Array, Array]:
    """The steps, and the item of each, from rows that each hold one channel's value or none."""
    name, n_kinds = layout.stacked_by or "", len(layout.stacked)
    places = dict.fromkeys(layout.skipped, n_kinds)
    places |= {kind: place for place, kind in enumerate(layout.stacked)}
    channel_of_code = np.array([places.get(kind, -1) for kind in table.distinct(name)])
    channel = channel_of_code[table.coded(name)[0]]
    if (channel < 0).any():
        row = int(channel.argmin())
        cause = f"{table.place(row)} has a {name} other than {listed(layout.stacked)}."
        raise InputError(cause, ways=table.without_rows(channel < 0))
    rows = Rows.in_file_order(table.key([*layout.ids, name]))
    rows, items = (
        Rows(each.key, each.order[channel[each.order] < n_kinds]) for each in (rows, items)
    )
    if layout.time:
        rows, times = in_time_order(table, rows, layout.time, layout.date_format)
        repeated = rows.order[1:][rows.inside][rows.changes(times) == 0]
        if len(repeated):
            cause = f"{table.place(repeated[0])} repeats a time of its id and {name}."
            raise InputError(cause, ways=table.without_rows(np.isin(range(len(table)), repeated)))
    else:
        times = np.empty(len(table), np.int64)
        lengths = np.diff(rows.starts, append=len(rows.order))
        times[rows.order] = np.arange(len(rows.order)) - np.repeat(rows.starts, lengths)
    items = items.sorted_by(times)
    steps = np.r_[0, np.cumsum(~items.inside | (np.diff(times[items.order]) != 0))]
    shape = (int(steps[-1]) + 1, len(layout.stacked), len(layout.values))
    require_memory(8 * int(np.prod(shape)), f"A table of {shape[0]:,} steps by {shape[1]:,} {name}")
    values = np.full(shape, np.nan)
    values[steps, channel[items.order]] = _gathered(table, layout.values, items.order)
    owners = np.empty(shape[0], np.int64)
    owners[steps] = items.key[items.order]
    return values.reshape(shape[0], -1), owners


def _one_value(
    table: Table, layout: Layout, name: str | None, rows: Rows, ids: list[str]
) -> Array | None:
    """Each item's label or group. It need stand in only one of the item's rows."""
    if name is None:
        return None
    texts = table.distinct(name)
    texts = as_labels(texts) if name == layout.label else texts.astype(str)
    distinct, merged = np.unique(np.r_[[""], texts], return_inverse=True)
    ranks = merged[1:][table.coded(name)[0][rows.order]]
    highest = np.maximum.reduceat(ranks, rows.starts)
    lowest = np.minimum.reduceat(np.where(ranks > 0, ranks, len(distinct)), rows.starts)
    if (lowest < highest).any():
        item = (lowest < highest).argmax()
        ways: list[Way] = [{"id_column": [n for n in [*layout.ids, name] if n != SOURCE]}]
        if name == layout.label:
            ways[0]["label_column"] = name
            ways = [*_finer_ids(table, layout, name), *ways]
            run = len(ranks) // n_runs(ranks + len(distinct) * rows.key[rows.order].astype(int))
            ways += [{"window": int(np.clip(run // 2, 2, 100))}]
            if not layout.time and SOURCE not in layout.ids:
                ways += [{"id_column": NONE}]
            ways += [{"skip_columns": [name]}]
        else:
            ways += [{"group_column": NONE}]
        raise InputError(
            f"the id {ids[item]!r} has both {str(distinct[lowest[item]])!r} and "
            f"{str(distinct[highest[item]])!r} in the column {name}.",
            ways=ways,
        )
    return distinct[highest]


def _finer_ids(table: Table, layout: Layout, label: str) -> list[Way]:
    """With a channel that may be a subject, since it leaves each item one label."""
    if SOURCE in layout.ids:
        return []
    for name in layout.values[:20]:
        ids, head = [name, *layout.ids], table.frame[name].iloc[:2000]
        repeats = 4 * head.nunique() <= len(head)
        if repeats and table.n_distinct(*ids, label) == table.n_distinct(*ids):
            return [{"id_column": ids}]
    return []
