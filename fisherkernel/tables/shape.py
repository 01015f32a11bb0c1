"""Whether a row is a step or an item and, for steps, the column that orders them."""

from dataclasses import replace

import numpy as np

from .._utils.errors import InputError, Way
from .column import Column, rises_and_falls
from .keys import Shape, find_ids, keys_of, with_turns
from .layout import NONE, REST, SOURCE
from .names import is_plain_time
from .profile import FEW_COLUMNS, Profile
from .rows import Rows, comes_in_runs, is_scattered
from .spelling import listed

# So few rows of one source are replicates, and not the steps of an item.
_REPLICATES = 3


def find_shape(profile: Profile) -> Shape | None:
    """None if each row is an item."""
    table, chosen = profile.table, profile.choices
    given = (SOURCE,) if SOURCE in table.names else chosen.ids
    has_steps = bool(SOURCE in table.names or chosen.time or chosen.stacked_by)
    if not has_steps and (REST in table.names or profile.cells):
        return None
    has_steps = has_steps or (bool(chosen.window) and not profile.has_named_steps)
    if given is not None and not has_steps:
        # A few repeats among the ids of series are a fault, which is reported later.
        most = len(table) // 2 if profile.has_named_steps else len(table) - 1
        if not given or table.n_distinct(*given) > most:
            return None
    shape = find_ids(profile, given)
    rows = profile.rows(shape.ids + shape.stacked_by)
    time = profile.named_time([column for column in profile.free if _is_time(column, rows)])
    if given is None and not has_steps and not _rows_are_steps(profile, shape, time):
        return None
    is_open = given is None and bool(shape.ids)
    if not time and chosen.time is None:
        if is_open and is_scattered(rows.key) and comes_in_runs(rows.key):
            shape = with_turns(profile, shape)
        time = _unnamed_time(profile, shape.ids + shape.stacked_by)
    shape = replace(shape, time=time)
    if is_open:
        shape = with_turns(profile, shape)
        _refuse_simultaneous(profile, shape)
    return shape


def _refuse_simultaneous(profile: Profile, shape: Shape) -> None:
    """Items that share their dates only with each other may be the channels of one."""
    table, time = profile.table, shape.time
    if len(shape.ids) < 2 or shape.stacked_by or not time or table.kind(time[-1]) != "date":
        return
    for name in shape.ids:
        others = [other for other in shape.ids if other != name]
        n_moments = table.n_distinct(*others, *time)
        if 1.5 * n_moments <= len(table) and n_moments < 1.5 * table.n_distinct(*time):
            ways: list[Way] = [
                {"id_column": others, "channel_column": name},
                {"id_column": shape.ids},
            ]
            raise InputError(f"the times in {listed(time)} repeat for each {name!r}.", ways=ways)


def _rows_are_steps(profile: Profile, shape: Shape, time: list[str]) -> bool:
    numbered, expected = profile.numbered, profile.known.n_channels
    if numbered and expected == len(numbered.columns):
        return False
    if not shape.ids:
        _refuse_one_recording(profile, time)
        return False
    if all(column.name in shape.ids + shape.time for column in profile.free):
        return bool(profile.choices.values)
    if numbered and expected == len(numbered.names):
        return True
    key, label = profile.columns[shape.ids[-1]], profile.label
    has_label = label is not None and label.name not in shape.ids + shape.time
    verdict = _verdict(profile, shape, time, has_label)
    if verdict is not None:
        return verdict
    ids = profile.row_ids or NONE
    ways: list[Way] = [{"id_column": shape.ids, "time_column": shape.time or NONE}]
    if not has_label and not key.names_items and profile.choices.label is None:
        ways.insert(len(shape.time), {"id_column": ids, "label_column": key.name})
    cause = f"the rows that share a value of {key.name!r} could be the steps of one item, or each"
    ways.append({"id_column": ids, "group_column": key.name})
    raise InputError(f"{cause} a whole series.", ways=ways)


def _verdict(profile: Profile, shape: Shape, time: list[str], has_label: bool) -> bool | None:
    """Whether the rows of one id are steps, by the first sign that holds; None if none does."""
    key, row_ids = profile.columns[shape.ids[-1]], profile.row_ids
    is_counted = bool(time) and profile.columns[time[-1]].is_number
    are_replicates = np.bincount(profile.rows(shape.ids).key).max() <= _REPLICATES
    are_series = (are_replicates and not key.is_anonymous) or profile.smooth_axes[1]
    if profile.has_named_steps:
        return is_counted and not row_ids
    if profile.could_be_series:
        is_id = key.role == "id" and not (are_replicates and profile.smooth_axes[1])
        signs = [
            (True, is_counted or (not row_ids and (time or is_id))),
            (False, not profile.has_one_label(shape.ids) or len(row_ids) > 1),
            (True, shape.time and profile.smooth_axes == (True, False)),
            (False, key.role == "group" and (profile.names_rows or are_series)),
            (False, are_series and has_label),
        ]
    else:
        signs = [
            (True, time or key.role == "id" or (shape.time and len(row_ids) < 2)),
            (False, key.role == "group" and profile.names_rows and len(row_ids) == 1),
            (True, key.names_items or (has_label and not are_series and not profile.names_rows)),
        ]
    return next((verdict for verdict, holds in signs if holds), None)


