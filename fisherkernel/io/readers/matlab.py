"""Whether a MATLAB file holds many items or one long recording, and that as a table."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ..._utils.types import Array
from ...storage.files import FilePath, naming
from ...storage.matlab import matlab_arrays
from ...tables.layout import NONE, ROLES, Choices
from ...tables.names import role_of, words
from ...tables.table import Table
from .options import Options

# An array with so many rows for each column is a recording of a few channels.
_LONG = 10


def _stem(name: str) -> str:
    """Files of one study may number their arrays, as in X105_DE_time and X118_DE_time."""
    return re.sub(r"(?<=^\D)\d+(?=\D)", "", name)


def _named(arrays: dict[str, Array], wanted: str) -> list[str]:
    exact = [name for name in arrays if _stem(name).lower() == _stem(wanted).lower()]
    return exact or [name for name in arrays if name.lower().endswith(f"_{wanted.lower()}")]


def _main(arrays: dict[str, Array], choices: Choices) -> str | None:
    wanted = _named(arrays, choices.values[0]) if choices.values else arrays
    return max(wanted, key=lambda name: arrays[name].size, default=None)


def holds_recording(path: FilePath, options: Options) -> bool:
    """Whether the main array is one long series, with no array of a label for each of its rows."""
    with naming(path):
        arrays = matlab_arrays(path)
    choices, main = options.choices, _main(arrays, options.choices)
    if main is None or arrays[main].ndim != 2 or arrays[main].dtype.kind not in "biuf":
        return False
    if choices.ids is not None or options.split or "lengths" in map(str.lower, arrays):
        return False
    n_rows, n_columns = arrays[main].shape
    if n_columns < (choices.window or 0) <= n_rows:
        return True
    named = [*(choices.label or ()), *(choices.group or ())]
    roles = ("id", "label", "group")
    marks = [n for n in arrays if n in named or words(n)[:1] == ("y",) or role_of(n) in roles]
    if any(arrays[name].size == n_rows for name in marks if name != main):
        return False
    is_followed = options.trained.form == "long"
    if 1 in (n_rows, n_columns) or (
        n_columns >= _LONG * n_rows and (is_followed or options.time_axis == "last")
    ):
        return n_rows > 1 or options.trained.time_axis is None
    is_open = main.lower() != "x" and not options.labels and options.trained.time_axis is None
    return n_rows >= _LONG * n_columns and (is_followed or is_open)


def recording_table(path: FilePath, options: Options) -> tuple[Table, Choices]:
    """The arrays that are as long as the main one, and the choices in terms of their columns."""
    arrays, choices = matlab_arrays(path), options.choices
    length = max(arrays[_main(arrays, choices) or max(arrays, key=lambda n: arrays[n].size)].shape)
    columns: dict[str, dict[str, object]] = {}
    for name, array in arrays.items():
        if array.size == 1 and (name in choices.names or role_of(name) in ("label", "group")):
            columns[name] = {_stem(name): np.squeeze(array).item()}
        elif array.ndim == 2 and length in array.shape and array.dtype.kind in "biuf":
            channels = array.T if len(array) == length else array
            ends = [f"_{n + 1}" for n in range(len(channels))] if len(channels) > 1 else [""]
            columns[name] = {
                _stem(name) + end: row for end, row in zip(ends, channels, strict=True)
            }

    def in_table(names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        matches = ((name, _named(arrays, name) if name != NONE else []) for name in names or ())
        return names and tuple(
            c for name, ns in matches for n in ns or [name] for c in columns.get(n, [n])
        )

    frame = pd.DataFrame({name: v for parts in columns.values() for name, v in parts.items()})
    changes: dict = {role: in_table(vars(choices)[role]) for role in ROLES.values()}
    return Table(frame), replace(choices, **changes)
