"""The time between a table's steps: whether it is even, and so whether the items carry it."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from .._utils.errors import InputError, Setting, Way
from .._utils.types import Array
from .layout import Layout
from .profile import Profile
from .rows import Rows
from .spelling import is_number, listed, plain_number
from .table import Table
from .times import day_and_month, is_clock, time_keys

# Recordings whose steps differ in duration by more than this factor are not alike.
OTHER_RATE = 1.2
# A clock may jitter by this factor, and this fraction of an item's steps may be further off.
_JITTER, _STRAY = 1.5, 0.1


def _readings(table: Table, layout: Layout) -> list[Array]:
    """Each row's time, for each way to read the dates. Other pairs of columns only sort."""
    if not 0 < len(layout.time) < 3:
        return []
    first, *finer = layout.time
    readings = time_keys(table, first, layout.date_format)
    if not finer:
        return readings
    if table.kind(first) != "date" or not is_clock(table, finer[0]):
        return []
    return [days + time_keys(table, finer[0])[0] for days in readings]


def real_times(table: Table, layout: Layout) -> Array:
    """Each row's time, for a layout that uses the times: a number, or seconds for dates."""
    readings = _readings(table, layout)
    if not readings:
        raise InputError(
            "the steps need times: name their column with ", Setting("time_column"), "."
        )
    name = layout.time[0]
    if layout.dated not in (None, _is_dated(table, layout)):
        held = "dates" if layout.dated else "numbers"
        raise ValueError(f"the column {name!r} must hold {held}, as the times in training did.")
    rows = Rows.in_file_order(table.key(layout.ids))
    if any((rows.changes(other) != rows.changes(readings[0])).any() for other in readings[1:]):
        ways: list[Way] = [{"date_format": f} for f in day_and_month(table.text(name, [0])[0])]
        cause = "the day could be the month, and the time between the steps depends on it."
        raise InputError(f"in the column {name!r} {cause}", ways=ways)
    return readings[0]


def _is_dated(table: Table, layout: Layout) -> bool:
    return bool(layout.date_format) or table.kind(layout.time[0]) == "date"


def with_spacing(profile: Profile, layout: Layout) -> Layout:
    """Timed if the steps are uneven or are to be resampled; else with their usual interval."""
    table, resample = profile.table, profile.choices.resample
    readings = _readings(table, layout)
    if not readings:
        if resample is not None:
            raise InputError(Setting("resample"), " needs a column of times, or a date and a time.")
        return layout
    layout = replace(layout, dated=_is_dated(table, layout))
    if resample is not None:
        if layout.symbolic or layout.events:
            raise InputError(Setting("resample"), " averages numbers, and cannot bin events.")
        return replace(layout, timed=True, resample=bin_width(resample, layout.dated))
    spacings = [_steps(profile.rows(layout.ids), times) for times in readings]
    even = [steps for steps, owners in spacings if _is_even(steps, owners)]
    if profile.known.timed or not even:
        return replace(layout, timed=True)
    is_known = len(readings) == 1 and len(even[0])
    return replace(layout, interval=float(np.median(even[0]))) if is_known else layout


def are_even(times: list[Array]) -> bool:
    """For the times of each item."""
    owners = np.repeat(np.arange(len(times)), list(map(len, times)))
    return _is_even(*_steps(Rows.in_file_order(owners), np.concatenate(times)))


def _steps(rows: Rows, times: Array) -> tuple[Array, Array]:
    """The times from step to step that are not 0, and the item of each."""
    rows = rows.sorted_by(times)
    steps = rows.changes(times).astype(np.float64)
    return steps[steps > 0], rows.key[rows.order[1:][rows.inside]][steps > 0]


def _is_even(steps: Array, owners: Array) -> bool:
    if not len(steps):
        return True
    usual, counts = np.median(steps), np.bincount(owners)

    def n_outside(factor: float) -> tuple[Array, Array]:
        """How many of each item's steps are shorter, and longer, by more than the factor."""
        sides = owners[steps < usual / factor], owners[steps > usual * factor]
        shorter, longer = (np.bincount(side, minlength=len(counts)) for side in sides)
        return shorter, longer

    has_strays = sum(n_outside(_JITTER)) > _STRAY * counts
    has_other_rate = 2 * np.maximum(*n_outside(OTHER_RATE)) > counts
    return not (has_strays | has_other_rate).any()


def warn_of_other_spacing(table: Table, layout: Layout) -> None:
    """A model of evenly spaced steps would misjudge any others."""
    readings = _readings(table, layout)
    if layout.interval is None or len(readings) != 1:
        return
    steps, owners = _steps(Rows.in_file_order(table.key(layout.ids)), readings[0])
    medians = pd.Series(steps).groupby(owners).median()
    odd = medians[np.abs(np.log(medians / layout.interval)) > np.log(OTHER_RATE)]
    if len(odd):
        row = int(np.argmax(table.key(layout.ids) == odd.index[0]))
        name = listed(table.ids(layout.ids, np.array([row]))) or "the recording"
        warnings.warn(other_rate(name, odd.iloc[0], layout.interval), stacklevel=2)


def other_rate(name: str, interval: float, usual: float) -> str:
    return (
        f"the steps of {name!r} are {interval:.4g} apart, but those of the training data are "
        f"typically {usual:.4g}; resample it to that rate."
    )


def bin_width(given: object, dated: bool | None) -> float:
    """In the units of the times, or in seconds for dates."""
    text, option = str(given).strip(), Setting("resample", given)
    if is_number(text):
        width = float(plain_number(text))
    elif not dated:
        raise InputError(option, " has a unit, but the times are plain numbers; give a number.")
    else:
        with warnings.catch_warnings(action="ignore"):
            width = pd.to_timedelta(text, errors="coerce").total_seconds()
    if not 0 < width < np.inf:
        raise InputError(option, " must be a duration above 0, such as 30s, 15min, 1h or 7d.")
    return width
