"""An item that carries the times of its steps, and facts about the whole of it."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from .._utils.types import Array, Item


# It has no __getitem__ or __array__, with which numpy would keep the values and drop the rest.
@dataclass(eq=False)
class Episode:
    """One item with irregular times, static covariates, or events beside its measurements.

    Examples are a patient's stay, a case in an event log and a machine's history. The predictors,
    the detector and `FisherEnsemble` read all of it, and a single model reads only the values.
    Every episode of a data set has the same parts. A fault is reported when the item is used.

    Parameters
    ----------
    values : array of shape (T,) or (T, D), list of str, or DataFrame
        Measurements, in which NaN is missing; or the type of each event. A DataFrame's columns
        are matched by name, and one of them may be text, which holds the events.
    times : array of shape (T,), optional
        Numbers in any one unit, dates or durations, in order. Only their differences count.
    covariates : dict or pandas Series, optional
        By name: a number, a category as text, or None if it is missing.
    events : list of str, optional
        The type of each step, beside `values` that are measurements.

    Examples
    --------
    >>> from fisherkernel import Episode
    >>> stay = Episode([81.0, 95.0, 102.0], times=[0, 0.5, 4], covariates={"age": 71, "sex": "f"})
    >>> len(stay)
    3
    """

    values: Any
    times: Any = None
    covariates: Any = None
    _: KW_ONLY
    events: Any = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def dtype(self) -> np.dtype | None:
        """The values' type of number, or None if they have none."""
        return getattr(self.values, "dtype", None)


def values_of(item: Item) -> Item:
    return item.values if isinstance(item, Episode) else item


def some_steps(item: Item, steps: slice) -> Item:
    """Some steps of a sequence or of an episode."""
    if not isinstance(item, Episode):
        return item[steps]
    times, events = (None if part is None else part[steps] for part in (item.times, item.events))
    return Episode(item.values[steps], times, item.covariates, events=events)


def with_values(item: Item, values: Item) -> Item:
    """Other values in an episode's place. If they have other steps, those are spread evenly."""
    if not isinstance(item, Episode):
        return values
    if len(values) == len(item):
        return replace(item, values=values)
    steps = np.linspace(0, len(item) - 1, len(values)).round().astype(int)
    return Episode(values, _at(item.times, steps), item.covariates, events=_at(item.events, steps))


def _at(part: Any, steps: Array) -> Array | None:
    if part is None:
        return None
    return np.asarray(list(part) if isinstance(part, str) else part)[steps]


def has_more_than_values(item: Item) -> bool:
    """Whether it has covariates, or events beside its values, which a user gives on purpose."""
    if not isinstance(item, Episode):
        return False
    return item.events is not None or (item.covariates is not None and len(item.covariates) > 0)
