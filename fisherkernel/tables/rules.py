"""The rules that give each column a role and a reason. The first rule that holds decides."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from .column import MOST_CLASSES, Column, rises_and_falls
from .layout import SOURCE, TRIGGERS
from .profile import Profile
from .rows import Rows, comes_in_runs, nearly_gives
from .spelling import as_labels

CONSTANT, NOT_CHOSEN, NO_STEP, TEXT = (
    "constant within each item",
    "not chosen",
    "not among the values",
    "text",
)
AS_ASKED = "as asked"
# Labels of steps last at least so many steps on average.
_SHORTEST_RUN = 10

Role = Literal["label", "group", "value", "skipped", "unclear"]


@dataclass
class Context:
    """What a rule may ask. `orders` has the steps in the file's order, and last in that of time."""

    profile: Profile
    orders: list[Rows]
    label: Column | None = None

    @property
    def items(self) -> Rows:
        return self.orders[-1]

    @property
    def has_windows(self) -> bool:
        return bool(self.profile.choices.window)

    @cached_property
    def has_numbers(self) -> bool:
        return any(column.is_number for column in self.profile.candidates)

    @property
    def seeks_label(self) -> bool:
        return self.label is None and self.profile.choices.label is None

    @cached_property
    def segments(self) -> Rows:
        """The steps, parted also wherever the label changes."""
        order, key = self.items.order, np.empty_like(self.items.key)
        labels = self.profile.table.key([self.label.name] if self.label else [])
        key[order] = np.r_[0, np.cumsum(~self.items.inside | (np.diff(labels[order]) != 0))]
        return Rows(key, order)


def named_label(column: Column, context: Context) -> bool:
    return column.role == "label" and (not context.orders or column.is_constant(context.items))


def named_label_of_steps(column: Column, context: Context) -> bool:
    """Noise is a measurement, whatever its name."""
    if column.role != "label":
        return False
    has_classes = context.has_windows and column.repeats and column.n_distinct <= MOST_CLASSES
    is_noise = column.is_number and column.changes_often(context.items)
    return has_classes or not is_noise or column.is_scale(context.items)


def hinted_label(column: Column, context: Context) -> bool:
    if not column.hints_at("label"):
        return False
    if not context.orders:
        return column.name not in context.profile.steps
    return column.is_constant(context.items) and (column.is_varied or not column.is_number)


def hinted_label_of_steps(column: Column, context: Context) -> bool:
    """With no numbers beside it, a column such as `activity` holds the symbols."""
    if column.is_number:
        return column.hints_at("label") and context.has_windows and _in_stretches(column, context)
    is_hinted = column.hints_at("label") or not column.table.header
    return is_hinted and context.has_numbers and not column.changes_often(context.items)


def text_in_stretches(column: Column, context: Context) -> bool:
    """In a folder, the files' names may be the labels."""
    is_open = context.has_windows and SOURCE not in column.table.names
    is_class = column.kind == "text" and column.role is None and not column.in_blocks
    return is_open and context.has_numbers and is_class and _in_stretches(column, context)


def _in_stretches(column: Column, context: Context) -> bool:
    """Whether it has a few values, and each lasts for many steps, as the labels of windows do."""
    if column.is_fractional or column.changes_often(context.items):
        return False
    n_changes = np.count_nonzero(np.abs(context.items.changes(column.codes)) > 0)
    is_slow = _SHORTEST_RUN * n_changes < len(column.table)
    return bool(is_slow) and column.is_varied and column.n_distinct <= MOST_CLASSES


def known_classes(column: Column, context: Context) -> bool:
    free, classes = context.profile.free, context.profile.known.classes
    if column.table.header or not classes or (column.is_number and column in free[1:-1]):
        return False
    return set(as_labels(column.table.distinct(column.name))) <= set(as_labels(classes))


