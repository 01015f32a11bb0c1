"""What a table's columns are like beside each other, before any has a role."""

from collections.abc import Iterable
from functools import cached_property
from itertools import compress

import numpy as np

from .column import MOST_CLASSES, Column
from .layout import REST, SOURCE, Choices, Layout
from .names import Numbered, find_numbered, with_role, words
from .rows import Rows
from .table import Table
from .times import is_clock

# Bookkeeping is most often among so many columns at either end.
_OUTER = 4
# So few numbered columns are channels, unless their names say that they are steps.
FEW_COLUMNS = 4
_MANY_COLUMNS, _FIRST_ROWS = 200, 30


class Profile:
    """`free` has the columns that the user gave no role. `known` is what a model expects."""

    def __init__(self, table: Table, choices: Choices, known: Layout) -> None:
        self.table, self.choices, self.known = table, choices, known
        self.columns = {name: Column(table, name) for name in table.names if name != REST}
        taken, empty = {*choices.names, SOURCE}, table.empty_columns()
        self.empty = [name for name in self.columns if name in empty and name not in taken]
        unused = taken | empty
        self.free = [column for name, column in self.columns.items() if name not in unused]
        self._rows: dict[tuple[str, ...], Rows] = {}
        for column in self.free:
            if column.role == "sequence" and self._numbers_sequences(column):
                column.role = "id"

    def _numbers_sequences(self, column: Column) -> bool:
        """Whether a column `sequence` holds 7 or s7 beside measurements, and not the data."""
        if self.known.symbolic and not self.known.n_channels:
            return False
        cells = self.table.frame[column.name].iloc[:200].astype(str)
        is_short = cells.str.len().max() < 3 and column.repeats
        is_id = is_short or cells.str.fullmatch(r"\S{0,20}\d\S{0,9}").all()
        return bool(is_id and any(other.is_number for other in self.candidates if other != column))

    def rows(self, ids: Iterable[str]) -> Rows:
        """The rows of each item, in the order of the file."""
        key = tuple(ids)
        if key not in self._rows:
            self._rows[key] = Rows.in_file_order(self.table.key(key))
        return self._rows[key]

    @cached_property
    def candidates(self) -> list[Column]:
        """For the values: the chosen columns, or else all that are unnamed or look like noise."""
        if self.choices.values:
            return [self.columns[name] for name in self.choices.values]
        return [
            column
            for column in self.free
            if column.role is None
            or (
                column.role != "label"
                and column.is_fractional
                and not (column.repeats or column.counts_rows)
            )
        ]

    @cached_property
    def numbered(self) -> Numbered | None:
        """Columns such as t1, t2, t3. The last of them may be empty, as padding."""
        if not self.table.header:
            return None
        names = [column.name for column in self.candidates]
        if [column.kind for column in self.candidates[:3]] == ["text", "number", "number"]:
            # R calls a first column of names V1.
            names = names[1:]
        numbered = find_numbered(names if self.choices.values else [*names, *self.empty])
        inside = set(numbered.names if numbered else ())
        others = [c for c in self.candidates if c.is_number and c.name not in inside]
        n_others = sum(not column.counts_rows for column in others[:50])
        return numbered if len(inside) >= min(n_others, 10) else None

    @property
    def has_named_steps(self) -> bool:
        return self.numbered is not None and self.numbered.are_steps

    @cached_property
    def apart(self) -> list[Column]:
        """The columns that are unlike most of those around them, as a label or a counter is."""
        numbers = [column for column in self._series if column.is_number]
        if self.choices.values or self.has_named_steps or self.cells:
            return []
        usual = [c for c in numbers[:: max(len(numbers) // 20, 1)] if c.is_varied]
        # In a few rows, a column may be whole, or count, by chance.
        has_rows = len(self.table) >= (8 if self.table.header else 4)
        reach = _OUTER if has_rows else 1 - self.table.header
        ends = set(self._series[:reach] + self._series[-reach:]) if reach else set()
        outer = [column for column in numbers if column in ends and column.is_varied]
        anywhere = outer + self._in_order(numbers) if len(self.table) >= 8 else outer
        traits = [
            (anywhere, lambda column: column.counts_rows and not _is_like(column, usual)),
            (anywhere, lambda c: c.is_whole and c.in_blocks and c.n_distinct > 2),
            (outer, lambda column: column.is_whole),
        ]
        rare = [(at, trait) for at, trait in traits if 4 * sum(map(trait, usual)) <= 3 * len(usual)]
        unlike = {column for at, trait in rare for column in filter(trait, at)}
        unlike.update(column for column in outer if _is_class(column, numbers, usual))
        if self.known.keeps_counters:
            unlike = {column for column in unlike if not column.counts_rows}
        return [column for column in numbers if column in unlike and len(usual) > 2]

    def _in_order(self, columns: list[Column]) -> list[Column]:
        """Those that could count or come in blocks, by one look at the first rows of them all."""
        if len(columns) <= _MANY_COLUMNS:
            return columns
        head = self.table.frame.iloc[:_FIRST_ROWS][[column.name for column in columns]]
        if any(dtype.kind not in "iuf" for dtype in set(head.dtypes)):
            return columns
        with np.errstate(invalid="ignore"):
            changes = np.diff(head.to_numpy(np.float64), axis=0)
            is_whole = ~(changes > np.floor(changes)).any(axis=0)
        is_one_way = ~((changes > 0).any(axis=0) & (changes < 0).any(axis=0))
        return list(compress(columns, is_whole | is_one_way))

    @cached_property
    def _series(self) -> list[Column]:
        if self.numbered and not self.choices.values:
            return [self.columns[name] for name in self.numbered.names]
        text = [column for column in self.candidates if column.kind == "text"]
        if self.choices.values or len(text) <= max(len(self.candidates) - 3, 3):
            return [c for c in self.candidates if c.is_number or self.choices.values]
        # With no numbered header, a symbol is a single letter.
        letters = [c for c in text if max(map(len, self.table.distinct(c.name))) == 1]
        return letters if len(letters) >= len(text) - 2 else text

    @cached_property
    def steps(self) -> dict[str, Column]:
        """The columns that hold a series, if each row is one."""
        others = set(self._series if self.cells else self.apart)
        return {column.name: column for column in self._series if column not in others}

    @property
    def could_be_series(self) -> bool:
        """Whether the columns could as well be steps as channels, by their names and number."""
        if self.numbered and (self.numbered.are_steps or self.numbered.are_channels):
            return self.numbered.are_steps
        return len(self.steps) > FEW_COLUMNS and (bool(self.numbered) or not self.table.header)

    @cached_property
    def cells(self) -> list[Column]:
        """The columns in which a cell is a whole sequence or series."""
        columns = self.candidates if self.choices.values else self.free
        named = [c for c in columns if c.kind == "array"] or [
            c for c in columns if c.role == "sequence"
        ]
        if named or (self.numbered and len(self.numbered.names) > 3):
            return named
        text = [c for c in columns if c.kind == "text" and c.role is None and not c.repeats]
        return [c for c in text if c.hints_at("sequence")] or [c for c in text if c.holds_sequences]

    @cached_property
    def row_ids(self) -> list[str]:
        """The columns that give each row a name of its own, alone or together."""
        columns = [c for c in self.free if c.name not in self.steps and not c.hints_at("label")]
        named = with_role([column.name for column in columns], "id")
        for name in [*named, *(column.name for column in columns if column.hints_at("id"))]:
            if self.table.n_distinct(name) == len(self.table):
                return [name]
        names = (
            with_role([*(c.name for c in columns), *(self.choices.group or ())], "group") + named
        )
        return names if named and self.table.n_distinct(*names) == len(self.table) else []

    @property
    def names_rows(self) -> bool:
        """Whether the rows have ids other than a counter, which any table could have."""
        return len(self.row_ids) > 1 or any(self.columns[n].kind == "text" for n in self.row_ids)

    @cached_property
    def label(self) -> Column | None:
        """The likely label, which is constant within true items. The rules have the last word."""
        if self.choices.label is not None:
            return self.columns[self.choices.label[0]] if self.choices.label else None

        def is_likely(column: Column) -> bool:
            if column.is_anonymous:
                return column.name not in self.steps and column.repeats
            return column.hints_at("label") and (column.repeats if column.role else column.in_runs)

        def rank(column: Column) -> tuple[bool, bool, bool, int]:
            is_coarse_text = not column.is_number and column.n_distinct <= MOST_CLASSES
            return not column.role, not is_coarse_text, not column.is_varied, column.n_distinct

        columns = filter(is_likely, self.free)
        return min(columns, key=rank, default=None)

    def has_one_label(self, ids: list[str]) -> bool:
        """But for one odd cell, which is reported later."""
        if self.label is None or self.label.is_constant(self.rows(ids)):
            return True
        codes = self.table.coded(self.label.name)[0]
        is_odd = (np.bincount(codes) == 1)[codes]
        return is_odd.sum() == 1 and not self.rows(ids).without(is_odd).changes(codes).any()

    def goes_with_time(self, column: Column) -> bool:
        """Whether it counts the steps beside a named time, even if it wraps around."""
        names = self.named_time(self.free)
        if not (names and column.is_whole) or column.says_id or column.role in ("group", "time"):
            return False
        time, rows = self.columns[names[-1]], self.rows([])
        if column is time or not column.cycles(rows):
            return False
        is_same = self.table.n_distinct(column.name, time.name) == column.n_distinct
        # Ids that take turns also wrap around, but the time stands still or goes back.
        steps, wraps = rows.changes(time.values), rows.changes(column.values) < 0
        runs_on = (steps > 0).mean() > 0.75 and 2 * (steps[wraps] > 0).sum() > wraps.sum()
        return bool(runs_on or (is_same and time.n_distinct == column.n_distinct))

    def named_time(self, columns: list[Column]) -> list[str]:
        """The user's, or the most telling, behind a column of dates if the two belong together."""
        if self.choices.time is not None:
            return list(self.choices.time)
        table, names = self.table, with_role([column.name for column in columns], "time")
        names = [name for name in names if table.kind(name) != "text"] or names[:1]
        days = [name for name in names if "date" in words(name) and "time" not in words(name)]
        others = [name for name in names if name not in days]
        if others and table.kind(others[0]) == "date" and not is_clock(table, others[0]):
            return others[:1]
        return days[:1] + others[:1]

    @cached_property
    def smooth_axes(self) -> tuple[bool, bool]:
        """Whether neighbours are much more alike than values four apart: down, and across."""
        numbers = [column.values[:200] for column in self.steps.values() if column.is_number]
        if len(numbers) < 2:
            return False, False
        block = np.ma.masked_invalid(np.column_stack(numbers[:500]).astype(np.float64))
        # What all the rows share, such as each sensor's level, says nothing of an order.
        block = block - block.mean(axis=0)
        return _is_smooth(block), _is_smooth(block.T)


def _is_like(column: Column, steps: list[Column]) -> bool:
    """Whether a fractional column has the range of the steps, as one that sorts the rows has."""
    if column.is_whole:
        return False
    spans = [(np.nanmin(c.values), np.nanmax(c.values)) for c in steps if c is not column]
    low, high = np.nanmin(column.values), np.nanmax(column.values)
    return any(abs(low - least) + abs(high - most) < (most - least) / 2 for least, most in spans)


def _is_class(column: Column, columns: list[Column], usual: list[Column]) -> bool:
    """Whether it has far fewer values than the steps have, and than its inner neighbour has."""
    if not column.repeats or len(usual) < 2:
        return False
    place = columns.index(column)
    neighbour = columns[place + 1 if 2 * place < len(columns) - 1 else place - 1]
    typical = np.median([step.n_distinct for step in usual])
    # Counts that rise from 0 have more values from step to step.
    is_rising = 2 * neighbour.n_distinct < typical and not neighbour.in_runs
    if is_rising or 3 * column.n_distinct > min(typical, neighbour.n_distinct):
        return False
    if column.is_whole:
        return bool(np.ptp(column.values) <= column.n_distinct and abs(column.values.min()) <= 1)
    sizes = np.bincount(column.table.coded(column.name)[0])
    return not column.table.header and sizes.min() > 1 and not np.isnan(column.values).any()


def _is_smooth(block: np.ma.MaskedArray) -> bool:
    if len(block) < 10:
        return False
    near, far = (np.abs(block[lag:] - block[:-lag]).filled(0).mean() for lag in (1, 4))
    return bool(near < 0.7 * far)
