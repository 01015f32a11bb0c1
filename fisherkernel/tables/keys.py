"""The columns that tell apart the items of a table, if each row is a step.

The evidence, from the strongest: a time starts again with each of their values; they are named as
ids; their rows come in blocks that have one label each.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations

import numpy as np

from .._utils.errors import InputError, Way
from .column import Column
from .layout import NONE, SOURCE
from .names import with_role
from .profile import Profile
from .rows import is_blocks, is_scattered, joint_times
from .segments import GAP
from .spelling import listed
from .table import Table

# The most columns whose combinations are tried as ids, and the rows on which they are.
_MOST_KEYS, _SAMPLED_ROWS = 8, 20_000


@dataclass(frozen=True)
class Shape:
    """`stacked_by` is the column, if any, that names the channel of each row's value."""

    ids: list[str]
    time: list[str] = field(default_factory=list)
    stacked_by: list[str] = field(default_factory=list)


def keys_of(profile: Profile) -> list[Column]:
    """The columns that could be ids: by their names, and then the finest first."""
    series = profile.steps if profile.could_be_series else {}
    # Beside a time, most cases of a log may have one event.
    is_log = not series and bool(profile.named_time(profile.free))

    def is_key(column: Column) -> bool:
        if column.name in series or column.hints_at("label") or column.role in ("time", "sequence"):
            return False
        if is_log and column.names_items and column.kind == "text":
            return column.n_distinct < len(profile.table)
        if column.names_items and profile.goes_with_time(column):
            return False
        return column.repeats and (column.names_items or column.is_varied) and column.is_filled

    keys = [*profile.free, *(profile.columns[name] for name in profile.choices.group or ())]
    if len(keys) < 2 and not profile.choices.values:
        return []
    keys = sorted(filter(is_key, keys), key=lambda key: (-key.n_distinct, key.is_fractional))
    names = [key.name for key in keys]
    named = [profile.columns[name] for name in with_role(names, "id") + with_role(names, "group")]
    others = [key for key in keys if key not in named]
    return named + sorted(
        others,
        key=lambda key: (
            not key.names_items,
            not key.in_runs,
            key.is_fractional and not key.in_runs,
        ),
    )


def find_ids(profile: Profile, given: tuple[str, ...] | None) -> Shape:
    """Its time is the one that starts again in each item, if any does."""
    chosen = profile.choices
    keys = [key for key in keys_of(profile) if key.name not in (given or ())]
    shape = Shape(_named_id(keys) if given is None else list(given), [], _stacking(profile, keys))
    keys = [key for key in keys if key.name not in shape.ids + shape.stacked_by]
    if given is not None and (chosen.stacked_by is not None or (chosen.values and chosen.time)):
        keys = [key for key in keys if key.hints_at("channel") and chosen.stacked_by is None]
    for time in _times(profile, keys):
        others = [key for key in keys if key.name not in time]
        parting = partial(_parting, profile.table, shape.ids + shape.stacked_by, time)
        extra = parting(others)
        is_open = given is None and bool(shape.ids)
        if extra is None and is_open and profile.label and profile.label.in_runs:
            # A subject's time may start again with each condition.
            extra = parting([profile.label, *others])
        if extra is not None and _restarts(profile, replace(shape, time=time), extra):
            return _with_extra(profile, replace(shape, time=time), extra, given is not None)
    if shape.ids or given is not None:
        return shape
    unnamed = _unnamed_recording if chosen.window else _unnamed_id
    return replace(shape, ids=unnamed(profile, keys))


def _named_id(keys: list[Column]) -> list[str]:
    named = [key for key in keys if key.names_items]
    if any(key.in_blocks for key in keys):
        # Scattered numbers called `trial` or `sample` count the steps, or are noise.
        named = [k for k in named if k.in_runs or k.says_id or k.role != "id" or not k.is_number]
    return [named[0].name] if named else []


def _stacking(profile: Profile, keys: list[Column]) -> list[str]:
    """A column such as tsfresh's `kind`, beside one such as `value`."""
    if profile.choices.stacked_by is not None:
        return list(profile.choices.stacked_by)
    names = [key.name for key in keys if key.hints_at("channel") and key.kind == "text"]
    return names[:1] if _has_value(profile) else []


def _has_value(profile: Profile) -> bool:
    return any(column.is_number and column.hints_at("value") for column in profile.candidates)


