"""The columns that tell apart the items of a table that has a row for each step."""

from .._utils.types import Array
from .draft import Draft
from .names import hints_at, role_of, words
from .rows import Rows
from .spelling import listed
from .structure import comes_in_runs, n_runs, n_values, repeats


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


def stacking_column(draft: Draft, ids: list[str], times: Array | None) -> str | None:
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


def item_columns(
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
    refuse_hidden_id(draft, [*ids, *stacking], times)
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


def refuse_hidden_id(draft: Draft, ids: list[str], times: Array | None) -> None:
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
            options = " ".join(f"--id-column {own}" for own in [*ids, name])
            raise ValueError(
                f"the column {name!r} seems to tell apart several items of one {listed(ids)}. "
                f"If so, give {options}; if not, give that without {name}."
            )


def _takes_turns(draft: Draft, rows: Rows, ids: list[str], name: str) -> bool:
    """Whether each item goes through the values of a column one after another."""
    finer = draft.table.key([*ids, name])
    return n_values(finer) > n_values(rows.key) and _is_blocks(finer[rows.order])
