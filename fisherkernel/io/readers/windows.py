"""Cut recordings into windows that cross no gap in time and no change of label."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from ..._utils.types import Array
from ...tables.layout import Layout
from .dataset import Dataset

# Recordings whose steps differ in duration by more than this factor are not alike.
_OTHER_RATE = 1.2
# One unbroken recording has no parts of its own.
_PIECES, _TENTHS = 10, "the tenths of the recording"


def settled_window(window: Any, stride: Any, trained: Layout | None) -> tuple[Any, Any]:
    """The window and the stride to use, or None twice."""
    for name, value in (("window", window), ("stride", stride)):
        if value is not None and (not isinstance(value, Integral) or int(value) < 1):
            raise ValueError(f"--{name} is a number of steps, from 1 up, not {value!r}.")
    if trained is not None and trained.window:
        if window not in (None, trained.window):
            raise ValueError(
                f"--window is {window}, but the model was trained on windows of {trained.window}."
            )
        window, stride = trained.window, stride or trained.stride
    if window is None and stride is not None:
        raise ValueError("--stride does not apply without --window.")
    return (None, None) if window is None else (int(window), int(stride or window))


def windowed(data: Dataset, window: int, stride: int, trained: Layout | None) -> Dataset:
    """The windows are views of the recordings, so overlap costs no memory."""
    if data.kind != "auto":
        raise ValueError(f"--window applies to series and sequences, not to {data.kind}.")
    courses = data.courses or [None] * len(data.ids)
    by_step = data.has_step_labels
    items: list[Any] = []
    ids: list[str] = []
    owners: list[int] = []
    stretches: list[int] = []
    labels: list[str] = []
    timeline: dict[str, list[str]] = {"recording": [], "start": [], "end": []}
    n_steps = n_covered = longest = 0
    for index, (name, item, course) in enumerate(zip(data.ids, data.items, courses, strict=True)):
        bounds = np.r_[course.firsts if course else 0, len(item)]
        lengths = np.diff(np.minimum(bounds, len(item)))
        if course and by_step:
            lengths[course.labels == ""] = 0
        counts = np.maximum((lengths - window) // stride + 1, 0)
        own = np.repeat(np.arange(len(counts)), counts)
        starts = bounds[own] + stride * (np.arange(len(own)) - (counts.cumsum() - counts)[own])
        items += [item[start : start + window] for start in starts.tolist()]
        ids += [f"{name}@{start + 1}" for start in starts.tolist()]
        owners += [index] * len(own)
        stretches += (n_steps + bounds[own]).tolist()
        labels += course.labels[own].tolist() if course and by_step else []
        timeline["recording"] += [name] * len(own)
        for title, steps in (("start", starts), ("end", starts + window - 1)):
            timeline[title] += course.stamps(steps) if course else (steps + 1).astype(str).tolist()
        n_covered += int(np.minimum(np.diff(starts, prepend=-window), window).sum())
        n_steps, longest = n_steps + len(item), max(longest, lengths.max())
    if not items:
        raise ValueError(
            f"no window of {window} steps fits: the longest stretch with no gap in time"
            f"{' and one label' * by_step} has {longest}."
        )
    if lost := np.delete(data.ids, owners).tolist():
        warnings.warn(
            f"no window fits in the recording {lost[0]!r} ({len(lost)} in all).", stacklevel=3
        )
    groups, source = _groups(data, np.array(owners), np.array(stretches))
    covered = f"{window} steps every {stride}, which hold {n_covered:,} of {n_steps:,} steps"
    layout = replace(data.layout, window=window, stride=stride, interval=_interval(data, trained))
    whole = None if data.labels is None else data.labels[owners]
    return replace(
        data, items=items, ids=ids, labels=np.array(labels) if by_step else whole, groups=groups,
        layout=layout, notes=data.notes | {"groups": source, "windows": covered},
        timeline=timeline, courses=None,
    )  # fmt: skip


def _groups(data: Dataset, owners: Array, stretches: Array) -> tuple[Array | None, str]:
    """The coarsest division that has two parts. Only in the last do two parts ever overlap."""
    divisions = [
        (np.array(data.ids)[owners], "the recordings"),
        ((stretches + 1).astype(str), "the stretches between gaps and changes of label"),
        ((np.arange(len(owners)) * _PIECES // len(owners) + 1).astype(str), _TENTHS),
    ]
    if data.groups is not None:
        divisions.insert(0, (data.groups[owners], data.notes["groups"]))
    return next((own for own in divisions if len(set(own[0].tolist())) > 1), (None, ""))


def apart_from(data: Dataset, train: Array, test: Array) -> Array:
    """The training windows that share no step with a test window."""
    if data.notes.get("groups") != _TENTHS:
        return train
    reach = ((data.layout.window or 1) - 1) // (data.layout.stride or 1)
    tested = np.sort(test)
    return train[tested.searchsorted(train - reach) == tested.searchsorted(train + reach, "right")]


def _interval(data: Dataset, trained: Layout | None) -> float | None:
    """The usual time between steps. A recording at another rate would be misjudged."""
    pairs = zip(data.ids, data.courses or (), strict=False)
    known = {name: course.interval for name, course in pairs if course.interval}
    if not known:
        return None
    usual = (trained and trained.interval) or float(np.median(list(known.values())))
    for name, own in known.items():
        if max(own / usual, usual / own) > _OTHER_RATE:
            warnings.warn(
                f"the steps of {name!r} are {own:.4g} apart, but those of the training data are "
                f"typically {usual:.4g}; resample it to that rate.",
                stacklevel=4,
            )
            break
    return usual