def _times(profile: Profile, keys: list[Column]) -> Iterator[list[str]]:
    """The named time, and then the columns that may count the steps of each item."""
    if time := profile.named_time(profile.free):
        yield time
    if profile.choices.time is None:
        scales = [key for key in keys if key.kind != "text" and key.n_distinct > 3]
        scales = [key for key in scales if key.role != "group" and not key.says_id]
        yield from ([key.name] for key in sorted(scales, key=lambda key: key.in_runs)[:_MOST_KEYS])


def _parting(
    table: Table, ids: list[str], time: list[str], keys: list[Column]
) -> list[Column] | None:
    """The fewest keys that leave no time twice in one item, or None if none do."""
    sample, keys = table, keys[:_MOST_KEYS]
    if len(table) > _SAMPLED_ROWS:
        # All the rows at a few times show every tie that there is at these times.
        times = table.frame[time[-1]]
        rows = times.isin(times.iloc[:: len(table) // 8]).to_numpy()
        sample = Table(table.frame.loc[rows, [*ids, *time, *(key.name for key in keys)]])
    n_ties = len(sample) - sample.n_distinct(*ids, *time)
    if 10 * n_ties < len(sample):
        return []
    for extra in (chosen for size in range(1, 6) for chosen in combinations(keys, size)):
        names = [*ids, *(key.name for key in extra)]
        # A measurement with many values parts most ties too, but not all.
        spare = n_ties // 100 if all(key.names_items or key.in_runs for key in extra) else 0
        left = len(sample) - sample.n_distinct(*names, *time)
        if left <= spare and 2 * table.n_distinct(*names) <= len(table):
            return list(extra)
    return None


def _restarts(profile: Profile, shape: Shape, extra: list[Column]) -> bool:
    """Ids and steps can change places in a grid, but only true items have one label."""
    ids, time = shape.ids + [key.name for key in extra], profile.columns[shape.time[-1]]
    is_named = time.role == "time" or bool(profile.choices.time)
    if not ids or not (is_named or time.is_scale(profile.rows(ids + shape.stacked_by))):
        return False
    is_sure = not extra or (is_named and bool(shape.ids)) or bool(profile.choices.window)
    return is_sure or profile.has_one_label(ids)


def _with_extra(profile: Profile, shape: Shape, extra: list[Column], is_given: bool) -> Shape:
    """A column that parts the ties may tell items apart, name channels, or refine the time."""
    if not extra:
        return shape
    extra = sorted(extra, key=lambda key: (key.hints_at("channel"), -key.n_distinct))
    ids, time, last = shape.ids + [key.name for key in extra], shape.time, extra[-1]
    could_stack = len(ids) > 1 and not shape.stacked_by and _could_be_stacked(profile, ids, time)
    if len(ids) > 1 and not shape.stacked_by and last.hints_at("channel"):
        return Shape(ids[:-1], time, [last.name])
    if could_stack and _has_value(profile) and last.kind == "text":
        return Shape(ids[:-1], time, [last.name])
    in_order = is_blocks(profile.rows(ids).key) and not is_scattered(profile.rows(shape.ids).key)
    is_alone = not (shape.ids or profile.choices.window) and (profile.label or not last.is_number)
    is_nested = bool(shape.ids) and profile.table.n_distinct(*ids) == last.n_distinct
    is_plain = in_order or is_alone or is_nested or all(key.names_items for key in extra)
    parts_labels = bool(shape.ids) and _parts_labels(profile, shape.ids, ids)
    if (is_plain or parts_labels) and not is_given and not could_stack:
        return replace(shape, ids=ids)
    options: list[tuple[list[str], list[str], list[str]]] = [
        (ids, time, []),
        (ids[:-1], time, ids[-1:]),
    ]
    if profile.columns[time[-1]].role == "time":
        options.append((shape.ids, [*time, last.name], []))
    else:
        options.append(([*ids[:-1], *time], ids[-1:], []))
    ways: list[Way] = [
        {"id_column": None if SOURCE in ids else i or NONE, "time_column": t, "channel_column": c}
        for i, t, c in options
    ]
    raise InputError(f"the times in {listed(time)} repeat for each {last.name!r}.", ways=ways)


def _parts_labels(profile: Profile, ids: list[str], finer: list[str]) -> bool:
    return not profile.has_one_label(ids) and profile.has_one_label(finer)


def _could_be_stacked(profile: Profile, ids: list[str], time: list[str]) -> bool:
    """Whether there is one column of values, and each item has as many for every last id."""
    last, rows = profile.columns[ids[-1]], profile.rows(ids)
    if last.names_items:
        return False
    values = [c for c in profile.candidates if c.is_number and c.name not in ids + time]
    values = [column for column in values if not (column.counts_rows or column.is_constant(rows))]
    is_grid = len(rows.starts) == profile.table.n_distinct(*ids[:-1]) * last.n_distinct
    lengths = np.bincount(rows.key)[rows.key]
    return len(values) == 1 and is_grid and not profile.rows(ids[:-1]).changes(lengths).any()


def _unnamed_id(profile: Profile, keys: list[Column]) -> list[str]:
    """The finest key whose values have one label each, and hold blocks or even runs of time."""
    label, time = profile.label, profile.named_time(profile.free)
    for key in sorted(keys, key=lambda key: -key.n_distinct):
        if key is label or (label and key.n_distinct <= label.n_distinct):
            continue
        runs_on = time and profile.columns[time[-1]].never_falls(profile.rows([]))
        if runs_on and key.in_runs and (key.n_distinct == 2 or not key.in_blocks):
            # A state of one recording, such as a fault.
            continue
        is_timed = time and profile.columns[time[-1]].is_scale(profile.rows([key.name]))
        # Channels must be some item's, wherever its rows lie.
        is_needed = label and not profile.could_be_series
        if (key.in_blocks or is_timed or is_needed) and profile.has_one_label([key.name]):
            return [key.name]
    return []


def _unnamed_recording(profile: Profile, keys: list[Column]) -> list[str]:
    """A key whose blocks start where the time jumps, or else with a label and hold several."""
    table, label = profile.table, profile.label
    jumps = np.zeros(len(table) - 1, bool)
    for column in profile.free:
        if (
            column.kind == "date"
            or column.counts_rows
            or (column.role == "time" and column.is_number)
        ):
            steps = np.abs(np.diff(column.values.astype(np.float64)))
            jumps |= steps > GAP * np.median(steps)
    for key in sorted(keys, key=lambda key: key.n_distinct):
        if key is label or key.is_fractional or not key.in_blocks:
            continue
        turns = np.diff(table.key([key.name])) != 0
        if label and table.n_distinct(key.name, label.name) >= 2 * key.n_distinct:
            turns &= np.diff(table.key([label.name])) == 0
        elif not label or table.n_distinct(key.name, label.name) == label.n_distinct:
            continue
        if jumps[turns].all():
            return [key.name]
    return []


def with_turns(profile: Profile, shape: Shape) -> Shape:
    """With the columns whose values an item goes through in turn, as a subject's trials."""
    table, ids = profile.table, shape.ids

    def n_parts(key: Column) -> int:
        return table.n_distinct(*shape.ids, key.name) if key.in_runs else 0

    for key in sorted(keys_of(profile), key=lambda key: (not key.names_items, -n_parts(key))):
        is_free = key.name not in ids + shape.stacked_by + shape.time
        if is_free and _parts_items(profile, ids, shape.time, key):
            ids = [*ids, key.name]
    for name in reversed(ids):
        others = [other for other in ids if other != name]
        if others and table.n_distinct(*others) == table.n_distinct(*ids):
            ids = others
    return replace(shape, ids=sorted(ids, key=lambda name: profile.columns[name].role != "group"))


def _parts_items(profile: Profile, ids: list[str], time: list[str], key: Column) -> bool:
    """What changes once within an id may also be a state, such as a fault, or a day."""
    rows, first = profile.rows(ids), profile.columns[ids[0]]
    if key.is_constant(rows):
        return False
    scattered, finer = is_scattered(rows.key), profile.table.key([*ids, key.name])
    if time:
        times = joint_times(profile.table, time, profile.choices.date_format)[0]
        rows = rows.sorted_by(times)
    if key.changes_often(rows) or not is_blocks(finer[rows.order]):
        return False
    if time:
        steps, turns = rows.changes(times), rows.changes(finer) != 0
        is_apart = steps[turns].min() > GAP * np.median(steps[~turns]) > 0
    else:
        is_apart = scattered or finer.max() + 1 == key.n_distinct
    is_item = first.role == "id" and not (scattered and is_apart)
    if key.names_items and not (is_item and first.says_id):
        return True
    if is_item and (time or not key.names_items):
        return False
    parts_labels = _parts_labels(profile, ids, [*ids, key.name])
    if is_apart and not is_item and (first.role != "id" or parts_labels or not time):
        return True
    cause = f"the column {key.name!r} could tell apart several items of one {listed(ids)}."
    raise InputError(cause, ways=[{"id_column": [*ids, key.name]}, {"id_column": ids}])
