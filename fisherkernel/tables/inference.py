"""Give every column of a table a role, or stop and name the setting that would."""

from dataclasses import replace

from .._utils.errors import InputError, input_error
from . import by_item, headerless
from .by_step import long_layout, named_times
from .draft import Draft
from .layout import REST, SOURCE, Choices, Layout, known_classes
from .names import hints_at, role_of, with_role, words
from .rows import Rows
from .spelling import as_labels
from .structure import comes_in_runs, counts_rows, is_constant_within, repeats
from .table import Table


def infer_layout(table: Table, choices: Choices, known: Layout | None = None) -> Layout:
    """The layout of a table. `known` is what a model that was not trained on one expects."""
    draft = Draft(table, choices, known or Layout())
    if SOURCE in table.names:
        draft.choose("ids", [SOURCE])
    candidates = draft.choices.values or draft.free
    if nested := [name for name in candidates if table.kind(name) == "array"]:
        return by_item.cell_layout(draft, "nested", nested)
    named_ids = _repeating_ids(draft)
    if _rows_are_steps(draft, named_ids):
        if not table.header:
            headerless.name_label_of_steps(draft)
        return long_layout(draft, named_ids)
    if not table.header:
        headerless.name_rows(draft)
    name = by_item.sequence_column(draft) if table.header or draft.choices.values else None
    layout = by_item.cell_layout(draft, "sequence", [name]) if name else by_item.wide_layout(draft)
    if not table.header and layout.label:
        return replace(layout, classes=known_classes(as_labels(table.text(layout.label))))
    return layout


def _repeating_ids(draft: Draft) -> list[str]:
    """The columns that could tell the items of a long table apart, the likeliest first."""
    table = draft.table
    timed = bool(draft.choices.time or named_times(draft))
    groups = with_role(draft.free, "group") + list(draft.choices.group or ())
    hinted = [name for name in draft.hinted("id") if not hints_at(name, "symbol")]
    hinted.sort(key=table.n_distinct, reverse=True)

    def could_be_id(name: str) -> bool:
        if timed and not draft.numbered:
            return table.n_distinct(name) < len(table)
        # Without a time, `sample` or `seq` may well count the steps.
        counts = {"sample", "seq", "sequence"} & set(words(name)) or name in hinted
        uncertain = counts and not timed and "id" not in words(name)
        return comes_in_runs(table.coded(name)[0]) if uncertain else repeats(table, name)

    return [name for name in [*draft.named("id"), *groups, *hinted] if could_be_id(name)]


def _rows_are_steps(draft: Draft, named_ids: list[str]) -> bool:
    table, chosen = draft.table, draft.choices
    if SOURCE in table.names or chosen.time:
        return True
    if chosen.window and not _has_sequences(draft, named_ids):
        numbered = draft.numbered
        return REST not in table.names and not (numbered and numbered.are_steps)
    if chosen.ids == () or REST in table.names:
        return False
    timed = chosen.time is None and bool(named_times(draft))
    if _has_sequences(draft, named_ids):
        return False
    if chosen.ids:
        n_items = table.n_distinct(*chosen.ids)
        return 2 * n_items <= len(table) or (timed and not draft.numbered and n_items < len(table))
    if not table.header:
        return False
    numbered, expected = draft.numbered, draft.known.n_channels
    if numbered and expected in (len(numbered.columns), len(numbered.names)):
        return expected == len(numbered.names)
    if numbered and not numbered.are_channels:
        return _numbered_rows_are_steps(draft, named_ids, timed)
    if not (chosen.values or draft.unnamed("number")):
        return bool(named_ids) and (timed or not _names_rows(draft))
    return _measured_rows_are_steps(draft, named_ids, timed)


def _has_sequences(draft: Draft, named_ids: list[str]) -> bool:
    table = draft.table
    names = draft.choices.values or draft.free
    text = [name for name in names if table.kind(name) == "text" and name not in named_ids]
    unnamed = [name for name in text if draft.choices.values or role_of(name) is None]
    if draft.named("sequence") and not draft.choices.values:
        return True
    varied = (name for name in unnamed if not repeats(table, name))
    return any(hints_at(n, "sequence") or by_item.holds_sequences(table, n) for n in varied)


