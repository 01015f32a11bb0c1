"""The layout of a table: its shape, then a role for each column, then a check of the whole."""

import re
from dataclasses import replace
from itertools import takewhile
from typing import Any, Literal

import numpy as np
import pandas as pd

from .._utils.errors import InputError, Setting, Way
from .column import MOST_CLASSES, Column
from .covariates import with_covariates
from .keys import Shape
from .layout import NONE, REST, Choices, Layout, known_classes
from .names import Numbered, numbered_families, plain_name, step_number
from .profile import Profile
from .roles import Roles
from .rows import Rows, in_time_order, is_scattered
from .rules import AS_ASKED, TEXT
from .shape import find_shape, some_window
from .spacing import with_spacing
from .spelling import as_labels, listed
from .steps import unstacked, variable_names
from .table import Table


def infer_layout(table: Table, choices: Choices, known: Layout | None = None) -> Layout:
    """`known` is what a model that was not trained on such a table expects."""
    known = known or Layout()
    choices = replace(choices, covariates=choices.covariates or tuple(known.covariates) or None)
    choices, of_variables = _divided(table, choices)
    profile = Profile(table, table.resolved(choices), known)
    shape = None if choices.series_in_columns else find_shape(profile)
    if shape is None:
        layout = _by_column(profile) if choices.series_in_columns else _by_item(profile)
    else:
        layout = _by_step(profile, shape)
    covariates = list(profile.choices.covariates or ())
    layout = replace(layout, missing=list(choices.missing or ()), covariates=covariates)
    if layout.form == "long":
        layout = with_spacing(profile, layout)
    elif choices.resample is not None:
        raise InputError(Setting("resample"), " applies only to a table with a row for each step.")
    if layout.stacked_by:
        layout = _with_variables(profile, layout, of_variables)
    elif of_variables.names:
        table.find(of_variables.names[0])
    if layout.date_format and not layout.time:
        raise InputError(
            Setting("date_format"), " does not apply, since no column orders the steps."
        )
    units = {name: table.units[name] for name in layout.values if table.units.get(name)}
    layout = replace(layout, units=units, window_label=_window_label(profile, layout))
    return with_covariates(table, layout, known)


def _window_label(profile: Profile, layout: Layout) -> Literal["last"] | None:
    chosen = profile.choices.window_label
    if not (layout.window and layout.label and layout.form == "long"):
        if chosen is not None:
            raise InputError(Setting("window_label"), " needs a column with each step's label.")
        return None
    if chosen is not None:
        return "last" if chosen == "last" else None
    label, rows = profile.columns[layout.label], profile.rows(layout.ids)
    if layout.time:
        rows = in_time_order(profile.table, rows, layout.time, layout.date_format)[0]
    is_change = np.diff(profile.table.coded(label.name)[0][rows.order]) != 0
    runs = np.diff(np.flatnonzero(np.r_[True, is_change | ~rows.inside, True]))
    # A remaining life may be capped, and so stand still for most of the steps.
    is_measured = label.is_number and label.n_distinct > MOST_CLASSES
    is_brief = is_measured and np.median(runs) < layout.window
    return "last" if is_brief or 3 * is_change[rows.inside].sum() > rows.inside.sum() else None


def _divided(table: Table, choices: Choices) -> tuple[Choices, Choices]:
    """What names no column may name a variable of a stacked table."""

    def part(whole: Choices, are_columns: bool) -> Choices:
        roles: dict[str, Any] = {}
        for role in ("values", "skipped", "covariates"):
            names = vars(choices)[role] or ()
            roles[role] = tuple(name for name in names if table.has(name) == are_columns) or None
        return replace(whole, **roles)

    return part(choices, True), part(Choices(label=(), group=()), False)


def _by_step(profile: Profile, shape: Shape) -> Layout:
    table, chosen, ids = profile.table, profile.choices, shape.ids
    orders = [profile.rows(ids + shape.stacked_by)]
    if shape.time and not shape.stacked_by:
        orders.append(in_time_order(table, orders[0], shape.time, chosen.date_format)[0])
    roles = Roles(profile, orders, ids, shape.time + shape.stacked_by)
    values = _step_values(roles)
    stacked_by = next(iter(shape.stacked_by), None)
    text = [name for name in values if table.kind(name) == "text" and not stacked_by]
    layout = roles.layout("long", values, ids=ids, time=shape.time, values=values)
    layout = replace(layout, symbolic=len(text) == len(values) == 1, stacked_by=stacked_by)
    if len(text) == 1 < len(values):
        layout = replace(layout, events=text[0], values=[n for n in values if n not in text])
    is_open = chosen.group is None and layout.group is None and len(ids) > 1
    if is_open and plain_name(ids[0]) == "id" and not is_scattered(table.key(ids[:1])):
        # The sessions of one id belong together.
        return replace(layout, group=ids[0])
    return layout


