"""The layout of a table that has a row for each item."""

import re

import numpy as np

from . import structure
from .draft import Draft
from .layout import REST, Layout
from .names import hints_at, role_of, with_role
from .spelling import listed
from .structure import comes_in_runs, n_values, repeats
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
    found = [name for name in text if holds_sequences(table, name)]
    if not draft.unnamed("number") or found:
        found = found or text
        found = [name for name in found if hints_at(name, "sequence")] or found
        found = [name for name in found if not hints_at(name, "label")] or found
    if len(found) > 1:
        found = [name for name in found if not repeats(table, name)] or found
    if len(found) > 1 and not draft.numbered:
        raise ValueError(f"each of {listed(found)} could be the sequence; say which with --column.")
    return found[0] if len(found) == 1 else None


def holds_sequences(table: Table, name: str) -> bool:
    """Whether most cells are runs of letters or of numbers, as names and remarks are not."""
    cells = table.frame[name].dropna().iloc[:_SAMPLED_CELLS].astype(str).str.strip()
    matching = sum(_LETTERS.fullmatch(cell) is not None for cell in cells)
    return 2 * matching > len(cells) and 4 * cells.nunique() > len(cells)


def sequence_layout(draft: Draft, name: str) -> Layout:
    if name in draft.free:
        draft.free.remove(name)
    _settle_roles(draft, use_hints=True)
    return draft.layout("sequence", values=[name], symbolic=True)


def nested_layout(draft: Draft, names: list[str]) -> Layout:
    draft.free = [name for name in draft.free if name not in names]
    _settle_roles(draft, use_hints=True)
    return draft.layout("nested", values=names)


def wide_layout(draft: Draft) -> Layout:
    table, numbered, chosen = draft.table, draft.numbered, draft.choices
    _settle_roles(draft, use_hints=bool(numbered or chosen.values))
    if numbered and not chosen.values:
        if len({len(names) for names in numbered.columns.values()}) > 1:
            raise ValueError(
                f"the numbered columns {listed(numbered.columns)} differ in their counts, so they "
                "are not the channels of one series. Choose the steps with --column."
            )
        values, fields = numbered.names, {"patterns": list(numbered.columns)}
    else:
        values = list(chosen.values or _unnumbered_steps(draft))
        fields = {"values": values}
    if chosen.ids is None and not (numbered and numbered.are_steps):
        _refuse_hidden_items(draft, set(values))
    kinds = [table.kind(name) for name in values]
    symbolic = kinds.count("text") > kinds.count("number")
    return draft.layout("letters" if symbolic else "wide", symbolic=symbolic, used=values, **fields)


def _settle_roles(draft: Draft, use_hints: bool) -> None:
    if draft.choices.time:
        raise ValueError("--time-column does not apply, since each row is a whole item.")
    if draft.choices.ids is None:
        draft.choose(ids=tuple(row_ids(draft)))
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
    if named and n_values(table.key(together)) == len(table):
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
        raise ValueError(
            "too few columns are left to hold a series in each row. If the rows are steps, name "
            "the column that tells the items apart with --id-column."
        )
    if table.kind(names[0]) == "number":
        for name in bookkeeping_among(table, names)[:1]:
            raise ValueError(
                f"the column {name!r} looks like an id or a counter, not like a step of a series. "
                "Name it with --id-column, --group-column or --skip-column, or list the steps "
                "with --column."
            )
    return names


def bookkeeping_among(table: Table, names: list[str]) -> list[str]:
    """The outer columns of a wide table that count rows, come in runs or alone are whole."""
    if len(table) < _ENOUGH_ROWS:
        return []
    outer = list(dict.fromkeys([*names[:4], *names[-4:]])) if not table.header else names
    values = {name: table.numbers(name).astype(np.float64) for name in outer}
    varied = [name for name in outer if len(np.unique(values[name][np.isfinite(values[name])])) > 1]
    whole = [name for name in varied if structure.is_whole(values[name])]
    sample = table.matrix(names[:: max(len(names) // 50, 1)])
    fractions = np.count_nonzero(sample > np.floor(sample)) > 0.25 * np.isfinite(sample).sum()
    return [
        name
        for name in varied
        if (name in whole and fractions)
        or (np.diff(values[name]) > 0).all()
        or (name in whole and comes_in_runs(table.coded(name)[0]) and len(names) < 20)
    ]


def _is_label(table: Table, name: str, label: tuple[str, ...]) -> bool:
    return n_values(table.key([name, *label])) == table.n_distinct(label[0])


def _refuse_hidden_items(draft: Draft, values: set[str]) -> None:
    """Rows that share a value and a label may be the steps of one item, under an unknown name."""
    table, label, group = draft.table, draft.choices.label, draft.choices.group
    for name in draft.free:
        if name in values or role_of(name) == "label" or not repeats(table, name):
            continue
        n_own = table.n_distinct(name)
        if label:
            nested = n_values(table.key([name, *label])) == n_own > table.n_distinct(label[0])
            if group and n_values(table.key([*group, *label])) > table.n_distinct(group[0]):
                n_pairs = n_values(table.key([*group, name]))
                one_label = n_values(table.key([*group, name, *label])) == n_pairs
                nested |= (
                    one_label and 3 * n_pairs <= len(table) and not _is_label(table, name, label)
                )
        else:
            nested = n_own > 1 and comes_in_runs(table.coded(name)[0])
        if nested:
            raise ValueError(
                f"the rows that share a value of {name!r} could be the steps of one item. If so, "
                "name it with --id-column; if each row is a series, with --group-column or "
                "--skip-column."
            )
