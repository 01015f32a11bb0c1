"""A layout in the making: the roles that are given so far, and the columns that are left."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from .._utils.errors import InputError, Setting, input_error
from .._utils.types import Array
from .layout import NONE, REST, SOURCE, Choices, Layout
from .names import Numbered, find_numbered, hints_at, role_of, with_role
from .rows import Rows
from .spelling import listed
from .structure import divide_alike, is_constant_within, n_runs, n_ties, repeats
from .table import Table


def resolve(table: Table, choices: Choices) -> Choices:
    """The choices under the columns' exact names."""

    def exact(names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if names is not None and [name.lower() for name in names] == [NONE]:
            return (table.find(NONE),) if table.get(NONE) else ()
        return names and tuple(dict.fromkeys(map(table.find, names)))

    roles = ("ids", "time", "label", "group", "values", "skipped")
    changes: dict[str, Any] = {role: exact(getattr(choices, role)) for role in roles}
    chosen = replace(choices, **changes)
    if both := set(chosen.label or ()) & set(chosen.values or ()):
        raise ValueError(f"the column {min(both)!r} cannot be both the label and a value.")
    if both := set(chosen.skipped or ()) & set(replace(chosen, skipped=None).names):
        raise ValueError(f"the column {min(both)!r} cannot be both skipped and used.")
    return chosen


class Draft:
    """`free` lists the columns that have no role yet. `known` is what a model expects."""

    def __init__(self, table: Table, choices: Choices, known: Layout) -> None:
        self.table = table
        self.choices = resolve(table, choices)
        self.known = known
        self._ties: dict[tuple[str, ...], int] = {}
        self.skipped = dict.fromkeys(self.choices.skipped or (), "as asked")
        taken = {*self.choices.names, SOURCE, REST}
        empty = table.empty_columns()
        self.empty = [name for name in table.names if name in empty - taken]
        self.free = [name for name in table.names if name not in taken and name not in empty]

    def choose(self, role: str, names: Iterable[str]) -> None:
        """Give columns a role, which is a field of `Choices`."""
        change: dict[str, Any] = {role: tuple(names)}
        self.choices = replace(self.choices, **change)
        taken = set(self.choices.names)
        self.free = [name for name in self.free if name not in taken]

    def skip(self, name: str, reason: str) -> None:
        self.skipped[name] = reason
        self.free.remove(name)

    def n_ties(self, ids: list[str], times: Array) -> int:
        """How many rows repeat a time within these ids. A table has one set of times."""
        if tuple(ids) not in self._ties:
            self._ties[tuple(ids)] = n_ties(self.table.key(ids), times)
        return self._ties[tuple(ids)]

    def named(self, role: str) -> list[str]:
        if role not in ("id", "sequence"):
            return with_role(self.free, role)
        sequences = with_role(self.free, "sequence")
        ids = [name for name in sequences if self._numbers_sequences(name)]
        if role == "id":
            return with_role(self.free, "id") + ids
        return [name for name in sequences if name not in ids]

    def _numbers_sequences(self, name: str) -> bool:
        """Whether a column `sequence` holds 7 or s7 beside measurements, and not the data."""
        if self.known.symbolic and not self.known.n_channels:
            return False
        if not (self.choices.values or self.unnamed("number")):
            return False
        cells = self.table.frame[name].iloc[:200].astype(str)
        is_id = cells.str.fullmatch(r"\S{0,20}\d\S{0,9}").all()
        short = cells.str.len().max() < 3 and repeats(self.table, name)
        return bool(is_id or short)

    def hinted(self, role: str) -> list[str]:
        names = (name for name in self.free if role_of(name) is None and hints_at(name, role))
        return sorted(names, key=str.casefold)

    def unnamed(self, *kinds: str) -> list[str]:
        """The free columns of these kinds whose names give them no role."""
        return [n for n in self.free if self.table.kind(n) in kinds and role_of(n) is None]

    @cached_property
    def numbered(self) -> Numbered | None:
        """Columns such as t1, t2, t3. The last of them may be empty, as padding."""
        if not self.table.header:
            return None
        names = self.choices.values or self.unnamed("number", "text")
        padding = self.empty if self.choices.values is None else []
        return find_numbered([*names, *padding]) or find_numbered(list(names))

    def settle_label(self, rows: Rows | None, use_hints: bool = True) -> None:
        """Find the label by its name. `rows` gathers the steps of a long table."""
        if self.choices.label is not None:
            return
        names = self.named("label")
        if not names and use_hints:
            steps = set(self.numbered.names if self.numbered else ())
            names = [*self.hinted("label"), *(self.choices.ids or ())]
            names = [name for name in names if hints_at(name, "label") and name not in steps]
            names = [n for n in names if rows is None or is_constant_within(self.table, n, rows)]
            names = [n for n in names if not self.choices.window or self._is_in_segments(n)]
            names = names if divide_alike(self.table, names) else []
        if rows is not None:
            names = [n for n in names if is_constant_within(self.table, n, rows)] or names
        if not divide_alike(self.table, names):
            cause = f"each of {listed(names)} could be the label;"
            raise input_error(cause, "say which with {label_column}.")
        self.choose("label", names[:1])

    def _is_in_segments(self, name: str) -> bool:
        """Whether a column such as `y` could label the steps, and is no measurement."""
        table = self.table
        if table.kind(name) != "number":
            return True
        return repeats(table, name) and 10 * n_runs(table.coded(name)[0]) < len(table)

    def settle_group(self) -> None:
        if self.choices.group is None:
            names = with_role([*self.free, *(self.choices.ids or ())], "group")
            self.choose("group", [name for name in names if (name,) != self.choices.label][:1])

    def layout(self, form: str, used: Iterable[str] = (), **fields: Any) -> Layout:
        """The finished layout. A free column is skipped, unless it is `used` or a value."""
        chosen = self.choices
        if chosen.date_format and not chosen.time:
            reason = " does not apply, since no column orders the steps."
            raise InputError(Setting("date_format"), reason)
        unused = "not chosen" if chosen.values else "not among the values"
        used = {*used, *fields.get("values", ())}
        rest = {name: unused for name in self.free if name not in used}
        empty = {name: "empty" for name in self.empty if name not in used and name}
        return Layout(
            form,
            header=self.table.header,
            ids=list(chosen.ids or ()),
            time=list(chosen.time or ()),
            label=next(iter(chosen.label or ()), None),
            group=next(iter(chosen.group or ()), None),
            skipped=self.skipped | rest | empty,
            date_format=chosen.date_format,
            window=chosen.window,
            n_columns=None if self.table.header else len(self.table.names),
            **fields,
        )
