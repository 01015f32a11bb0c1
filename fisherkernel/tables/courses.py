"""What windows need of a recording in a table: its gaps in time, and where its label changes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._utils.types import Array
from .layout import Layout
from .rows import Rows
from .spelling import as_labels
from .table import Table, as_text
from .times import time_keys

# A gap is this many times as long as all but a tenth of a recording's steps, which allows jitter.
_GAP, _USUAL = 1.5, 0.9


@dataclass
class Course:
    """A recording is made of stretches, which begin at the steps `firsts` and have one label.

    `times` are the table's time columns, and `rows` the recording's rows among them.
    """

    firsts: Array
    labels: Array | None
    times: pd.DataFrame
    rows: Array
    interval: float | None

    def stamps(self, steps: Array) -> list[str]:
        """The times of these steps as the table has them, or else their numbers from 1."""
        chosen = self.times.iloc[self.rows[steps]]
        columns = [as_text(chosen[name]) for name in chosen] or [(steps + 1).astype(str)]
        return [" ".join(parts) for parts in zip(*columns, strict=True)]


def courses_of(table: Table, layout: Layout, rows: Rows) -> list[Course]:
    """One for each item of `rows`, which are in the order of time."""
    # A change in the label, or in a coarser time column such as the date, ends a stretch.
    parting = [table.coded(name)[0] for name in layout.time[:-1]]
    if layout.label is not None:
        codes, values = table.coded(layout.label)
        labels, merged = np.unique(as_labels(as_text(values)), return_inverse=True)
        parting.append(merged.astype(np.int32)[codes])
    date_format = layout.date_format if len(layout.time) == 1 else None
    times = time_keys(table, layout.time[-1], date_format)[0] if layout.time else None
    numeric = len(layout.time) == 1 and table.kind(layout.time[0]) == "number"
    courses, stamps = [], table.frame[layout.time].copy()
    for own in np.split(rows.order, rows.starts[1:]):
        ends, interval = np.zeros(len(own) - 1, bool), None
        for key in parting:
            ends |= np.diff(key[own]) != 0
        if times is not None and (moves := (changes := np.diff(times[own])) > 0).any():
            ends |= changes > _GAP * np.quantile(changes[moves], _USUAL, method="lower")
            interval = float(changes[~ends].mean()) if numeric and not ends.all() else None
        firsts = np.flatnonzero(np.r_[True, ends])
        named = None if layout.label is None else labels[parting[-1][own[firsts]]]
        courses.append(Course(firsts, named, stamps, own, interval))
    return courses