def repeated_text(column: Column, context: Context) -> bool:
    if column.table.header or column.is_number or column.name in context.profile.steps:
        return False
    label = context.profile.label
    # Text with many values, beside a few classes, names the sources.
    is_source = label and label.n_distinct <= MOST_CLASSES < column.n_distinct and label.is_varied
    return column.n_distinct < 0.75 * len(column.table) and not is_source


def constant_with_no_name(column: Column, context: Context) -> bool:
    has_no_name = not column.table.header or (
        column.is_anonymous and column in context.profile.apart
    )
    return has_no_name and column.is_varied and column.repeats and column.is_constant(context.items)


def apart_with_no_name(column: Column, context: Context) -> bool:
    if not column.is_anonymous or column.name in context.profile.steps:
        return False
    steps = list(context.profile.steps.values())[:20]
    # Among whole numbers under a header, it may be a step that is often 0.
    is_clear = not column.table.header or any(step.is_fractional for step in steps)
    return is_clear and column.is_number and not column.counts_rows


def first_as_in_ucr(column: Column, context: Context) -> bool:
    """UCR's files start with the label, and a file may hold one class."""
    steps = context.profile.steps.values()
    if column.table.header or column is not next(iter(steps), None) or not column.is_whole:
        return False
    is_alone = not column.is_varied and any(other.is_fractional for other in steps)
    return is_alone or bool(re.search(r"_(TRAIN|TEST)\b", column.table.file_name))


def named_group(column: Column, context: Context) -> bool:
    return (
        column.role == "group"
        and column.is_varied
        and (not context.orders or column.is_constant(context.items))
    )


def as_many_as_expected(column: Column, context: Context) -> bool:
    """For a model that was trained on arrays."""
    if not context.profile.known.n_channels:
        return False
    numbers = [c for c in context.profile.candidates if c.is_number and c.role is None]
    return len(numbers) == context.profile.known.n_channels and column in numbers


def at_rest(column: Column, context: Context) -> bool:
    """A sensor at rest tells no items apart, and a novelty detector has to watch it."""
    if not column.is_number or column.role or column.hints_at("id") or column.is_varied:
        return False
    is_idle = context.has_windows or np.fmax.reduce(column.values) == 0
    return is_idle and not context.profile.choices.values


def rare_reading(column: Column, context: Context) -> bool:
    """A test that was made once, or a 1 while a ventilator runs. A fact stands at an item's end."""
    is_open = column.is_number and not (column.role or column.hints_at("id"))
    if not is_open or context.profile.choices.values or not constant(column, context):
        return False
    items = context.items
    is_filled = ~np.isnan(column.values[items.order])
    at_an_end = is_filled[items.starts] | is_filled[np.r_[items.starts[1:], 0] - 1]
    return bool(2 * at_an_end.sum() < np.logical_or.reduceat(is_filled, items.starts).sum())


def constant(column: Column, context: Context) -> bool:
    return bool(context.items.inside.any()) and column.is_constant(context.items)


def not_chosen(column: Column, context: Context) -> bool:
    """The rules see no column that the user chose."""
    return bool(context.profile.choices.values)


def follows_label(column: Column, context: Context) -> bool:
    """A block that holds several labels may be a subject, which the next rule asks about."""
    has_segments = context.has_windows and comes_in_runs(context.segments.key[context.items.order])
    if not (has_segments and column.is_constant(context.segments)):
        return False
    return not in_blocks(column, context) or column.n_distinct == len(context.segments.starts)


def clock(column: Column, context: Context) -> bool:
    """It has even steps in each item, or wraps around, or runs on from one item to another."""
    if not column.is_number:
        return False
    if column.counts_rows or column.is_scale(context.orders[0]) or column.cycles(context.items):
        return True
    if not (column.changes_often(context.items) and any(map(column.moves_one_way, context.orders))):
        return False
    values, starts = column.values[context.items.order], context.items.starts
    lows, highs = (np.sort(end.reduceat(values, starts)) for end in (np.fmin, np.fmax))
    return bool((lows[1:] >= highs[:-1]).all())


