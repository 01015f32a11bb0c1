"""The parts of episodes, as plain sequences for the members of an ensemble."""

import warnings

import numpy as np

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Finite, Natural, Positive, Positives
from .._utils.types import Array
from ..data.batch import Packed
from ..data.collection import Items
from ..data.episode_batch import EVENTS, TIMES, Episodes
from ..data.pace import Pace
from ..data.symbols import count_symbols, plain_symbol
from .base import View

# Gaps under this fraction of the usual one are alike, so that a tie has a logarithm.
_SHORTEST_GAP = 0.05
_MOST_EVENTS = 100


class BaseEpisodeView(View):
    reads_episodes = True
    shareable = True


@declared("Measurements")
class Measurements(BaseEpisodeView):
    n_channels_: Natural = learned()

    def fold_channels(self, channels: Array) -> Array:
        return channels

    def _learn(self, items: Items) -> None:
        self.n_channels_ = Episodes.of(items).n_channels

    def _view(self, items: Items) -> Items:
        return Episodes.of(items, self.n_channels_).measurements


@declared()
class _BaseField(BaseEpisodeView):
    """One field of the episodes, to which all that a member finds belongs."""

    channel_: Natural = learned()

    @property
    def sole_channel(self) -> int:
        return self.channel_


@declared("Events")
class Events(_BaseField):
    # Whether an episode may have no event that training had.
    may_be_unseen: bool = True

    def _learn(self, items: Items) -> None:
        self.channel_ = Episodes.of(items).channel_of(EVENTS)

    def _view(self, items: Items) -> Items:
        events = Episodes.of(items).required_events()
        return events.even_if_unseen() if self.may_be_unseen else events


@declared("Gaps")
class Gaps(_BaseField):
    """log(the time since the step before / the usual such time + 0.05), as one channel."""

    usual_: Positive = learned()
    pace_: Pace = learned()

    def _learn(self, items: Items) -> None:
        episodes = Episodes.of(items)
        gaps = episodes.gaps()
        self.channel_, self.pace_ = episodes.channel_of(TIMES), Pace.of(episodes)
        self.usual_ = float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else 1.0

    def _view(self, items: Items) -> Packed:
        episodes = Episodes.of(items)
        self.pace_.check(episodes)
        return Packed(episodes.batch.with_values(self.logs(episodes)[:, None]))

    def logs(self, episodes: Episodes) -> Array:
        # Rounded, since even steps differ in their last digits.
        return np.log(episodes.gaps() / self.usual_ + _SHORTEST_GAP).round(3)


def frequent_events(episodes: Episodes) -> list[object]:
    counts = count_symbols(episodes.required_events())
    events = sorted(counts, key=lambda event: (-counts[event], str(event)))
    return list(map(plain_symbol, events[:_MOST_EVENTS]))


def event_codes(episodes: Episodes, known: list[object]) -> Array:
    """Each step's place among the known events, or NaN."""
    events, places = episodes.required_events(), {event: n for n, event in enumerate(known)}
    return np.array([places.get(event, np.nan) for event in events.symbols])[events.batch.values]


@declared("JointSteps")
class JointSteps(BaseEpisodeView):
    """Each step's measurements, log gap and event's number, as far as the episodes have them.

    A measurement is asinh of its distance from the median, in quartile ranges.
    """

    timed: bool

    centre_: Finite = learned("D")
    spread_: Positives = learned("D")
    gaps_: Gaps | None = learned()
    events_: list[object] = learned()
    channels_: list[int] = learned()

    def fold_channels(self, channels: Array) -> Array:
        return np.take(self.channels_, channels)

    def _check_state(self) -> None:
        width = len(self.centre_) + (self.gaps_ is not None) + bool(self.events_)
        require_match(len(self.channels_) == width, "channels_ do not fit it")

    def _learn(self, items: Items) -> None:
        episodes = Episodes.of(items)
        values = episodes.batch.values
        self.centre_, low, high = np.nan_to_num(_quantiles(values, [0.5, 0.25, 0.75]))
        widest = np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values))
        self.spread_ = np.where(high > low, high - low, np.where(widest > 0, widest, 1))
        self.gaps_ = Gaps().fit(episodes) if self.timed else None
        self.events_ = [] if episodes.events is None else frequent_events(episodes)
        fields = [name for name, used in ((TIMES, self.timed), (EVENTS, self.events_)) if used]
        self.channels_ = [*range(episodes.n_channels), *map(episodes.channel_of, fields)]

    def _view(self, items: Items) -> Packed:
        episodes, columns = Episodes.of(items, len(self.centre_) or None), []
        if len(self.centre_):
            columns.append(np.arcsinh((episodes.batch.values - self.centre_) / self.spread_))
        if self.gaps_ is not None:
            columns.append(self.gaps_.logs(episodes))
        if self.events_:
            columns.append(event_codes(episodes, self.events_))
        return Packed(episodes.batch.with_values(np.column_stack(columns)))


def _quantiles(values: Array, levels: list[float]) -> Array:
    """(levels, channels)"""
    if not values.size:
        return np.empty((len(levels), 0))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanquantile(values, levels, axis=0)
