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

# A gap is so many times the median step, which allows jitter and a few skipped ticks.
GAP = 5


@dataclass
class Segments:
    """The segments of one recording, which begin at the steps `firsts` and have one label each.

    If windows take the label of their last step, `labels` has one for each step instead.
    `times` are the table's time columns, and `rows` the recording's rows among them.
    """

    firsts: Array
    labels: Array | None = None
    times: pd.DataFrame | None = None
    rows: Array | None = None
    interval: float | None = None
    longest_gap: float = 0.0

    def stamps(self, steps: Array) -> list[str]:
        """The times of these steps as the table has them, or else their numbers from 1."""
        if self.times is None or self.rows is None:
            return (steps + 1).astype(str).tolist()
        chosen = self.times.iloc[self.rows[steps]]
        columns = [as_text(chosen[name]) for name in chosen]
        return [" ".join(parts) for parts in zip(*columns, strict=True)]


def segments_of(table: Table, layout: Layout, rows: Rows, times: Array | None) -> list[Segments]:
    """The segments of each item of `rows`, which are in the order of their `times`, if known."""
    # A change in the label, or in a coarser time column such as the date, ends a segment.
    parting = [table.coded(name)[0] for name in layout.time[:-1]]
    if layout.label is not None:
        classes, merged = np.unique(as_labels(table.distinct(layout.label)), return_inverse=True)
        codes = merged.astype(np.int32)[table.coded(layout.label)[0]]
        if not layout.window_label:
            parting.append(codes)
    if times is None and layout.time:
        date_format = layout.date_format if len(layout.time) == 1 else None
        times = time_keys(table, layout.time[-1], date_format)[0][rows.order]
    stamps = table.frame[layout.time].copy() if layout.time else None
    recordings = []
    for start, steps in zip(rows.starts, np.split(rows.order, rows.starts[1:]), strict=True):
        ends = np.zeros(len(steps) - 1, bool)
        for key in parting:
            ends |= np.diff(key[steps]) != 0
        interval, longest_gap = None, 0.0
        changes = np.empty(0) if times is None else np.diff(times[start : start + len(steps)])
        if (changes > 0).any():
            gaps = changes > _tolerance(changes[changes > 0], layout)
            ends |= gaps
            longest_gap = changes[gaps].max(initial=0)
            interval = None if ends.all() else float(changes[~ends].mean())
        firsts = np.flatnonzero(np.r_[True, ends])
        labelled = steps if layout.window_label else steps[firsts]
        labels = None if layout.label is None else classes[codes[labelled]]
        recordings.append(Segments(firsts, labels, stamps, steps, interval, longest_gap))
    return recordings


def _tolerance(steps: Array, layout: Layout) -> float:
    if layout.max_gap:
        # A step of just that length may have been rounded up.
        return layout.max_gap * (1 + 1e-6)
    if layout.resample:
        return GAP * layout.resample
    if layout.strict_gaps:
        return 1.5 * np.quantile(steps, 0.9, method="lower")
    return GAP * np.quantile(steps, 0.5, method="lower")