def _step_values(roles: Roles) -> list[str]:
    """Channels of numbers, one column of symbols, or both."""
    profile, channels, skipped = roles.profile, roles.having("value"), roles.having("skipped")
    if profile.choices.values:
        return list(profile.choices.values)
    text = [name for name in skipped if roles.rules[name].reason == TEXT]
    symbols = [name for name in text if profile.columns[name].hints_at("symbol")]
    is_measured = any(profile.columns[name].is_varied or not text for name in channels)
    if is_measured and not symbols:
        return channels
    if not is_measured and len(symbols or text) == 1:
        return symbols or text
    # One that lasts for many steps may be their label.
    if len(symbols) == 1 and profile.columns[symbols[0]].changes_often(roles.context.items):
        return symbols + channels
    if text:
        cause = f"it is unclear which of {listed([*(symbols or text), *channels])} hold the values."
        options = [*([name] for name in (symbols or text)[:2]), channels]
        if is_measured:
            options.append(symbols[:1] + channels)
    else:
        reasons = "".join(f"; {name!r}: {roles.rules[name].reason}" for name in skipped[:8])
        cause = f"no column is left to hold the values{reasons}."
        options = [[c.name for c in profile.candidates if c.is_number and c.name in skipped]]
    ways: list[Way] = [{"columns": profile.table.as_ranges(names)} for names in options]
    raise InputError(cause, ways=ways)


def _with_variables(profile: Profile, layout: Layout, chosen: Choices) -> Layout:
    """The variables of a stacked table get the checks that columns get."""
    table, items = profile.table, profile.rows(layout.ids)
    names = variable_names(table, layout)
    chosen = Table(pd.DataFrame(columns=names)).resolved(chosen)
    # Those that are no channels may hold text.
    static, asked = list(chosen.covariates or ()), dict.fromkeys(chosen.skipped or (), AS_ASKED)
    names = [name for name in names if name not in static and name not in asked]
    skipped, covariates = layout.skipped | asked, layout.covariates + static
    layout = replace(layout, stacked=names, skipped=skipped, covariates=covariates)
    if not names:
        raise ValueError(f"no {layout.stacked_by} is left to be a channel.")
    if len(layout.values) > 1 and not chosen.names:
        return layout
    steps = unstacked(table, replace(layout, values=layout.values[:1]), items)
    variables = Table(pd.DataFrame(steps.values, columns=names, copy=False))
    inner = Profile(variables, replace(chosen, skipped=None, covariates=None), profile.known)
    key = steps.rows.key[steps.rows.order]
    roles = Roles(inner, [Rows(key, np.arange(len(key)))], [], [])
    kept = _step_values(roles)
    return replace(layout, stacked=kept, skipped=skipped | roles.layout("long", kept).skipped)


def _by_item(profile: Profile) -> Layout:
    table, cells = profile.table, _cells(profile)
    ids = _row_ids(profile, cells) if profile.choices.ids is None else list(profile.choices.ids)
    roles = Roles(profile, [], ids, cells)
    if cells:
        form = "nested" if table.kind(cells[0]) == "array" else "sequence"
        layout = roles.layout(form, cells, ids=ids, values=cells, symbolic=form == "sequence")
    else:
        layout = _by_series(roles, ids)
    if not table.header and layout.label:
        return replace(layout, classes=known_classes(as_labels(table.distinct(layout.label))))
    return layout


def _cells(profile: Profile) -> list[str]:
    """The columns of whole series or, failing steps, the column of text that holds sequences."""
    columns = profile.cells
    if not columns and len(profile.steps) < 2:
        text = [column for column in profile.candidates if column.kind == "text"]
        text = [column for column in text if not column.hints_at("label")] or text
        columns = [column for column in text if not column.repeats] or text
    if len(columns) < 2 or columns[0].kind == "array":
        return [column.name for column in columns]
    names = [column.name for column in sorted(columns, key=_mean_length, reverse=True)]
    if not profile.table.header or columns[0].role == "sequence":
        return names[:1]
    cause = f"each of {listed(names)} could be the sequence."
    raise InputError(cause, ways=[{"columns": name} for name in names])


def _mean_length(column: Column) -> float:
    return float(np.mean([len(cell) for cell in column.table.distinct(column.name)]))


def _row_ids(profile: Profile, cells: list[str]) -> list[str]:
    """A repeated `trial` is bookkeeping, but a repeated `id` is a fault, to be reported."""
    table, free = profile.table, profile.free

    def is_id(column: Column) -> bool:
        if column.name in profile.steps or column.name in cells:
            return False
        if table.header:
            is_index = not column.name and column.n_distinct == len(table)
            is_first = column is free[0] and column.role is None and column.is_unique_text
            return (
                is_index
                or (is_first and not column.hints_at("label"))
                or (column.role == "id" and column.says_id)
            )
        if column.is_number:
            return column is free[0] and column.numbers_rows
        return column.n_distinct >= 0.75 * len(table)

    return profile.row_ids or [column.name for column in free if is_id(column)][:1]