def as_named(column: Column, context: Context) -> bool:
    """Its name gives it a role that is taken, and its values are not noise."""
    if column.role is None and not column.hints_at("id"):
        return column.hints_at("time") and column.is_whole and column.never_falls(context.items)
    if not column.is_number or not column.changes_often(context.items):
        return column.role is not None or column.is_whole
    is_id = column.says_id and column.is_whole
    return is_id or not rises_and_falls(context.items.changes(column.values))


def in_blocks(column: Column, context: Context) -> bool:
    is_open = context.has_windows and context.profile.choices.ids is None
    if not is_open or len(context.items.starts) > 1 or column.is_fractional:
        return False
    return column.in_blocks and column.n_distinct > 2 - bool(context.label)


def in_stretches(column: Column, context: Context) -> bool:
    return context.has_windows and context.seeks_label and _in_stretches(column, context)


def nearly_the_label(column: Column, context: Context) -> bool:
    """Such as another rater's labels, or the cue that the label follows a little later."""
    if not (context.has_windows and context.label and _in_stretches(column, context)):
        return False
    return nearly_gives(column.table.key([column.name]), column.table.key([context.label.name]))


def one_way(column: Column, context: Context) -> bool:
    is_open = column.is_number and context.profile.choices.time != ()
    return is_open and any(map(column.moves_one_way, context.orders))


def nearly_constant(column: Column, context: Context) -> bool:
    return column.is_number and column.is_nearly_constant(context.items)


class Rule(NamedTuple):
    """`setting` is the one that a column may need if it is unclear."""

    role: Role
    reason: str
    holds: Callable[[Column, Context], object]
    setting: str | None = None


# For a table with a row for each step.
STEP_RULES = [
    Rule("skipped", "no signal", lambda column, _: column.name == TRIGGERS),
    Rule("label", "named so", named_label),
    Rule("label", "named so", named_label_of_steps),
    Rule("label", "named like one", hinted_label),
    Rule("label", "named like one", hinted_label_of_steps),
    Rule("label", "text in long stretches", text_in_stretches),
    Rule("label", "constant within each item, with no name", constant_with_no_name),
    Rule("group", "named so", named_group),
    Rule("value", "as many as the model has", as_many_as_expected),
    Rule("value", "a sensor at rest", at_rest),
    Rule("value", "a rare reading", rare_reading),
    Rule("skipped", CONSTANT, constant),
    Rule("skipped", NOT_CHOSEN, not_chosen),
    Rule("skipped", "dates", lambda column, _: column.kind == "date"),
    Rule("skipped", "changes only with the label", follows_label),
    Rule("unclear", "could tell recordings apart", in_blocks, "id_column"),
    Rule("skipped", "counts rows", clock),
    Rule("skipped", "named for another role", as_named),
    Rule("unclear", "could be the label of the steps", in_stretches, "label_column"),
    Rule("unclear", "nearly spells the label", nearly_the_label),
    Rule("unclear", "moves one way, as a clock does", one_way, "time_column"),
    Rule("unclear", "is constant within nearly every item", nearly_constant),
    Rule("value", "a measurement", lambda column, _: column.is_number),
    Rule("skipped", TEXT, lambda *_: True),
]
# For a table with a row for each item.
ITEM_RULES = [
    Rule("label", "named so", named_label),
    Rule("label", "named like one", hinted_label),
    Rule("label", "holds the model's classes", known_classes),
    Rule("label", "text that repeats, with no name", repeated_text),
    Rule("label", "unlike the steps, with no name", apart_with_no_name),
    Rule("label", "the first column", first_as_in_ucr),
    Rule("group", "named so", named_group),
    Rule("skipped", NOT_CHOSEN, not_chosen),
    Rule("value", "a step", lambda column, context: column.name in context.profile.steps),
    Rule("skipped", "counts rows", lambda column, _: column.counts_rows),
    Rule(
        "unclear",
        "is unlike the steps",
        lambda c, context: c in context.profile.apart,
        "label_column",
    ),
    Rule("skipped", NO_STEP, lambda *_: True),
]
