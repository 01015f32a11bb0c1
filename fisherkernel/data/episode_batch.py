"""Episodes, checked and packed end to end."""

from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, Self

import numpy as np

from .._utils.types import Array, Item
from .batch import Batch, Packed, Recordings, ranges
from .collection import ItemError, Items, Listed
from .episode import Episode
from .numeric import count_channels, is_symbolic, pack_frames
from .symbols import Symbols

TIMES, EVENTS = "(times)", "(events)"
# A number, a category, or None if it is missing.
Covariate = float | str | None


@dataclass(eq=False, repr=False)
class Episodes(Packed):
    """The batch holds the measurements, of which there may be no channel.

    `times` count from each episode's first step, in seconds if they were dates.
    """

    times: Array | None = None
    events: Symbols | None = None
    covariates: list[dict[str, Covariate]] = field(default_factory=list)
    may_hold_episodes = True

    @classmethod
    def of(cls, items: Items, n_channels: int | None = None) -> "Episodes":
        """A plain sequence is an episode that has only values."""
        if isinstance(items, cls) and n_channels in (None, items.n_channels):
            return items
        episodes = items.in_memory().apply(_checked)
        times, events = (_parts(episodes, name) for name in ("times", "events"))
        values = _parts(episodes, "values")
        if values is None and n_channels:
            raise _lacking("measurements")
        symbols = None if events is None else Symbols.of(events)
        if values is None:
            assert symbols is not None
            batch = symbols.batch.with_values(np.empty((len(symbols.batch.values), 0)))
        else:
            batch = pack_frames(values, n_channels or count_channels(values), allow_nan=True)
        joined = None if times is None else np.concatenate(times.plain())
        covariates = [episode.covariates for episode in episodes]
        return cls(batch, not np.isnan(batch.values).any(), joined, symbols, covariates)

    @property
    def n_channels(self) -> int:
        return self.batch.values.shape[1]

    @property
    def measurements(self) -> Packed:
        if not self.n_channels:
            raise _lacking("measurements")
        return Packed(self.batch, self.complete)

    def required_events(self) -> Symbols:
        if self.events is None:
            raise _lacking("events")
        return self.events

    def required_times(self) -> Array:
        if self.times is None:
            raise _lacking("times")
        return self.times

    def gaps(self) -> Array:
        """The time since the step before, and NaN at a first step."""
        gaps = np.diff(self.required_times(), prepend=np.nan)
        gaps[self.batch.bounds[:-1]] = np.nan
        return gaps

    @property
    def covariate_names(self) -> list[str]:
        return sorted({name for covariates in self.covariates for name in covariates})

    @property
    def fields(self) -> list[str]:
        """What follows the measurements' channels in an explanation."""
        parts = [(TIMES, self.times), (EVENTS, self.events)]
        return [name for name, part in parts if part is not None] + self.covariate_names

    def channel_of(self, name: str) -> int:
        return self.n_channels + self.fields.index(name)

    def _item(self, position: int) -> Episode:
        steps = slice(*self.batch.bounds[position : position + 2])
        times = None if self.times is None else self.times[steps]
        events = None if self.events is None else self.events[position]
        if not self.n_channels:
            return Episode(events, times, self.covariates[position])
        return Episode(self.batch.values[steps], times, self.covariates[position], events=events)

    def select(self, indices: Array) -> Self:
        rows, bounds = ranges(self.batch.bounds[indices], self.batch.bounds[indices + 1])
        return replace(
            self,
            batch=Batch(self.batch.values[rows], bounds, bounds),
            times=None if self.times is None else self.times[rows],
            events=None if self.events is None else self.events.select(indices),
            covariates=[self.covariates[index] for index in indices.tolist()],
        )


def _lacking(part: str) -> ItemError:
    return ItemError(0, f"has no {part}, but the training items have.")


def _parts(episodes: Items, name: str) -> Items | None:
    """One part of every episode, or None if none has it."""
    parts = [getattr(episode, name) for episode in episodes]
    are_absent = [part is None for part in parts]
    if any(are_absent) and not all(are_absent):
        what = "measurements" if name == "values" else name
        raise ItemError(are_absent.index(True), f"has no {what}, but other items have.")
    return None if all(are_absent) else Listed(parts)