def _by_series(roles: Roles, ids: list[str]) -> Layout:
    profile, table = roles.profile, roles.profile.table
    numbered = None if profile.choices.values else profile.numbered
    values = list(profile.choices.values or roles.having("value"))
    fields: dict[str, Any] = {}
    if numbered:
        _refuse_repeated_block(table)
        _refuse_unequal_families(table, numbered)
        kept = {*values, *profile.empty}
        values = [name for name in numbered.names if name in kept]
        # A pattern would also take in a column of the family that has another role.
        families = numbered_families(table.names)
        if len(values) == sum(len(families[pattern]) for pattern in numbered.columns):
            steps = next(iter(numbered.columns.values()))
            ends = [] if step_number(steps[0]) in (0, 1) else [steps[0], steps[-1]]
            fields = {"patterns": list(numbered.columns), "end_steps": ends}
    elif not table.header and not profile.choices.values and values:
        _refuse_hidden_label(roles, [profile.columns[name] for name in values])
        # An empty column between others is a missing step.
        values = sorted(values + [n for n in profile.empty if int(n) > int(values[0])], key=int)
    if len(values) < (2 if table.header and REST not in table.names else 1):
        ways: list[Way] = [{"window": some_window(len(table))}]
        ways += [{"columns": column.name} for column in profile.free if column.kind == "text"]
        raise InputError("too few columns are left to hold a series in each row.", ways=ways)
    kinds = [table.kind(name) for name in values]
    symbolic = kinds.count("text") > kinds.count("number")
    if symbolic and not profile.choices.values:
        _refuse_distinct_symbols(table, values)
    fields = fields or {"values": values}
    return roles.layout(
        "letters" if symbolic else "wide", values, ids=ids, symbolic=symbolic, **fields
    )


def _refuse_unequal_families(table: Table, numbered: Numbered) -> None:
    families = sorted(numbered.columns.values(), key=len, reverse=True)
    if len(families[0]) != len(families[-1]):
        raise InputError(
            f"the numbered columns {listed(numbered.columns)} differ in their counts, so they "
            "are not the channels of one series.",
            ways=[{"columns": table.as_ranges(names)} for names in families],
        )


def _refuse_repeated_block(table: Table) -> None:
    """A second t0, t1, t2 is renamed t0.1, t1.1, t2.1, which are not steps between the first."""
    copies = [name for name in table.names if name.endswith(".1") and table.get(name[:-2])]
    start = table.names.index(copies[0]) if copies else 0
    if len(copies) > 2 and table.names[start : start + len(copies)] == copies:
        firsts = [name[:-2] for name in copies]
        raise InputError(
            f"the columns {listed(copies, 3)} repeat earlier names. To be channels, the blocks "
            "need names such as x_1, x_2 and y_1, y_2.",
            ways=[{"columns": table.as_ranges(names)} for names in (firsts + copies, firsts)],
        )


def _refuse_distinct_symbols(table: Table, names: list[str]) -> None:
    """Cells such as 1:0.52 are numbers in a notation of their own."""
    cells = [cell for name in names[:20] for cell in table.text(name, slice(20)) if cell]
    with_digits = {cell for cell in cells if re.search(r"\d", cell)}
    if len(cells) > 50 and len(with_digits) > 0.9 * len(cells):
        cause = f"cells such as {cells[0]!r} are no numbers, and too varied to be symbols."
        raise InputError(cause, ways=[{"columns": table.as_ranges(names)}])


def _refuse_hidden_label(roles: Roles, steps: list[Column]) -> None:
    """Among whole numbers with no header, a label may not stand apart."""
    if not roles.context.seeks_label or len(steps) < 2 or not all(c.is_whole for c in steps[:20]):
        return
    most = max(len(roles.profile.table), 9)
    ends = [c.name for c in (steps[0], steps[-1]) if c.repeats or np.abs(c.values).max() <= most]
    if ends:
        ways: list[Way] = [{"label_column": name} for name in [*ends, NONE]]
        raise InputError("there is no header to say which column is the label.", ways=ways)


def _by_column(profile: Profile) -> Layout:
    """A column for each series, beside one that orders the steps."""
    chosen = profile.choices
    if chosen.ids or chosen.label or chosen.group:
        problem = " has no columns of ids, labels or groups; for labels, give "
        raise InputError(Setting("series_in_columns"), problem, Setting("labels"), ".")
    family = set(profile.numbered.names if profile.numbered else ())
    numbers = [c for c in profile.free if c.is_number and c.role not in ("index", "time")]
    # Before the series stand the axes. With no header, numbered names do not tell them apart.
    if family and profile.table.header:
        n_axes = len(list(takewhile(lambda c: c.counts_rows and c.name not in family, numbers)))
    else:
        n_axes = int(bool(numbers) and numbers[0].counts_rows and not chosen.time)
    numbers = numbers[n_axes:]
    values = list(chosen.values or (column.name for column in numbers))
    used = set(values)
    others = [column for column in profile.free if column.name not in used]
    clocks = [c.name for c in others if c.role == "time" or (c.counts_rows and c.role != "index")]
    time = clocks[:1] if chosen.time is None else list(chosen.time)
    if not values:
        raise ValueError("no column of numbers is left to hold a series.")
    skipped = {column.name: "no series" for column in others if column.name not in time}
    skipped |= dict.fromkeys(chosen.skipped or (), AS_ASKED)
    return Layout(
        "columns",
        profile.table.header,
        [],
        time,
        values=values,
        skipped=skipped,
        date_format=chosen.date_format,
    )
