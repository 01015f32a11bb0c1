"""The layout of a table that has a row for each step."""

from collections.abc import Sequence

import numpy as np

from .._utils.errors import InputError, input_error
from .._utils.types import Array
from . import structure
from .draft import Draft
from .item_ids import item_columns, refuse_hidden_id, stacking_column
from .layout import Layout
from .names import could_be_measured, hints_at, role_of, with_role, words
from .rows import Rows, in_time_order, joint_times
from .spelling import listed, natural_order
from .structure import comes_in_runs, is_constant_within, n_ties, repeats, rises_and_falls
from .times import is_clock

_CONSTANT = "constant within each item"


def long_layout(draft: Draft, named_ids: list[str]) -> Layout:
    """`named_ids` are the columns whose names and repeats suggest that they tell items apart."""
    table, chosen = draft.table, draft.choices
    time = named_times(draft) if chosen.time is None else list(chosen.time)
    times = _times(draft, time) if time else None
    stacked_by = stacking_column(draft, list(chosen.ids or named_ids[:1]), times)
    stacking = [stacked_by] if stacked_by else []
    if chosen.window and not chosen.ids and (chosen.ids == () or not named_ids):
        ids = []
    else:
        ids = list(chosen.ids or item_columns(draft, named_ids, stacking, times))
    draft.choose("ids", ids)
    draft.free = [name for name in draft.free if name != stacked_by]
    items = Rows.in_file_order(table.key(ids))
    rows = Rows.in_file_order(table.key(ids + stacking)) if stacking else items
    draft.settle_label(None if chosen.window else items)
    _settle_group(draft)
    if chosen.time is None:
        _settle_time(draft, time, rows)
    if draft.choices.time and times is None and chosen.ids is None and ids:
        refuse_hidden_id(draft, ids + stacking, _times(draft, draft.choices.time))
    values = list(chosen.values or _value_columns(draft, items, rows))
    symbolic = len(values) == 1 and table.kind(values[0]) == "text"
    kinds = sorted(set(table.distinct(stacked_by)) - {""}, key=natural_order) if stacked_by else []
    return draft.layout(
        "long", values=values, symbolic=symbolic, stacked_by=stacked_by, stacked=kinds
    )


def _times(draft: Draft, names: Sequence[str]) -> Array:
    return joint_times(draft.table, names, draft.choices.date_format)[0]


def _settle_time(draft: Draft, named: list[str], rows: Rows) -> None:
    draft.choose("time", _checked_times(draft, named, rows) or _hinted_time(draft, rows))
    if not draft.choices.time and structure.is_scattered(rows.key):
        ids = listed(draft.choices.ids or ())
        raise input_error(
            f"the rows of one {ids} are scattered, and no column orders them.",
            "Name it with {time_column}, or give {time_column=none} to keep the order of the file.",
        )


def named_times(draft: Draft) -> list[str]:
    """The most telling time column, behind a column of dates if the two belong together."""
    table = draft.table
    names = [name for name in draft.named("time") if table.kind(name) != "text"]
    names = names or draft.named("time")[:1]
    days = [name for name in names if "date" in words(name) and "time" not in words(name)]
    others = [name for name in names if name not in days]
    if others and table.kind(others[0]) == "date" and not is_clock(table, others[0]):
        return others[:1]
    return days[:1] + others[:1]


def _checked_times(draft: Draft, names: list[str], rows: Rows) -> list[str]:
    """A column `t` or `step` may be a temperature or a count, which must not reorder steps."""
    table = draft.table
    names = [name for name in names if not is_constant_within(table, name, rows)]
    if names and could_be_measured(names[-1]) and table.kind(names[-1]) == "number":
        values = table.numbers(names[-1])
        if rises_and_falls(rows.changes(values)):
            on_a_grid = repeats(table, names[-1]) and not n_ties(rows.key, values)
            if not (on_a_grid or structure.counts_rows(values, [rows])):
                raise _time_or_value(names[-1])
    return names


def _hinted_time(draft: Draft, rows: Rows) -> list[str]:
    """A column of dates, or one such as `elapsed_ms` or `day` that moves as time does."""
    table = draft.table
    dates = [n for n in draft.unnamed("date") if not is_constant_within(table, n, rows)]
    if len(dates) == 1 and 2 * n_ties(rows.key, _times(draft, dates)) < len(table):
        return dates
    for name in dates:
        if not structure.never_falls(_times(draft, [name]), rows):
            raise input_error(f"{listed(dates)} could be the time;", "give {time_column}, or none.")
    if dates:
        return dates[:1]
    for name in draft.hinted("time"):
        if table.kind(name) == "number" and not is_constant_within(table, name, rows):
            values = table.numbers(name)
            if structure.counts_rows(values, [rows]) or structure.moves_one_way(values, rows):
                return [name]
    return []


