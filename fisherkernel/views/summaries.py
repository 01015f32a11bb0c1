"""An item as one row: the ranks of its summaries among the training items."""

import numpy as np

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Natural
from .._utils.types import Array
from ..data.batch import Batch, Packed
from ..data.chunks import ChunkSize
from ..data.collection import Items
from ..data.episode_batch import EVENTS, TIMES, Episodes
from ..data.numeric import count_channels, pack_frames
from ..data.pace import Pace
from ..data.ranks import Ranks
from ..encoders.covariates import Covariates
from .episodes import BaseEpisodeView, event_codes, frequent_events

_CHUNK = ChunkSize(1 << 13, 4096)
# The first three say where a channel is and where it is going.
STATISTICS = "mean", "last quarter", "slope", "deviation", "min", "max", "first", "last", "count"
_N_TRENDS = 3


def channel_summaries(batch: Batch, times: Array | None = None) -> Array:
    """(items, STATISTICS × channels) of the values that are not NaN, or NaN where there are none.

    The last quarter and the slope go by the times, or else by the steps, in units of the whole.
    With no value in the last quarter, the last one stands for it.
    """
    values, firsts, lengths = batch.values, batch.bounds[:-1], np.diff(batch.bounds)
    rows = np.arange(len(values))[:, None]
    elapsed = rows - firsts.repeat(lengths)[:, None] if times is None else times[:, None]
    durations = elapsed[batch.bounds[1:] - 1].repeat(lengths, axis=0)
    progress = np.divide(elapsed, durations, out=np.ones(rows.shape), where=durations > 0)
    is_known = ~np.isnan(values)

    def mean(terms: Array, counted: Array = is_known) -> Array:
        totals = np.add.reduceat(np.where(counted, terms, 0), firsts)
        return totals / np.add.reduceat(counted, firsts, dtype=np.int64)

    def at(extreme: np.ufunc, nowhere: int) -> Array:
        places = extreme.reduceat(np.where(is_known, rows, nowhere), firsts)
        return np.where(
            places == nowhere, np.nan, np.take_along_axis(values, places % len(rows), 0)
        )

    low, high = np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        # From the least value, so that an offset costs no digits.
        excess = values - low.repeat(lengths, axis=0)
        level = mean(excess)
        centred = excess - level.repeat(lengths, axis=0)
        lag = progress - mean(progress).repeat(lengths, axis=0)
        reach = mean(lag**2)
        slope = mean(lag * centred) / np.where(reach > 1e-12, reach, np.nan)
        last_quarter = low + mean(excess, is_known & (progress >= 0.75 - 1e-9))
        deviation = np.sqrt(mean(centred**2))
    ends = at(np.minimum, len(rows)), at(np.maximum, -1)
    last_quarter = np.where(np.isnan(last_quarter), ends[1], last_quarter)
    counts = np.add.reduceat(is_known, firsts, dtype=np.int64)
    table = np.hstack([low + level, last_quarter, slope, deviation, low, high, *ends, counts])
    return np.where(np.isinf(table), np.nan, table)


@declared("SummaryRanks")
class SummaryRanks(BaseEpisodeView):
    """Each channel's `STATISTICS`; and an episode's duration, counts of events and covariates."""

    n_channels_: Natural = learned()
    pace_: Pace | None = learned()
    events_: list[object] = learned()
    covariates_: Covariates | None = learned()
    ranks_: Ranks = learned()
    # The item's channel or field that each column describes.
    channels_: list[int] = learned()

    @property
    def trend_columns(self) -> Array:
        """Whether each column is among the first statistics, or is no channel's statistic."""
        columns = np.arange(len(self.channels_))
        is_trend = columns < _N_TRENDS * self.n_channels_
        return is_trend | (columns >= len(STATISTICS) * self.n_channels_)

    @property
    def covariate_columns(self) -> slice:
        count = 0 if self.covariates_ is None else len(self.covariates_.mean_)
        return slice(len(self.channels_) - count, None)

    def fold_steps(self, values: Array, length: int) -> Array:
        return np.full(length, values.sum() / length)

    def fold_channels(self, channels: Array) -> Array:
        return np.take(self.channels_, channels)

    def _check_state(self) -> None:
        width = len(STATISTICS) * self.n_channels_ + bool(self.pace_) + len(self.events_)
        width += 0 if self.covariates_ is None else len(self.covariates_.mean_)
        require_match(len(self.channels_) == self.ranks_.knots.shape[1] == width, "it is not whole")

    def _learn(self, items: Items) -> None:
        self.pace_, self.events_, self.covariates_, fields = None, [], None, []
        if items.holds_episodes:
            items = Episodes.of(items)
            self.n_channels_, fields = items.n_channels, self._learn_fields(items)
        else:
            self.n_channels_ = count_channels(items)
        self.channels_ = [*range(self.n_channels_)] * len(STATISTICS) + fields
        # All of a channel's statistics but the count are in its own unit.
        units, n_in_units = np.arange(len(self.channels_)), (len(STATISTICS) - 1) * self.n_channels_
        units[:n_in_units] = self.channels_[:n_in_units]
        self.ranks_ = Ranks.of(self._table(items), units)

    def _learn_fields(self, episodes: Episodes) -> list[int]:
        channels = []
        if episodes.times is not None:
            self.pace_ = Pace.of(episodes)
            channels.append(episodes.channel_of(TIMES))
        if episodes.events is not None:
            self.events_ = frequent_events(episodes)
            channels += [episodes.channel_of(EVENTS)] * len(self.events_)
        if episodes.covariate_names:
            self.covariates_ = Covariates().fit(episodes)
            channels += self.covariates_.column_channels().tolist()
        return channels

    def _view(self, items: Items) -> Packed:
        if self.pace_:
            self.pace_.check(Episodes.of(items))
        bounds = np.arange(len(items) + 1)
        return Packed(Batch(self.ranks_.apply(self._table(items)), bounds, bounds), complete=True)

    def _table(self, items: Items) -> Array:
        output = items.output(len(self.channels_), dtype=np.float64)
        return items.rows(self._summaries, _CHUNK, "summaries", output)

    def _summaries(self, chunk: Items) -> Array:
        if not (self.pace_ or self.events_ or self.covariates_):
            return channel_summaries(pack_frames(chunk, self.n_channels_, allow_nan=True))
        episodes, columns = Episodes.of(chunk, self.n_channels_ or None), []
        times, bounds = episodes.required_times() if self.pace_ else None, episodes.batch.bounds
        if self.n_channels_:
            columns.append(channel_summaries(episodes.batch, times))
        if times is not None:
            columns.append(times[bounds[1:] - 1])
        if self.events_:
            marks = event_codes(episodes, self.events_)[:, None] == np.arange(len(self.events_))
            columns.append(np.add.reduceat(marks, bounds[:-1], dtype=np.int64))
        if self.covariates_ is not None:
            columns.append(self.covariates_.transform(episodes))
        return np.column_stack(columns)