def _checked(item: Item) -> Episode:
    """With its parts in their plain forms. Values that are symbols become the events."""
    episode = item if isinstance(item, Episode) else Episode(item)
    values, events = episode.values, episode.events
    if isinstance(values, Recordings | Episode) or not hasattr(values, "__len__"):
        raise ItemError(0, f"has a {type(values).__name__} for values, not one sequence.")
    if not len(values):
        raise ItemError(0, "is empty; an episode needs a step, whose values may all be missing.")
    if events is None and is_symbolic(values) and not _has_rows(values):
        values, events = None, values
    if events is not None:
        _require_length("events", events, len(episode))
        _require_filled(events)
    times = None if episode.times is None else _as_times(episode.times, len(episode))
    return Episode(values, times, _as_covariates(episode.covariates), events=events)


def _has_rows(values: Item) -> bool:
    return getattr(values, "ndim", 1) > 1


def _require_length(name: str, part: Any, n_steps: int) -> None:
    if not hasattr(part, "__len__") or _has_rows(part):
        raise ItemError(0, f"must have a list for its {name}, with one for each step.")
    if len(part) != n_steps:
        raise ItemError(0, f"has {len(part)} {name} for {n_steps} steps.")


def _require_filled(events: Any) -> None:
    if isinstance(events, str) or set(map(type, events)) == {str}:
        return
    for position, event in enumerate(events):
        if _is_missing(event):
            raise ItemError(0, f"has no event at position {position}.")


def _is_missing(value: Any) -> bool:
    # pandas' NA is neither equal nor unequal to itself.
    return value is None or type(value).__name__ == "NAType" or bool(np.any(value != value))


def _as_times(given: Any, n_steps: int) -> Array:
    _require_length("times", given, n_steps)
    times = np.asarray(given if hasattr(given, "__array__") else np.array(list(given), object))
    if times.dtype.kind not in "iufmM":
        times = _converted(times)
    unknown = ~np.isfinite(times)
    if unknown.any():
        position = int(unknown.argmax())
        raise ItemError(0, f"has {times[position]} among its times, at position {position}.")
    backward = times[1:] < times[:-1]
    if backward.any():
        raise ItemError(0, f"has times that go back at position {backward.argmax() + 1}; sort it.")
    if times.dtype.kind in "mM" and np.datetime_data(times.dtype)[0] in ("Y", "M"):
        times = times.astype(f"{times.dtype.kind}8[s]")
    elapsed = times - times[0]
    return elapsed / np.timedelta64(1, "s") if times.dtype.kind in "mM" else elapsed.astype(float)


def _converted(times: Array) -> Array:
    """Objects or text as numbers, durations or dates, whichever the first one is."""
    import pandas as pd

    cells = pd.Series(times, dtype=object)
    if isinstance(times[0], timedelta | np.timedelta64):
        converted = pd.to_timedelta(cells, errors="coerce")
    elif isinstance(times[0], str | date | np.datetime64):
        moments = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        converted = moments.dt.tz_localize(None)
    else:
        converted = pd.to_numeric(cells, errors="coerce")
    if converted.hasnans or converted.dtype.kind == "b":
        position = int(converted.isna().argmax())
        raise ItemError(
            0,
            f"has {cells[position]!r:.40} among its times, at position {position}. They must all "
            "be numbers, durations, or dates such as 2024-01-31 18:30.",
        )
    return converted.to_numpy()


def _as_covariates(given: Any) -> dict[str, Covariate]:
    if given is None:
        return {}
    if not hasattr(given, "items") or _has_rows(given):
        raise ItemError(0, f"has a {type(given).__name__} for covariates, not a dict by name.")
    return {str(name): _as_covariate(name, value) for name, value in given.items()}


def _as_covariate(name: object, value: Any) -> Covariate:
    if isinstance(value, str):
        return value.strip().casefold() or None
    if np.ndim(value) == 0 and _is_missing(value):
        return None
    is_number = isinstance(value, Real | Decimal | np.bool_)
    if not is_number or isinstance(value, np.timedelta64) or np.isinf(float(value)):
        problem = f"has {value!r:.40} for the covariate {name!r}"
        raise ItemError(0, f"{problem}, which must be a finite number, text or None.")
    return float(value)
