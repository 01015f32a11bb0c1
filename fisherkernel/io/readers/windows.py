"""Cut recordings into windows that cross no gap in time."""

import warnings
from dataclasses import replace

import numpy as np

from ..._utils.errors import InputError, Setting
from ..._utils.types import Array, Item
from ...data.episode import some_steps
from ...duplicates.graphs import first_of
from ...tables.layout import Layout
from ...tables.segments import Segments
from ...tables.spacing import OTHER_RATE, other_rate
from ...tables.spelling import is_number, plain_number
from .dataset import Dataset
from .options import Options

# One unbroken recording has no parts of its own.
_PIECES = 10
_TENTHS = "the tenths of the recording"


def windowed(data: Dataset, options: Options) -> Dataset:
    """The windows are views of the recordings, so overlap costs no memory."""
    if data.kind != "auto":
        raise InputError(
            Setting("window"), f" applies to series and sequences, not to {data.kind}."
        )
    window, trained = options.choices.window or 1, options.trained
    stride = int(options.stride or trained.stride or window)
    by_last_step = data.has_step_labels and data.layout.window_label is not None
    recordings = data.segments or [Segments(firsts=np.array([0]))] * len(data.ids)
    items: list[Item] = []
    ids: list[str] = []
    owners: list[int] = []
    segment_starts: list[int] = []
    labels: list[str] = []
    timeline: dict[str, list[str]] = {"recording": [], "start": [], "end": []}
    n_steps = n_covered = longest = 0
    for index, (item, segments) in enumerate(zip(data.items, recordings, strict=True)):
        name = data.ids[index]
        step_labels = segments.labels if data.has_step_labels else None
        bounds = np.r_[segments.firsts, len(item)]
        lengths = np.diff(np.minimum(bounds, len(item)))
        if step_labels is not None and not by_last_step:
            lengths[step_labels == ""] = 0
        starts, segment = _starts(bounds, lengths, window, stride, bool(options.last_window))
        if step_labels is not None:
            window_labels = step_labels[starts + window - 1 if by_last_step else segment]
            is_labelled = window_labels != ""
            starts, segment = starts[is_labelled], segment[is_labelled]
            labels += window_labels[is_labelled].tolist()
        items += [some_steps(item, slice(start, start + window)) for start in starts.tolist()]
        ids += [f"{name}@{start + 1}" for start in starts.tolist()]
        owners += [index] * len(starts)
        segment_starts += (n_steps + bounds[segment]).tolist()
        timeline["recording"] += [name] * len(starts)
        timeline["start"] += segments.stamps(starts)
        timeline["end"] += segments.stamps(starts + window - 1)
        n_covered += int(np.minimum(np.diff(starts, prepend=-window), window).sum())
        n_steps += len(item)
        longest = max(longest, lengths.max())
    is_whole = data.has_step_labels and not by_last_step
    if not items and options.last_window:
        raise ValueError(f"no recording ends in {window} steps with no gap in time or blank label.")
    if not items:
        stretch = "no gap in time and one label" if is_whole else "no gap in time"
        gap = max(segments.longest_gap for segments in recordings)
        raise InputError(
            f"no window of {window} steps fits: the longest stretch with {stretch} has {longest}.",
            ways=[
                {"max_gap": float(f"{gap * 1.001:.4g}")},
                {"window": int(longest > 1 and longest // 2 + 1)},
                {"window_label": is_whole and "last"},
            ],
        )
    if is_whole and len(set(labels)) == 1 and _has_other_labels(recordings, labels[0], options):
        raise InputError(
            f"only the label {labels[0]!r} lasts for a window of {window} steps.",
            ways=[{"window_label": "last"}, {"window_label": "whole"}],
        )
    if lost := np.delete(data.ids, owners).tolist():
        message = f"no window fits in the recording {lost[0]!r} ({len(lost)} in all)."
        warnings.warn(message, stacklevel=3)
    if any(_is_fractional(label) for label in set(labels)):
        segment_starts = _joined(segment_starts)
    groups, source = _groups(data, np.array(owners), np.array(segment_starts))
    spacing = "at each recording's end" if options.last_window else f"every {stride}"
    covered = f"{window} steps {spacing}, which hold {n_covered:,} of {n_steps:,} steps"
    if by_last_step:
        covered += "; each has its last step's label"
    whole = None if data.labels is None else data.labels[owners]
    layout = replace(data.layout, window=window, stride=stride, interval=_interval(data, trained))
    return replace(
        data,
        items=items,
        ids=ids,
        labels=np.array(labels) if data.has_step_labels else whole,
        groups=groups,
        layout=layout,
        notes=data.notes | {"groups": source, "windows": covered},
        timeline=timeline,
        segments=None,
        static=data.static.reindex(owners).reset_index(drop=True),
    )


def _has_other_labels(recordings: list[Segments], label: str, options: Options) -> bool:
    """Whether training would lose every other label, without the user having asked for that."""
    if options.trained.form or options.choices.window_label or options.last_window:
        return False
    labels = (segments.labels for segments in recordings if segments.labels is not None)
    return any(not np.isin(each, ["", label]).all() for each in labels)


def _starts(
    bounds: Array, lengths: Array, window: int, stride: int, only_last: bool
) -> tuple[Array, Array]:
    """Each window's first step and its segment, in one recording."""
    if only_last:
        last = np.flatnonzero(bounds[:-1] < bounds[-1])[-1:]
        segment = last[lengths[last] >= window]
        return bounds[segment] + lengths[segment] - window, segment
    counts = np.maximum((lengths - window) // stride + 1, 0)
    segment = np.repeat(np.arange(len(counts)), counts)
    ranks = np.arange(len(segment)) - (counts.cumsum() - counts)[segment]
    return bounds[segment] + stride * ranks, segment


def _joined(segment_starts: list[int]) -> list[int]:
    """A measured target changes all the time, and neighbouring stretches are much alike."""
    if len(set(segment_starts)) <= _PIECES:
        return segment_starts
    pieces = first_of(np.array(segment_starts)) * _PIECES // len(segment_starts)
    return np.take(segment_starts, first_of(pieces)).tolist()


def _is_fractional(label: str) -> bool:
    return is_number(label) and not float(plain_number(label)).is_integer()


def _groups(data: Dataset, owners: Array, segment_starts: Array) -> tuple[Array | None, str]:
    """The coarsest division that has two parts. Only in the last do two parts ever overlap."""
    divisions = [
        (np.array(data.ids)[owners], "the recordings"),
        ((segment_starts + 1).astype(str), "the stretches between gaps and changes of label"),
        ((np.arange(len(owners)) * _PIECES // len(owners) + 1).astype(str), _TENTHS),
    ]
    if data.groups is not None:
        divisions.insert(0, (data.groups[owners], data.notes["groups"]))
    return next((pair for pair in divisions if len(set(pair[0].tolist())) > 1), (None, ""))


def apart_from(data: Dataset, train: Array, test: Array) -> Array:
    """The training windows that share no step with a test window."""
    if data.notes.get("groups") != _TENTHS:
        return train
    reach = ((data.layout.window or 1) - 1) // (data.layout.stride or 1)
    tested = np.sort(test)
    return train[tested.searchsorted(train - reach) == tested.searchsorted(train + reach, "right")]


def _interval(data: Dataset, trained: Layout) -> float | None:
    """The usual time between steps. A recording at another rate would be misjudged."""
    pairs = zip(data.ids, data.segments or (), strict=False)
    known = {name: segments.interval for name, segments in pairs if segments.interval}
    if not known:
        return None
    usual = trained.interval or float(np.quantile(list(known.values()), 0.5, method="lower"))
    for name, interval in known.items():
        if max(interval / usual, usual / interval) > OTHER_RATE:
            warnings.warn(other_rate(name, interval, usual), stacklevel=4)
            break
    return usual
