"""Roles in a table with no header, which only its values can give."""

import re

import numpy as np
import pandas as pd

from .._utils.errors import InputError, Setting, input_error
from . import structure
from .by_item import bookkeeping_among, holds_sequences
from .draft import Draft
from .spelling import as_labels, listed
from .table import Table

_NO_HEADER = "there is no header"


def name_rows(draft: Draft) -> None:
    """Find the sequence, the id and the label of a table that has a row for each item."""
    table = draft.table
    text = draft.unnamed("text")
    letters = len(text) > 3 and len(text) >= len(draft.free) - 2
    if letters:
        text = [name for name in text if _lengths(table, name).max() > 1]
        text = text if len(text) <= 2 else []
    elif text and draft.choices.values is None and _is_sequence_table(draft, text):
        draft.choose("values", [max(text, key=lambda name: _lengths(table, name).mean())])
        text = list(draft.free)
    for name in text:
        _name_text(draft, name)
    if draft.choices.values is not None or letters:
        return
    checked = not draft.known.keeps_counters
    if checked and draft.choices.ids is None and _numbers_rows(table, draft.free):
        draft.choose("ids", draft.free[:1])
    names = draft.unnamed("number")
    if draft.choices.label is None and len(names) > 1:
        draft.choose("label", _numeric_label(draft, names))
    suspects = bookkeeping_among(table, draft.unnamed("number")) if checked and draft.free else []
    if suspects:
        raise input_error(
            f"{_NO_HEADER}, and column {suspects[0]} looks like an id, a time or a label.",
            "Give its number to {id_column}, {time_column}, {label_column}, {group_column} or "
            "{skip_columns}, or list the values with {columns}.",
        )


def name_label_of_steps(draft: Draft) -> None:
    """In a table with a row for each step, one column of text beside numbers is the label."""
    text = draft.unnamed("text")
    if draft.choices.label is None and len(text) == 1 and draft.unnamed("number"):
        draft.choose("label", text)


def _is_sequence_table(draft: Draft, text: list[str]) -> bool:
    few = len(draft.free) <= min(3, len(text) + 1)
    return few or any(holds_sequences(draft.table, name) for name in text)


def _lengths(table: Table, name: str) -> pd.Series:
    return table.frame[name].astype(str).str.len()


def _name_text(draft: Draft, name: str) -> None:
    """Values that repeat are labels, and others are ids."""
    table, chosen = draft.table, draft.choices
    fractions = table.kind(name) == "number" and not structure.is_whole(table.numbers(name))
    known = _holds_classes(draft, name)
    is_label = known or fractions or table.n_distinct(name) < 0.75 * len(table)
    if is_label and chosen.label is None:
        draft.choose("label", [name])
    elif not is_label and chosen.ids is None:
        draft.choose("ids", [name])
    elif chosen.label != () and chosen.ids != ():
        raise input_error(
            f"{_NO_HEADER}, and the role of column {name} is unclear.",
            "Give its number to {id_column}, {label_column}, {group_column} or {skip_columns}.",
        )


def _numbers_rows(table: Table, names: list[str]) -> bool:
    if len(table) < 4 or len(names) < 3 or table.kind(names[0]) != "number":
        return False
    values = table.numbers(names[0])
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def _holds_classes(draft: Draft, name: str) -> bool:
    classes = draft.known.classes
    return bool(classes) and set(as_labels(set(draft.table.text(name)))) <= set(as_labels(classes))


def _numeric_label(draft: Draft, names: list[str]) -> list[str]:
    """The first or the last column, if it holds whole numbers that stand apart from the rest."""
    table = draft.table
    ends = {names[0]: names[1], names[-1]: names[-2]}
    whole = [name for name in ends if structure.is_whole(table.numbers(name))]
    known = [name for name in whole if _holds_classes(draft, name)]
    if len(known) == 1:
        return known
    inner = table.matrix(names[1:-1] or [name for name in names if name not in whole] or names)
    if not structure.is_whole(inner[np.isfinite(inner)]):
        # Zeros that pad the end are no label, but a file may hold one class.
        whole = [name for name in whole if table.n_distinct(name) > 1] or whole
        if whole == names[-1:] and table.n_distinct(whole[0]) == 1:
            return []
        if len(whole) < 2:
            return whole
    apart = [name for name in whole if _stands_apart(table, name, ends[name])]
    if len(apart) == 1:
        return apart
    if names[0] in whole and re.search(r"_(TRAIN|TEST)\b", table.file_name):
        return names[:1]
    if not apart and not any(_could_be_classes(table, name) for name in whole):
        return []
    raise InputError(
        f"{_NO_HEADER} to say which column is the label. Give ",
        Setting("label_column"),
        f" with its number ({listed(ends)}), or ",
        Setting("label_column", "none"),
        ".",
    )


def _could_be_classes(table: Table, name: str) -> bool:
    values = table.numbers(name)
    return structure.repeats(table, name) or bool(np.abs(values).max() <= max(len(table), 9))


def _stands_apart(table: Table, name: str, neighbour: str) -> bool:
    """Whether a column has a few values, where the one beside it has many or quite other ones."""
    if not structure.repeats(table, name) or table.n_distinct(name) == 1:
        return False
    values, other = table.numbers(name), table.numbers(neighbour)
    other = other[np.isfinite(other)]
    gapless = np.ptp(values) <= table.n_distinct(name) and abs(values.min()) <= 1
    elsewhere = not len(other) or values.max() < other.min() or values.min() > other.max()
    return bool(gapless and (elsewhere or 3 * table.n_distinct(name) <= len(np.unique(other))))
