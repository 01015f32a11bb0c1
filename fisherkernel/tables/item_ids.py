"""The columns that tell apart the items of a table that has a row for each step."""

from .._utils.errors import InputError, Setting, input_error
from .._utils.types import Array
from .draft import Draft
from .names import hints_at, role_of, words
from .rows import Rows
from .spelling import listed
from .structure import comes_in_runs, divide_alike, is_scattered, repeats


def _parts_ties(draft: Draft, ids: list[str], name: str, times: Array | None) -> bool:
    """Whether many times repeat within the ids, and none does once `name` is one of them."""
    ties = 0 if times is None else draft.n_ties(ids, times)
    if times is None or 10 * ties < len(times) or not repeats(draft.table, name):
        return False
    n_finer = draft.table.n_distinct(*ids, name)
    if 2 * n_finer > len(times) or n_finer == draft.table.n_distinct(*ids):
        return False
    return 100 * draft.n_ties([*ids, name], times) < ties


def _parts_blocks(draft: Draft, ids: list[str], name: str, whole_blocks: bool) -> bool:
    """Whether `name` cuts the ids into blocks of rows, each of which comes only once.

    With `whole_blocks`, ids that are one block already are left as they are.
    """
    table = draft.table
    if not repeats(table, name) or (whole_blocks and not is_scattered(table.key(ids))):
        return False
    return _divides(draft, ids, name) and _is_blocks(table.key([*ids, name]))


def _divides(draft: Draft, ids: list[str], name: str) -> bool:
    """Whether a column has several values within an id."""
    return draft.table.n_distinct(*ids, name) > draft.table.n_distinct(*ids)


def stacking_column(draft: Draft, ids: list[str], times: Array | None) -> str | None:
    """A column such as tsfresh's `kind`, which says of which channel a row's value is."""
    if not ids:
        return None
    table = draft.table
    values = draft.choices.values or draft.unnamed("number")
    for name in draft.hinted("channel"):
        others = [value for value in values if value != name and table.kind(value) == "number"]
        if not others or not repeats(table, name):
            continue
        beside_value = table.kind(name) == "text" and any(hints_at(n, "value") for n in others)
        if _divides(draft, ids, name) and (beside_value or _parts_ties(draft, ids, name, times)):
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
    ties = draft.n_ties([*ids, *stacking], times) if pending and times is not None else 0
    if ties and times is not None:
        # Three ids may part the ties together, though no two of them do.
        long_enough = 2 * table.n_distinct(*named, *stacking) <= len(table)
        if long_enough and 100 * draft.n_ties([*named, *stacking], times) < ties:
            ids, pending = named, []
    if pending and _is_blocks(table.key(named)) and not _is_blocks(table.key(ids)):
        ids, pending = named, []
    for name in pending:
        parts_ties = _parts_ties(draft, [*ids, *stacking], name, times)
        if parts_ties or _parts_blocks(draft, ids, name, says_id):
            ids = [*ids, name]
    refuse_hidden_id(draft, [*ids, *stacking], times)
    for name in reversed(ids):
        others = [other for other in ids if other != name]
        if others and not _divides(draft, others, name):
            ids = others
    # `ids` are in the order of `named`, which a stable sort keeps.
    return sorted(ids, key=lambda name: role_of(name) != "group")


def _is_blocks(key: Array) -> bool:
    return comes_in_runs(key) and not is_scattered(key)


def _unnamed_id(draft: Draft, times: Array | None) -> str:
    """The one column, if there is one, within whose values no time repeats."""
    names = [name for name in draft.free if role_of(name) in (None, "index")]
    ids = [n for n in names if not hints_at(n, "label") and _parts_ties(draft, [], n, times)]
    leaves_values = len(ids) < len(names) + len(draft.choices.values or ())
    if ids and leaves_values and divide_alike(draft.table, ids):
        return min(ids)
    raise input_error(
        "the table has a row for each step, but no id column to tell the items apart.",
        "Name it with {id_column}; if each row is a whole series, give {id_column=none}.",
    )


def refuse_hidden_id(draft: Draft, ids: list[str], times: Array | None) -> None:
    names = [name for name in draft.unnamed("number", "text") if name not in ids]
    names = names if len(names) + len(draft.choices.values or ()) > 1 else []
    named = [name for name in draft.named("id") if name not in ids]
    rows = Rows.in_file_order(draft.table.key(ids))
    scattered = is_scattered(rows.key)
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
            raise InputError(
                f"the column {name!r} seems to tell apart several items of one {listed(ids)}. "
                "If so, give ",
                Setting("id_column", [*ids, name]),
                f"; if not, give that without {name}.",
            )


def _takes_turns(draft: Draft, rows: Rows, ids: list[str], name: str) -> bool:
    """Whether each item goes through the values of a column one after another."""
    return _divides(draft, ids, name) and _is_blocks(draft.table.key([*ids, name])[rows.order])