def _names_rows(draft: Draft) -> bool:
    """Whether each row has an id of its own, other than a counter that any table could have."""
    ids = by_item.row_ids(draft)
    table = draft.table
    return len(ids) == 1 and table.n_distinct(*ids) == len(table) and table.kind(ids[0]) == "text"


def _measured_rows_are_steps(draft: Draft, named_ids: list[str], timed: bool) -> bool:
    """For columns such as x, y and z, which are channels unless something says otherwise."""
    if timed or set(named_ids) & set(draft.named("id")):
        return True
    table = draft.table
    ids = by_item.row_ids(draft)
    rows_have_ids = len(ids) == 1 and ids != [""]
    if named_ids and not rows_have_ids:
        return True
    if named_ids and not _names_rows(draft):
        raise _steps_or_series(named_ids[0])
    first = table.names[0]
    rows_have_ids |= first in draft.unnamed("text") and table.n_distinct(first) == len(table)
    # A DataFrame with no ids is a matrix, as in scikit-learn.
    if rows_have_ids or _names_rows(draft) or draft.choices.values or not table.from_file:
        return False
    raise _steps_or_series("NAME")


def _numbered_rows_are_steps(draft: Draft, named_ids: list[str], timed: bool) -> bool:
    """For columns such as v1, v2 and v3, which could be steps or channels."""
    table, numbered = draft.table, draft.numbered
    assert numbered is not None
    counted = timed and table.kind(named_times(draft)[-1]) == "number"
    ids = by_item.row_ids(draft)
    rows_have_ids = bool(ids) and ids != [""] and table.n_distinct(*ids) == len(table)
    if rows_have_ids and (numbered.are_steps or not counted) and (len(ids) == 1 or not timed):
        if not numbered.are_steps and _could_number_steps(draft, ids, named_ids, timed):
            raise _steps_or_series(named_ids[0] if named_ids else "NAME")
        return False
    if not named_ids:
        return timed and not numbered.are_steps
    if named_ids[0] in draft.named("id") and not numbered.are_steps:
        return True
    if timed and (counted or not numbered.are_steps):
        return True
    if not numbered.are_steps and any(_counts_steps(draft, named_ids, n) for n in draft.free):
        return True
    if numbered.are_steps or not _hold_one_label(draft, named_ids):
        return False
    raise _steps_or_series(named_ids[0])


def _could_number_steps(draft: Draft, ids: list[str], named_ids: list[str], timed: bool) -> bool:
    """Whether the ids of the rows could be a mere counter, beside an id that repeats."""
    counts = bool({"sample", "seq"} & set(words(ids[-1])))
    if len(ids) > 1:
        return counts
    repeated = bool(set(named_ids) & set(draft.named("id")))
    if _names_rows(draft) or not (repeated or timed):
        return False
    return (counts and repeated) or _hold_one_label(draft, named_ids)


def _counts_steps(draft: Draft, ids: list[str], name: str) -> bool:
    """Whether a column such as `cycle` counts the rows of each id."""
    if "time" not in words(name) and not hints_at(name, "time"):
        return False
    rows = Rows.in_file_order(draft.table.key(ids))
    return draft.table.kind(name) == "number" and counts_rows(draft.table.numbers(name), [rows])


def _hold_one_label(draft: Draft, ids: list[str]) -> bool:
    """Whether the rows of each id could be one item, as far as their labels go."""
    rows = Rows.in_file_order(draft.table.key(ids))
    labels = draft.choices.label or draft.named("label")
    return bool(ids) and all(is_constant_within(draft.table, name, rows) for name in labels)


def _steps_or_series(name: str) -> InputError:
    return input_error(
        "each row could be one step of several channels, or a whole series.",
        "For steps, name the column that tells the items apart, as in {id_column}; for series, "
        "give {id_column=none}.",
        id_column=name,
    )
