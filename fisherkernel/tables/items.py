"""Cut a table into items, as its layout says."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .._utils.errors import InputError, Way
from .._utils.types import Array, Item
from ..data.episode import Episode
from ..data.padding import without_padding
from .covariates import covariates_in
from .layout import NONE, REST, SOURCE, Layout
from .names import numbered_families
from .rows import Rows, in_time_order, n_runs
from .segments import Segments, segments_of
from .spelling import (
    as_labels,
    counted,
    is_missing,
    is_number,
    listed,
    refuse_repeats,
    without_markers,
)
from .steps import Steps, steps_in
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
    read = {"long": _by_step, "columns": _by_column}.get(layout.form or "", _by_row)
    pieces = read(table, layout)
    if layout.covariates:
        covariates = covariates_in(table, layout, pieces.ids)
        episodes = (item if isinstance(item, Episode) else Episode(item) for item in pieces.items)
        pieces.items = [replace(e, covariates=c) for e, c in zip(episodes, covariates, strict=True)]
    return pieces


def _without_markers(items: list[Item], layout: Layout) -> list[Item]:
    if not layout.missing or not isinstance(items[0], np.ndarray):
        return items
    return [without_padding(without_markers(item, layout.missing)) for item in items]


def _by_row(table: Table, layout: Layout) -> Cut:
    readers = {"wide": _series, "letters": _letters, "sequence": _sequences, "nested": _nested}
    items = _without_markers(readers[layout.form or ""](table, layout), layout)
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
    items = _without_markers(list(map(without_padding, series)), layout)
    return Cut(items, list(layout.values), None, None)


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
    steps = steps_in(table, layout, rows)
    segments = segments_of(table, layout, steps.rows, steps.times) if layout.window else None
    if segments and layout.label:
        labels = np.array([parts.labels[0] for parts in segments if parts.labels is not None])
    return Cut(_items_of(table, layout, steps), ids, labels, groups, segments)


def _items_of(table: Table, layout: Layout, steps: Steps) -> list[Item]:
    spans = [slice(*ends) for ends in pairwise(steps.bounds.tolist())]
    name, events = layout.values[0] if layout.symbolic else layout.events, None
    if name is not None:
        events = table.text(name, steps.rows.order)
        if (events == "").any():
            raise ValueError(f"{table.place(steps.rows.order[events == ''][0])} has no {name}.")
    items = []
    for span in spans:
        symbols = None if events is None else events[span].tolist()
        values: Item = symbols if layout.symbolic else steps.values[span]
        if symbols is None:
            values = without_padding(values)
        if layout.timed or layout.events:
            times = None if steps.times is None else steps.times[span][: len(values)]
            values = Episode(values, times, events=symbols if layout.events else None)
        items.append(values)
    return items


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