def _refuse_one_recording(profile: Profile, time: list[str]) -> None:
    """With no ids, the rows may be the steps of one recording, or of a series in each column."""
    table, steps = profile.table, list(profile.steps.values())
    if (
        profile.has_named_steps
        or profile.names_rows
        or not (time or (steps and steps[0].is_number))
    ):
        return
    others = [column for column in profile.free if column.name not in profile.steps]
    has_axis = not (profile.label or profile.row_ids) and any(map(_is_axis, others))
    if profile.could_be_series:
        looks_like_channels = False
    elif table.header:
        # A DataFrame with no ids is a matrix, as in scikit-learn.
        is_named = profile.row_ids or profile.choices.values or profile.free[0].is_unique_text
        looks_like_channels = table.from_file and not is_named
    else:
        looks_like_channels = len(profile.free) == 1 or any(
            c.in_runs and c is not profile.label for c in others
        )
    is_smooth_down = profile.smooth_axes == (True, False) and len(table) > 30
    if not (time or has_axis or looks_like_channels or is_smooth_down):
        return
    keys = [key for key in keys_of(profile) if key is not profile.label]
    keys = [k for k in keys if k.in_runs or (profile.label and profile.has_one_label([k.name]))]
    keys = [key for key in keys if key.n_distinct > 2 or key.is_anonymous]
    ways: list[Way] = [{"window": some_window(len(table))}, {"id_column": NONE}]
    if keys:
        ways.insert(0, {"id_column": max(keys, key=lambda key: key.n_distinct).name})
    if profile.could_be_series and not profile.label:
        ways.insert(0 if has_axis else 2, {"series_in_columns": True})
    ways.append({"id_column": NONE, "time_column": time})
    cause = "no column tells items apart, so the rows could be the steps of one recording, or each"
    raise InputError(f"{cause} a whole series.", ways=ways)


def some_window(n_steps: int) -> int:
    """A length to suggest. Only the user knows the right one."""
    return int(np.clip(n_steps // 10, 2, 100))


def _is_axis(column: Column) -> bool:
    """Whether it moves in like steps down the table, as wavelengths do, and is no row number."""
    if not column.counts_rows or column.numbers_rows:
        return False
    steps = np.abs(np.diff(column.values.astype(np.float64)))
    return steps.max() < 3 * steps.min()


def _is_time(column: Column, rows: Rows) -> bool:
    """A column `t` or `steps` may be a temperature or a count, which must not reorder steps."""
    if column.role != "time" or column.is_constant(rows):
        return False
    changes = rows.changes(column.values)
    if not column.is_number or 10 * min((changes > 0).sum(), (changes < 0).sum()) < len(changes):
        return True
    if is_plain_time(column.name) and (np.nanmin(column.values) >= 0 or is_scattered(rows.key)):
        return True
    on_a_grid = column.repeats and rows.sorted_by(column.values).changes(column.values).all()
    return bool(on_a_grid) or column.is_scale(rows)


def _unnamed_time(profile: Profile, ids: list[str]) -> list[str]:
    """Dates, or a column that moves as time does. With none, the file's order counts."""
    rows = profile.rows(ids)
    columns = [c for c in profile.free if c.kind in ("number", "date") and c.name not in ids]
    columns = [column for column in columns if not column.is_constant(rows)]
    dates = [column for column in columns if column.kind == "date"]
    scales = [column for column in columns if column.is_scale(rows)]
    clocks = scales + [c for c in columns if c not in scales and c.moves_one_way(rows)]
    forward = [column for column in dates + clocks if column.never_falls(rows)]
    shuffled = [column for column in scales if rises_and_falls(rows.changes(column.values))]
    scattered = is_scattered(rows.key)
    likely = [
        *(c for c in dates if c in forward or (len(dates) == 1 and c.changes_often(rows))),
        *(c for c in clocks if c.hints_at("time")),
        *(c for c in scales if c in forward and c.repeats),
        *(c for c in shuffled if scattered and (c.repeats or len(shuffled) == 1)),
        *(c for c in forward if profile.choices.window and c.counts_rows and not c.is_whole),
    ]
    if likely:
        return [likely[0].name]
    backward = [column for column in dates + clocks if column not in forward]
    named = [column for column in columns if column.role == "time"]
    # Rows can be numbered anew, but a clock that runs forward shows that they are in order.
    is_in_order = any(not column.numbers_rows for column in forward if column.counts_rows)
    doubtful = [c for c in backward if (c in scales + dates or c.counts_rows) and not is_in_order]
    doubtful += [
        c for c in named if not clocks and (is_plain_time(c.name) or np.nanmin(c.values) >= 0)
    ]
    if doubtful:
        cause = f"the column {doubtful[0].name!r} could hold the true order of the steps."
    elif scattered:
        cause = f"the rows of one {listed(ids)} are scattered, and no column orders them."
        doubtful = backward + named + [c for c in columns if np.nanmin(c.values) >= 0]
    else:
        return []
    doubtful = sorted(dict.fromkeys(doubtful), key=lambda column: not column.repeats)
    ways: list[Way] = [{"time_column": column.name} for column in doubtful[:2]]
    ways.append({"time_column": NONE})
    is_open = profile.choices.ids is None and SOURCE not in ids and not profile.choices.window
    if is_open and not clocks and len(profile.steps) > FEW_COLUMNS:
        ways.append({"id_column": NONE})
    raise InputError(cause, ways=ways)
