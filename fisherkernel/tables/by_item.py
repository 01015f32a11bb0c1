"""The layout of a table that has a row for each item."""

import re

import numpy as np

from .._utils.errors import InputError, Setting, input_error
from .draft import Draft
from .layout import REST, Choices, Layout
from .names import hints_at, role_of, with_role
from .spelling import listed
from .structure import comes_in_runs, is_whole, repeats
from .table import Table

_LETTERS = re.compile(r"[A-Z*.-]{8,}|[a-z*.-]{20,}|[ACGTUNacgtun-]{8,}|\[?([-+\d.eE]+[ ,;]+){2}.*")
_SAMPLED_CELLS = 200
# With fewer rows, a column can look like bookkeeping by chance.
_ENOUGH_ROWS = 8


def sequence_column(draft: Draft) -> str | None:
    """The column whose cells are whole sequences, if there is one."""
    table, chosen = draft.table, draft.choices.values
    if chosen:
        is_text = table.kind(chosen[0]) == "text" or role_of(chosen[0]) == "sequence"
        return chosen[0] if len(chosen) == 1 and is_text else None
    if named := draft.named("sequence"):
        return named[0]
    if draft.numbered and len(draft.numbered.names) > 3:
        return None
    text = draft.unnamed("text")
    names = [name for name in text if holds_sequences(table, name)]
    if not draft.unnamed("number") or names:
        names = names or text
        names = [name for name in names if hints_at(name, "sequence")] or names
        names = [name for name in names if not hints_at(name, "label")] or names
    if len(names) > 1:
        names = [name for name in names if not repeats(table, name)] or names
    if len(names) > 1 and not draft.numbered:
        raise input_error(
            f"each of {listed(names)} could be the sequence;", "say which with {columns}."
        )
    return names[0] if len(names) == 1 else None


def holds_sequences(table: Table, name: str) -> bool:
    """Whether most cells are runs of letters or of numbers, as names and remarks are not."""
    cells = table.frame[name].dropna().iloc[:_SAMPLED_CELLS].astype(str).str.strip()
    matching = sum(_LETTERS.fullmatch(cell) is not None for cell in cells)
    return 2 * matching > len(cells) and 4 * cells.nunique() > len(cells)


def cell_layout(draft: Draft, form: str, names: list[str]) -> Layout:
    """For the forms "sequence" and "nested", in which a cell of these columns is a whole series."""
    draft.free = [name for name in draft.free if name not in names]
    _settle_roles(draft, use_hints=True)
    return draft.layout(form, values=names, symbolic=form == "sequence")


def wide_layout(draft: Draft) -> Layout:
    table, numbered, chosen = draft.table, draft.numbered, draft.choices
    _settle_roles(draft, use_hints=bool(numbered or chosen.values))
    if numbered and not chosen.values:
        if len({len(names) for names in numbered.columns.values()}) > 1:
            raise input_error(
                f"the numbered columns {listed(numbered.columns)} differ in their counts, so they "
                "are not the channels of one series.",
                "Choose the steps with {columns}.",
            )
        values = numbered.names
        fields = {"patterns": list(numbered.columns)}
    else:
        values = list(chosen.values or _unnumbered_steps(draft))
        fields = {"values": values}
    if chosen.ids is None and not (numbered and numbered.are_steps):
        _refuse_hidden_items(draft, set(values))
    kinds = [table.kind(name) for name in values]
    symbolic = kinds.count("text") > kinds.count("number")
    return draft.layout("letters" if symbolic else "wide", values, symbolic=symbolic, **fields)


def refuse_time_column(chosen: Choices) -> None:
    if chosen.time:
        raise InputError(Setting("time_column"), " does not apply, since each row is a whole item.")


def _settle_roles(draft: Draft, use_hints: bool) -> None:
    refuse_time_column(draft.choices)
    if draft.choices.ids is None:
        draft.choose("ids", row_ids(draft))
    draft.settle_label(None, use_hints)
    draft.settle_group()


def row_ids(draft: Draft) -> list[str]:
    """The columns that name the rows, alone or together."""
    table = draft.table
    named = draft.named("id")
    spare = [name for name in draft.hinted("id") if not hints_at(name, "label")]
    for name in [*named, *spare, *(name for name in draft.free if not name)]:
        if table.n_distinct(name) == len(table):
            return [name]
    together = [*with_role([*draft.free, *(draft.choices.group or ())], "group"), *named]
    if named and table.n_distinct(*together) == len(table):
        return together
    # A repeated `trial` is bookkeeping, but a repeated `id` is a fault, which is reported later.
    return [name for name in named if hints_at(name, "id")][:1]


def _unnumbered_steps(draft: Draft) -> list[str]:
    table = draft.table
    names = draft.unnamed("number") or draft.unnamed("text")
    if not table.header:
        # An empty column between others is a missing step.
        inner = [name for name in draft.empty if names and int(name) > int(names[0])]
        return sorted([*names, *inner], key=int)
    if len(names) < 2 and REST not in table.names:
        raise input_error(
            "too few columns are left to hold a series in each row.",
            "If the rows are steps, name the column that tells the items apart with {id_column}.",
        )
    suspects = bookkeeping_among(table, names) if table.kind(names[0]) == "number" else []
    if suspects:
        raise input_error(
            f"the column {suspects[0]!r} looks like an id or a counter, not like a step of a "
            "series.",
            "Name it with {id_column}, {group_column} or {skip_columns}, or list the steps with "
            "{columns}.",
        )
    return names


def bookkeeping_among(table: Table, names: list[str]) -> list[str]:
    """The outer columns of a wide table that count rows, come in runs or alone are whole."""
    if len(table) < _ENOUGH_ROWS:
        return []
    outer = list(dict.fromkeys([*names[:4], *names[-4:]])) if not table.header else names
    values = {name: table.numbers(name).astype(np.float64) for name in outer}
    varied = [name for name in outer if len(np.unique(values[name][np.isfinite(values[name])])) > 1]
    whole = [name for name in varied if is_whole(values[name])]
    sample = table.matrix(names[:: max(len(names) // 50, 1)])
    fractions = np.count_nonzero(sample > np.floor(sample)) > 0.25 * np.isfinite(sample).sum()
    return [
        name
        for name in varied
        if (name in whole and fractions)
        or (np.diff(values[name]) > 0).all()
        or (name in whole and comes_in_runs(table.coded(name)[0]) and len(names) < 20)
    ]


def _refuse_hidden_items(draft: Draft, values: set[str]) -> None:
    """Rows that share a value and a label may be the steps of one item, under an unknown name."""
    table, label, group = draft.table, draft.choices.label, draft.choices.group
    for name in draft.free:
        if name in values or role_of(name) == "label" or not repeats(table, name):
            continue
        n_values = table.n_distinct(name)
        if label:
            n_classes, n_with_label = table.n_distinct(label[0]), table.n_distinct(name, *label)
            nested = n_with_label == n_values > n_classes
            if group and table.n_distinct(*group, *label) > table.n_distinct(group[0]):
                n_pairs = table.n_distinct(*group, name)
                one_label = table.n_distinct(*group, name, *label) == n_pairs
                nested |= one_label and 3 * n_pairs <= len(table) and n_with_label != n_classes
        else:
            nested = n_values > 1 and comes_in_runs(table.coded(name)[0])
        if nested:
            raise input_error(
                f"the rows that share a value of {name!r} could be the steps of one item.",
                "If so, name it with {id_column}; if each row is a series, with {group_column} or "
                "{skip_columns}.",
            )
