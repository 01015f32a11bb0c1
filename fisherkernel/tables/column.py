"""What a column's values are like. Every fact is found once, when it is first asked for."""

import re
from functools import cached_property

import numpy as np
import pandas as pd

from .._utils.types import Array
from .names import hints_at, role_of, words
from .rows import Rows, comes_in_runs, is_blocks
from .spelling import MISSING
from .table import Table
from .times import time_keys

# A label of steps, or one with no name, has at most so many classes.
MOST_CLASSES = 20
# Most columns show in so many rows that they are measurements, which spares a pass over the rest.
_GLANCE = 2000
# So many steps of 1, of one size, or in one direction are no accident.
_STEPS_OF_ONE, _EVEN_STEPS, _ONE_WAY_STEPS = 3, 6, 12
# The seconds from 1970 to 2001, and to 2039. A whole number may count in any finer unit.
_EPOCH, _LAST_EPOCH = 1e9, 2.2e9
_LETTERS = re.compile(r"[A-Z*.-]{8,}|[a-z*.-]{20,}|[ACGTUNacgtun-]{8,}|\[?([-+\d.eE]+[ ,;]+){2}.*")


class Column:
    """`role` is what the name says, and `kind` what most cells hold."""

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name, self.kind = table, name, table.kind(name)
        self.role = role_of(name)
        self.is_number = self.kind == "number"

    def hints_at(self, role: str) -> bool:
        return self.role == role or (self.role is None and hints_at(self.name, role))

    @property
    def names_items(self) -> bool:
        return self.role == "group" or self.hints_at("id")

    @property
    def says_id(self) -> bool:
        return "id" in words(self.name)

    @property
    def is_anonymous(self) -> bool:
        """Whether its name is only a number, or one such as V1."""
        return re.fullmatch(r"\D?\d+", self.name) is not None

    @cached_property
    def values(self) -> Array:
        """Numbers, seconds for dates, or codes for text. NaN is a blank or a stray cell."""
        if self.is_number:
            return self.table.numbers(self.name, strict=False)
        try:
            return time_keys(self.table, self.name)[0] if self.kind == "date" else self.codes
        except ValueError:
            # It has blanks or several forms, which matters only if it is to be the time.
            return self.codes

    @cached_property
    def codes(self) -> Array:
        """Numbers that are equal where the cells are, with NaN where they are blank."""
        if self.table.frame[self.name].dtype.kind in "biuf":
            return self.values
        codes, texts = self.table.coded(self.name)[0], pd.Series(self.table.distinct(self.name))
        is_blank = texts.str.lower().isin(MISSING) if self.is_number else texts == ""
        return (
            np.where(is_blank, np.nan, np.arange(len(texts), dtype=np.float32))[codes]
            if is_blank.any()
            else codes
        )

    @cached_property
    def n_distinct(self) -> int:
        return self.table.n_distinct(self.name)

    @cached_property
    def is_whole(self) -> bool:
        if not (self.is_number and is_whole(self.values[:20])):
            return False
        return is_whole(self.values) and not np.isnan(self.values).all()

    @property
    def is_fractional(self) -> bool:
        return self.is_number and not self.is_whole

    @property
    def is_unique_text(self) -> bool:
        return self.kind == "text" and self.n_distinct == len(self.table)

    @property
    def is_filled(self) -> bool:
        return 2 * np.isnan(self.codes).sum() < len(self.table)

    @cached_property
    def is_varied(self) -> bool:
        return bool(np.fmin.reduce(self.codes) < np.fmax.reduce(self.codes))

    @cached_property
    def repeats(self) -> bool:
        """Whether it has few values, as an id has and a measurement has not."""
        if self.is_fractional:
            glance = self.values[:_GLANCE]
            if 2 * len(pd.unique(glance)) > len(glance):
                return False
        return 2 * self.n_distinct <= len(self.table)

    @cached_property
    def in_runs(self) -> bool:
        return self.repeats and comes_in_runs(self.table.coded(self.name)[0])

    @cached_property
    def in_blocks(self) -> bool:
        """Whether it has several values, and none comes back after another."""
        return self.in_runs and self.n_distinct > 1 and is_blocks(self.table.coded(self.name)[0])

    @cached_property
    def counts_rows(self) -> bool:
        """Whether it is a counter or a clock through the whole table, or numbers the rows."""
        if not self.is_number:
            return False
        glance = self.values[:_GLANCE].astype(np.float64)
        with np.errstate(invalid="ignore"):
            changes = np.diff(glance)
        is_epoch = glance.min() > _EPOCH and (self.is_whole or glance.max() < _LAST_EPOCH)
        if is_epoch and len(changes) >= _ONE_WAY_STEPS and (changes > 0).mean() > 0.7:
            return True
        if not rises_and_falls(changes):
            changes = np.diff(self.values.astype(np.float64))
            return _is_even(changes) or (_is_one_way(changes) and not self.in_runs)
        spans_rows = self.is_whole and np.ptp(self.values) == len(self.table) - 1 >= _ONE_WAY_STEPS
        return bool(spans_rows) and self.n_distinct == len(self.table)

    @property
    def numbers_rows(self) -> bool:
        """Whether it holds 0, 1, 2 and so on, or the same from 1."""
        return (
            self.counts_rows
            and self.values[0] in (0, 1)
            and bool((np.diff(self.values) == 1).all())
        )

    @cached_property
    def holds_sequences(self) -> bool:
        """Whether most cells are runs of letters or of numbers, as names and remarks are not."""
        if self.kind != "text":
            return False
        cells = self.table.frame[self.name].dropna().iloc[:200].astype(str).str.strip()
        matching = sum(_LETTERS.fullmatch(cell) is not None for cell in cells)
        return 2 * matching > len(cells) and 4 * cells.nunique() > len(cells)

    def is_constant(self, rows: Rows) -> bool:
        """Whether no item has two values. Empty cells, as under a merged cell, do not count."""
        if (np.abs(rows.head(_GLANCE).changes(self.codes)) > 0).any():
            return False
        return not rows.without(np.isnan(self.codes)).changes(self.codes).any()

    def is_nearly_constant(self, rows: Rows) -> bool:
        """Whether nine items in ten have one value, which is not the same for all, as an age."""
        if len(rows.starts) < 10 or self.changes_often(rows):
            return False
        ordered = self.values[rows.order]
        lowest, highest = (f.reduceat(ordered, rows.starts) for f in (np.fmin, np.fmax))
        n_filled = np.add.reduceat(~np.isnan(ordered), rows.starts, dtype=int)
        constant = (lowest == highest) & (n_filled > 2)
        return bool(constant.mean() >= 0.9 and len(np.unique(lowest[constant])) > 1)

    def changes_often(self, rows: Rows) -> bool:
        """Whether it changes at over a third of the steps."""
        changes = rows.head(_GLANCE).changes(self.codes)
        return bool(3 * (np.abs(changes) > 0).sum() > np.isfinite(changes).sum())

    def steps_evenly(self, rows: Rows) -> bool:
        return all(_is_even(part.changes(self.values)) for part in (rows.head(_GLANCE), rows))

    def is_scale(self, rows: Rows) -> bool:
        """Whether each item has even steps in it, in the order of the rows or once sorted."""
        if self.kind == "text":
            return False
        if self.steps_evenly(rows):
            return True
        head = rows.head(next(iter(rows.starts[rows.starts >= _GLANCE]), len(rows.order)))
        changes = head.sorted_by(self.values).changes(self.values)
        enough = len(changes) >= _ONE_WAY_STEPS and _is_even(changes)
        return enough and self.steps_evenly(rows.sorted_by(self.values))

    def cycles(self, rows: Rows) -> bool:
        """Whether it rises by one amount at three steps in four, as a counter that wraps does."""
        if not (self.is_whole or self.hints_at("time")):
            return False
        changes = rows.head(_GLANCE).changes(self.values)
        usual = np.median(changes) if len(changes) >= _ONE_WAY_STEPS else 0
        return bool(usual > 0 and (np.abs(changes / usual - 1) < 0.01).mean() >= 0.75)

    def moves_one_way(self, rows: Rows) -> bool:
        """Whether it only rises, or only falls, within every item."""
        glance = rows.head(_GLANCE).changes(self.values)
        return not rises_and_falls(glance) and _is_one_way(rows.changes(self.values))

    def never_falls(self, rows: Rows) -> bool:
        return not (rows.changes(self.values) < 0).any()


def is_whole(values: Array) -> bool:
    """Whether those that are not missing are whole numbers."""
    return values.dtype.kind != "f" or not (values > np.floor(values)).any()


def rises_and_falls(changes: Array) -> bool:
    return bool((changes > 0).any() and (changes < 0).any())


def _is_even(changes: Array) -> bool:
    """Steps of one size, allowing for jitter and for a tick that is skipped now and then."""
    if len(changes) < _STEPS_OF_ONE or not ((changes > 0).all() or (changes < 0).all()):
        return False
    if (np.abs(changes) == 1).all():
        return True
    usual = np.median(changes[:_GLANCE])
    return len(changes) >= _EVEN_STEPS and (np.abs(changes / usual - 1) <= 0.1).mean() >= 0.8


def _is_one_way(changes: Array) -> bool:
    rises, falls = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
    return bool(min(rises, falls) == 0 and max(rises, falls) >= _ONE_WAY_STEPS)
