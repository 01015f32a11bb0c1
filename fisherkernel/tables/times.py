"""Numbers, dates and times of day as keys by which steps are sorted."""

import re
import warnings
from functools import partial

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from .._utils.errors import InputError, Setting, Way
from .._utils.types import Array
from .layout import NONE
from .spelling import MISSING, is_number
from .table import Place, Table, as_text, parse_numbers

_CLOCK = re.compile(r"\d+:\d\d(:\d\d)?([.,]\d+)?( ?[ap]m)?", re.IGNORECASE)
_YEAR_LAST = re.compile(r"\d\d?([-/.])\d\d?\1(\d{4}|\d\d)\b")


def is_clock(table: Table, name: str) -> bool:
    """Whether a column holds times of day with no date."""
    return _CLOCK.fullmatch(str(table.frame[name].iloc[0]).strip()) is not None


def time_keys(table: Table, name: str, date_format: str | None = None) -> list[Array]:
    """Numbers as they are, and dates in seconds. There are two if the day could be the month."""
    if (name, date_format) not in table.times:
        table.times[name, date_format] = _keys(table, name, date_format)
    return table.times[name, date_format]


def _keys(table: Table, name: str, date_format: str | None) -> list[Array]:
    column = table.frame[name]
    if column.hasnans:
        ways: list[Way] = [*table.without_rows(column.isna().to_numpy()), {"time_column": NONE}]
        raise InputError(f"{table.place(column.isna().argmax())} has no {name}.", ways=ways)
    if column.dtype.kind in "mM":
        return [_seconds(column)]
    if column.dtype.kind in "biuf" and not date_format:
        return [table.numbers(name)]
    keys = None if date_format else _from_iso(column)
    if keys is not None:
        return [keys]
    codes, values = table.coded(name)
    place = partial(table.place_of_code, name)
    return [keys[codes] for keys in parse_times(as_text(values), place, date_format)]


def _from_iso(column: pd.Series) -> Array | None:
    """The usual case, without the cost of finding the distinct values."""
    if isinstance(column.dtype, pd.CategoricalDtype) or "-" not in str(column.iloc[0])[4:5]:
        return None
    moments = _moments(column, "ISO8601")
    return None if moments.isna().any() else _seconds(moments)


def parse_times(text: pd.Series, place: Place, date_format: str | None = None) -> list[Array]:
    """As `time_keys`, from text."""
    missing = text.str.lower().isin(MISSING)
    if missing.any():
        raise ValueError(f"{place(missing.argmax())} has no time.")
    first = text.iloc[0]
    if date_format:
        readings = [_moments(text, date_format)]
    elif is_number(first):
        # Nanosecond stamps have more digits than a float.
        whole = text.str.fullmatch("[0-9]{1,19}").all()
        return [text.to_numpy(object).astype(np.uint64) if whole else parse_numbers(text, place)]
    elif _CLOCK.fullmatch(first):
        readings = [_since_midnight(text)]
    elif match := _YEAR_LAST.match(first):
        readings = _by_day_and_by_month(text, match[1], "%Y" if len(match[2]) == 4 else "%y")
    elif re.search("[A-Za-z]{3}.*[0-9]{2}", first) and not first[:4].isdigit():
        readings = [_moments(text, "mixed")]
    else:
        readings = [_moments(text, "ISO8601")]
    if complete := [_seconds(moments) for moments in readings if not moments.hasnans]:
        return complete
    index = max(int(moments.isna().argmax()) for moments in readings)
    raise InputError(
        f"{place(index)} holds the time {text.iloc[index][:40]!r}, which is neither a number nor "
        "a date like the others. Mend it, or give ",
        Setting("date_format"),
        ", such as '%d/%m/%Y %H:%M'.",
        ways=[{"time_column": NONE}],
    )


def day_and_month(date: str) -> list[str]:
    """The formats of a date such as 01/02/2024 10:30, with the day first and the month first."""
    with warnings.catch_warnings(action="ignore"):
        long = _YEAR_LAST.sub(lambda m: f"01{m[1]}02{m[1]}2024", date, count=1)
        formats = [guess_datetime_format(long, dayfirst=first) or "" for first in (True, False)]
    return formats if re.search(r"\d{4}", date) else [f.replace("%Y", "%y") for f in formats]


def _seconds(moments: pd.Series) -> Array:
    """From the earliest, so that a float holds the smallest steps."""
    index = pd.DatetimeIndex(moments) if moments.dtype.kind == "M" else pd.TimedeltaIndex(moments)
    return (index.asi8 - index.asi8.min()) / (
        np.timedelta64(1, "s") / np.timedelta64(1, index.unit)
    )


def _moments(text: pd.Series, date_format: str) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(text, format=date_format, utc=True, errors="coerce", cache=False)


def _since_midnight(text: pd.Series) -> pd.Series:
    if text.str.contains("[AaPp][Mm]").any():
        moments = _moments("2000-01-01 " + text, "mixed")
        return moments - moments.dt.normalize()
    text = text.str.replace(",", ".").str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
    text = text.str.replace(r"^(\d+:\d\d\.\d+)$", r"0:\1", regex=True)
    return pd.to_timedelta(
        text.where(text.str.match(r"\d{1,5}:\d\d:\d\d(\.\d+)?$")), errors="coerce"
    )


def _by_day_and_by_month(text: pd.Series, mark: str, year: str) -> list[pd.Series]:
    parts = text.str.extract(r"^([^\s,T]*)[\s,T]*(.*)$")
    clock = _since_midnight(parts[1].replace("", "0:00"))
    orders = (("%d", "%m", year), ("%m", "%d", year))
    return [_moments(parts[0], mark.join(order)) + clock for order in orders]
