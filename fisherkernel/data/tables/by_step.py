"""The layout of a table that has a row for each step."""

import numpy as np

from ..._utils.types import Array
from . import structure
from .draft import Draft
from .layout import SOURCE, Layout
from .names import could_be_measured, hints_at, role_of, with_role, words
from .rows import Rows, in_time_order, joint_times
from .spelling import listed, natural_order
from .structure import comes_in_runs, is_constant_within, n_runs, n_ties, n_values, repeats
from .times import is_clock, time_keys


def long_layout(draft: Draft, named_ids: list[str]) -> Layout:
    """`named_ids` are the columns whose names and repeats suggest that they tell items apart."""
    table = draft.table
    time = list(draft.choices.time or ()) if draft.choices.time is not None else named_times(draft)
    times = joint_times(table, time, draft.choices.date_format)[0] if time else None
    ids = list(draft.choices.ids or named_ids[:1])
    stacked_by = _stacking_column(draft, ids, times)
    if draft.choices.ids is None:
        ids = _item_columns(draft, named_ids, [stacked_by] if stacked_by else [], times)
    draft.choose(ids=tuple(ids))
    items = Rows.in_file_order(table.key(ids))
    if stacked_by:
        draft.free.remove(stacked_by)
    rows = Rows.in_file_order(table.key([*ids, stacked_by])) if stacked_by else items
    draft.settle_label(items)
    _settle_group(draft, items)
    if draft.choices.time is None:
        draft.choose(time=tuple(_checked_times(draft, time, rows) or _hinted_time(draft, rows)))
        if not draft.choices.time and n_runs(rows.key) > n_values(rows.key) and not stacked_by:
            raise ValueError(
                f"the rows of one {listed(ids)} are scattered, and no column orders them. Name it "
                "with --time-column, or give --time-column none to keep the order of the file."
            )
    values = list(draft.choices.values or _value_columns(draft, items, rows))
    symbolic = len(values) == 1 and table.kind(values[0]) == "text"
    kinds = sorted(set(table.text(stacked_by)) - {""}, key=natural_order) if stacked_by else []
    return draft.layout(
        "long", values=values, symbolic=symbolic, stacked_by=stacked_by, stacked=kinds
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
    for name in names[-1:]:
        if could_be_measured(name) and table.kind(name) == "number":
            values = table.numbers(name)
            changes = rows.changes(values)
            if (changes < 0).any() and (changes > 0).any():
                on_a_grid = repeats(table, name) and not n_ties(rows.key, values)
                if not (on_a_grid or structure.counts_rows(values, [rows])):
                    raise _time_or_value(name)
    return names


def _hinted_time(draft: Draft, rows: Rows) -> list[str]:
    """A column of dates, or one such as `elapsed_ms` or `day` that moves as time does."""
    table = draft.table
    dates = [n for n in draft.unnamed("date") if not is_constant_within(table, n, rows)]
    if len(dates) == 1 and 2 * n_ties(rows.key, time_keys(table, dates[0])[0]) < len(table):
        return dates
    for name in dates:
        if not structure.never_falls(time_keys(table, name)[0], rows):
            raise ValueError(f"{listed(dates)} could be the time; give --time-column, or none.")
    for name in draft.hinted("time") if not dates else ():
        if table.kind(name) == "number" and not is_constant_within(table, name, rows):
            values = table.numbers(name)
            if structure.counts_rows(values, [rows]) or structure.moves_one_way(values, rows):
                return [name]
    return dates[:1]


def _time_or_value(name: str) -> ValueError:
    return ValueError(
        f"the column {name!r} could be the time, a measurement or neither. Name it with "
        "--time-column or --skip-column, or list the channels with --column."
    )


def _parts_ties(draft: Draft, ids: list[str], name: str, times: Array | None) -> bool:
    """Whether many times repeat within the ids, and none does once `name` is one of them."""
    ties = 0 if times is None else draft.n_ties(ids, times)
    if times is None or 10 * ties < len(times) or not repeats(draft.table, name):
        return False
    finer = draft.table.key([*ids, name])
    if 2 * n_values(finer) > len(finer) or n_values(finer) == n_values(draft.table.key(ids)):
        return False
    return 100 * draft.n_ties([*ids, name], times) < ties


def _parts_blocks(draft: Draft, ids: list[str], name: str, whole_blocks: bool) -> bool:
    """Whether `name` cuts the ids into blocks of rows, each of which comes only once.

    With `whole_blocks`, ids that are one block already are left as they are.
    """
    if not repeats(draft.table, name):
        return False
    key, finer = draft.table.key(ids), draft.table.key([*ids, name])
    if n_values(finer) == n_values(key) or (whole_blocks and n_runs(key) == n_values(key)):
        return False
    return comes_in_runs(finer) and n_runs(finer) == n_values(finer)


def _stacking_column(draft: Draft, ids: list[str], times: Array | None) -> str | None:
    """A column such as tsfresh's `kind`, which says of which channel a row's value is."""
    table = draft.table
    values = draft.choices.values or draft.unnamed("number")
    for name in draft.hinted("channel") if ids else ():
        others = [value for value in values if value != name and table.kind(value) == "number"]
        if not others or not repeats(table, name):
            continue
        varies = n_values(table.key([*ids, name])) > n_values(table.key(ids))
        beside_value = table.kind(name) == "text" and any(hints_at(n, "value") for n in others)
        if varies and (beside_value or _parts_ties(draft, ids, name, times)):
            return name
    return None


def _item_columns(
    draft: Draft, named: list[str], stacking: list[str], times: Array | None
) -> list[str]:
    """The best-named id, with the columns that it needs beside it, as a trial needs a subject."""
    table = draft.table
    named = [name for name in named if name not in stacking]
    ids = named[:1] or [_unnamed_id(draft, times)]
    says_id = role_of(ids[0]) == "id" and "id" in words(ids[0])
    pending = named[1:]
    if pending and times is not None and (ties := draft.n_ties([*ids, *stacking], times)):
        # Three ids may part the ties together, though no two of them do.
        long_enough = 2 * n_values(table.key([*named, *stacking])) <= len(table)
        if long_enough and 100 * draft.n_ties([*named, *stacking], times) < ties:
            ids, pending = named, []
    if pending and _is_blocks(table.key(named)) and not _is_blocks(table.key(ids)):
        ids, pending = named, []
    for name in pending:
        if _parts_ties(draft, [*ids, *stacking], name, times) or _parts_blocks(
            draft, ids, name, says_id
        ):
            ids = [*ids, name]
    _refuse_hidden_id(draft, [*ids, *stacking], times)
    for name in reversed(ids):
        others = [other for other in ids if other != name]
        if others and n_values(table.key(others)) == n_values(table.key(ids)):
            ids = others
    return sorted(
        ids, key=lambda name: (role_of(name) != "group", named.index(name) if named else 0)
    )


def _is_blocks(key: Array) -> bool:
    return comes_in_runs(key) and n_runs(key) == n_values(key)


def _unnamed_id(draft: Draft, times: Array | None) -> str:
    """The one column, if there is one, within whose values no time repeats."""
    names = [name for name in draft.free if role_of(name) in (None, "index")]
    found = [name for name in names if _parts_ties(draft, [], name, times)]
    found = [name for name in found if not hints_at(name, "label")]
    if found and len(found) < len(names) + len(draft.choices.values or ()):
        joint = n_values(draft.table.key(found))
        if all(draft.table.n_distinct(name) == joint for name in found):
            return min(found)
    raise ValueError(
        "the table has a row for each step, but no id column to tell the items apart. Name it "
        "with --id-column; if each row is a whole series, give --id-column none."
    )


def _refuse_hidden_id(draft: Draft, ids: list[str], times: Array | None) -> None:
    names = [name for name in draft.unnamed("number", "text") if name not in ids]
    names = names if len(names) + len(draft.choices.values or ()) > 1 else []
    named = [name for name in draft.named("id") if name not in ids]
    rows = Rows.in_file_order(draft.table.key(ids))
    scattered = n_runs(rows.key) > n_values(rows.key)
    # A subject, unlike an id, often has several recordings.
    suspects = named + [n for n in names if role_of(ids[0]) != "id" and not hints_at(n, "label")]
    suspects = [name for name in suspects if repeats(draft.table, name)]
    rows = rows.sorted_by(times) if suspects and times is not None else rows
    for name in names + named:
        if (
            _parts_ties(draft, ids, name, times)
            or (scattered and _parts_blocks(draft, ids, name, True))
            or (name in suspects and _takes_turns(draft, rows, ids, name))
        ):
            options = " ".join(f"--id-column {own}" for own in [*ids, name] if own != SOURCE)
            raise ValueError(
                f"the column {name!r} seems to tell apart several items of one {listed(ids)}. "
                f"If so, give {options}; if not, give that without {name}."
            )


def _takes_turns(draft: Draft, rows: Rows, ids: list[str], name: str) -> bool:
    """Whether each item goes through the values of a column one after another."""
    finer = draft.table.key([*ids, name])
    return n_values(finer) > n_values(rows.key) and _is_blocks(finer[rows.order])


def _settle_group(draft: Draft, items: Rows) -> None:
    ids = list(draft.choices.ids or ())
    if draft.choices.group is None and len(ids) > 1 and not with_role(draft.free + ids, "group"):
        # The sessions of one id belong together.
        draft.choose(group=tuple(name for name in ids if words(name) == ("id",)))
    draft.settle_group()


def _value_columns(draft: Draft, items: Rows, rows: Rows) -> list[str]:
    table, time = draft.table, draft.choices.time
    if len(numeric := draft.unnamed("number")) == draft.known.n_channels:
        return numeric
    orders = [rows]
    if time:
        orders.append(in_time_order(table, rows, time, draft.choices.date_format)[0])
    for name in list(draft.free):
        if reason := _why_no_value(draft, name, items, orders):
            draft.skip(name, reason)
    numeric = [name for name in draft.free if table.kind(name) == "number"]
    text = draft.unnamed("text")
    symbols = [name for name in text if hints_at(name, "symbol")]
    if numeric and not symbols:
        for name in text:
            draft.skip(name, "text")
        return numeric
    if not numeric and len(symbols or text) == 1:
        return symbols or text
    for name in symbols if numeric else ():
        if hints_at(name, "label") and comes_in_runs(table.coded(name)[0]):
            options = " ".join(f"--id-column {n}" for n in [*(draft.choices.ids or ()), name])
            raise ValueError(
                f"the label {name!r} changes within an id. For an item of each, give {options}; "
                "or name the channels with --column."
            )
    if text:
        raise ValueError(
            f"it is unclear which of {listed([*(symbols or text), *numeric])} hold the values: "
            "one column of symbols, or channels of numbers. Name them with --column, and a "
            "label with --label-column."
        )
    reasons = "".join(f"; {name!r}: {why}" for name, why in list(draft.skipped.items())[:8])
    raise ValueError(f"no column is left to hold the values{reasons}. Name them with --column.")


def _why_no_value(draft: Draft, name: str, items: Rows, orders: list[Rows]) -> str | None:
    table, role = draft.table, role_of(name)
    if items.inside.any() and is_constant_within(table, name, items):
        return "constant within each item"
    if table.kind(name) == "date":
        return "dates"
    measured = table.kind(name) == "number" and could_be_measured(name)
    if table.kind(name) == "number" and (
        role in (None, "index") or measured or not draft.choices.time
    ):
        values = table.numbers(name)
        if structure.counts_rows(values, orders):
            # It may hold the true order, or it may count down to the end.
            if draft.choices.time or structure.never_falls(values, orders[0]):
                return "counts rows"
            raise _time_or_value(name)
        one_way = any(structure.moves_one_way(values, rows) for rows in orders)
        if role is None and one_way:
            raise _time_or_value(name)
        changes = orders[-1].changes(values)
        if measured and (changes < 0).any() and (changes > 0).any():
            return None
    if role is not None:
        return f"named as {'an' if role[0] == 'i' else 'a'} {role}"
    numbers_things = np.isin(words(name)[-1:], ("id", "uid", "uuid")).any()
    return "named as an id" if numbers_things and table.kind(name) == "number" else None