def _time_or_value(name: str) -> InputError:
    return input_error(
        f"the column {name!r} could be the time, a measurement or neither.",
        "Name it with {time_column} or {skip_columns}, or list the channels with {columns}.",
    )


def _settle_group(draft: Draft) -> None:
    ids = list(draft.choices.ids or ())
    if draft.choices.group is None and len(ids) > 1 and not with_role(draft.free + ids, "group"):
        # The sessions of one id belong together.
        draft.choose("group", [name for name in ids if words(name) == ("id",)])
    draft.settle_group()


def _value_columns(draft: Draft, items: Rows, rows: Rows) -> list[str]:
    table, time = draft.table, draft.choices.time
    numeric = draft.unnamed("number")
    if len(numeric) == draft.known.n_channels:
        return numeric
    orders = [rows]
    if time:
        orders.append(in_time_order(table, rows, time, draft.choices.date_format)[0])
    idle = [name for name in numeric if rows is items and _is_idle(draft, name, items)]
    for name in [name for name in draft.free if name not in idle]:
        if reason := _why_no_value(draft, name, items, orders):
            draft.skip(name, reason)
    channels = [name for name in draft.free if table.kind(name) == "number"]
    numeric = [name for name in channels if name not in idle]
    text = draft.unnamed("text")
    symbols = [name for name in text if hints_at(name, "symbol")]
    if numeric and not symbols:
        for name in text:
            draft.skip(name, "text")
        return channels
    for name in idle:
        draft.skip(name, _CONSTANT)
    if not numeric and len(symbols or text) == 1:
        return symbols or text
    for name in symbols:
        if numeric and hints_at(name, "label") and comes_in_runs(table.coded(name)[0]):
            raise input_error(
                f"the label {name!r} changes within an id.",
                "To cut windows, give {window}; for an item of each, give {id_column}; or name the "
                "channels with {columns}.",
                id_column=[*(draft.choices.ids or ()), name],
            )
    if text:
        raise input_error(
            f"it is unclear which of {listed([*(symbols or text), *numeric])} hold the values: "
            "one column of symbols, or channels of numbers.",
            "Name them with {columns}, and a label with {label_column}.",
        )
    reasons = "".join(f"; {name!r}: {why}" for name, why in list(draft.skipped.items())[:8])
    cause = f"no column is left to hold the values{reasons}."
    raise input_error(cause, "Name them with {columns}.")


def _is_idle(draft: Draft, name: str, items: Rows) -> bool:
    """Whether a column looks like a sensor at rest, which a novelty detector has to watch.

    It is 0 throughout or, in recordings that are cut into windows, has any one value throughout.
    So it tells no items apart, and cannot give their labels away.
    """
    if _ends_in_id(name) or not is_constant_within(draft.table, name, items):
        return False
    values = draft.table.numbers(name)
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    return bool(least == most and (most == 0 or draft.choices.window))


def _ends_in_id(name: str) -> bool:
    return words(name)[-1:] in (("id",), ("uid",), ("uuid",))


def _why_no_value(draft: Draft, name: str, items: Rows, orders: list[Rows]) -> str | None:
    """`orders` holds the rows in the file's order and, if there is a time, in its order."""
    table, role = draft.table, role_of(name)
    if items.inside.any() and is_constant_within(table, name, items):
        return _CONSTANT
    if table.kind(name) == "date":
        return "dates"
    if role is None and _ends_in_id(name) and table.kind(name) == "number":
        role = "id"
    uncertain = role in (None, "index") or could_be_measured(name) or not draft.choices.time
    if table.kind(name) == "number" and uncertain:
        values = table.numbers(name)
        if structure.counts_rows(values, orders):
            # Out of order, it may hold the true order, or it may count down to the end.
            if draft.choices.time or structure.never_falls(values, orders[0]):
                return "counts rows"
            raise _time_or_value(name)
        if role is None:
            _require_measurement(name, values, items, orders)
        elif could_be_measured(name) and rises_and_falls(orders[-1].changes(values)):
            return None
    return role and f"named as {'an' if role[0] == 'i' else 'a'} {role}"


def _require_measurement(name: str, values: Array, items: Rows, orders: list[Rows]) -> None:
    if any(structure.moves_one_way(values, rows) for rows in orders):
        raise _time_or_value(name)
    if structure.is_nearly_constant(values, items):
        raise input_error(
            f"the column {name!r} is constant within nearly every item, so it may be no "
            "measurement.",
            "Name it with {skip_columns}, or list the channels with {columns}.",
        )
