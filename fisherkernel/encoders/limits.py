"""How far an item goes past anything that the training items show.

A feature that never varies in training has no variance to be measured in, so a kernel drops it. To
a novelty detector it is the best evidence there is: a gap where there were none, a token never
seen, a channel that was always 0. These features are 0 for every training item, and have units of
their own.
"""

import warnings

import numpy as np
from scipy import stats

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Count, Finite, NonNegatives, Positives
from .._utils.types import Array, Labels, Out
from ..data.alphabet import Alphabet
from ..data.batch import Batch, span_of
from ..data.chunks import ChunkSize
from ..data.collection import Items
from ..data.numeric import count_channels, pack_frames
from ..data.symbols import Symbols
from ..recursions.summaries import channel_levels
from .base import Encoder

_CHUNK = ChunkSize(1 << 18, 4096)
# If the statistics were Gaussian, one normal item in so many would pass a limit.
_FALSE_ALARMS = 1000
# The least change that counts, where training shows none: of a length and of a level, as fractions
# of the length and of the deviation; in the fraction that is missing; in the unseen tokens.
_LENGTH, _LEVEL, _MISSING, _UNSEEN = 0.25, 0.05, 0.2, 0.25
# The deviation of a constant channel, as a fraction of its level, and at a level of 0.
_ROUNDING, _NOTHING = 1e-4, 1e-12
_GAIN, _FARTHEST = 3.0, 1e3
# Limits that more than this fraction of held-out items pass count for less.
_FOLDS, _RARE = 10, 0.03


@declared()
class _BaseLimits(Encoder):
    """gain · log(1 + z) for each statistic, where z is its distance past a limit, in units."""

    lower_: Finite = learned("P")
    upper_: Finite = learned("P")
    units_: Positives = learned("P")
    gains_: NonNegatives = learned("P")

    def _statistics(self, chunk: Items) -> Array:
        raise NotImplementedError

    def _learn_statistics(self, items: Items) -> tuple[Array, Array]:
        """The training items' statistics, and the least unit of each."""
        raise NotImplementedError

    def _check_state(self) -> None:
        require_match(len(self.units_) == len(self._names()), "units_ do not fit its statistics")

    def _learn_in_memory(self, items: Items, y: Labels) -> Array:
        statistics, least_units = self._learn_statistics(items)
        self.lower_, self.upper_, self.units_ = _limits(statistics, least_units)
        # Many channels that seldom move would put some normal items past any limit.
        held_out = np.zeros(statistics.shape)
        folds = np.arange(len(statistics)) % _FOLDS
        for fold in np.unique(folds):
            limits = _limits(statistics[folds != fold], least_units)
            held_out[folds == fold] = _departures(statistics[folds == fold], *limits)
        blocks = self.column_layout()[0]
        self.gains_ = np.empty(len(least_units))
        for block in set(blocks):
            sizes = np.linalg.norm(held_out[:, blocks == block], axis=1)
            usual = np.quantile(sizes, 1 - _RARE, method="lower")
            self.gains_[blocks == block] = _GAIN / max(_GAIN * usual, 1)
        return np.zeros(statistics.shape)

    def _vectors(self, items: Items, out: Out) -> Array:
        output = items.output(len(self.units_), out=out, dtype=np.float64)
        return items.rows(self._rows, _CHUNK, "limits", output)

    def _rows(self, chunk: Items) -> Array:
        limits = self.lower_, self.upper_, self.units_
        return self.gains_ * _departures(self._statistics(chunk), *limits)

    def column_layout(self) -> tuple[Array, Array]:
        blocks = [name.partition("[")[0].removeprefix("log ") for name in self._names()]
        return np.array(blocks, object), np.zeros(len(blocks), int)


@declared("ChannelLimits")
class ChannelLimits(_BaseLimits):
    """The length, and each channel's level, deviation and missing fraction."""

    n_channels_: Count = learned()
    deviations_: Positives = learned()

    def column_channels(self) -> Array:
        return np.r_[-1, -1, np.tile(np.arange(self.n_channels_), 4)]

    def step_contributions(self, item: Items, weights: Array) -> Array:
        """What a channel's gaps contribute goes to the steps that it lacks."""
        gaps = np.isnan(self._batch(item).values)
        of_gaps = (weights * self._rows(item)[0])[-self.n_channels_ :]
        return gaps @ (of_gaps / np.maximum(gaps.sum(axis=0), 1))

    def _names(self) -> list[str]:
        names = ("level", "deviation", "log deviation", "missing")
        channels = range(self.n_channels_)
        return ["length", "log length", *(f"{name}[{d}]" for name in names for d in channels)]

    def _batch(self, chunk: Items) -> Batch:
        return pack_frames(chunk, self.n_channels_, allow_nan=True)

    def _learn_statistics(self, items: Items) -> tuple[Array, Array]:
        self.n_channels_ = count_channels(items)
        output = items.output(2 + 3 * self.n_channels_, dtype=np.float64)
        measures = items.rows(self._measures, _CHUNK, "limits", output)
        lengths, levels, deviations, _ = self._split(np.nan_to_num(measures))
        rounding = _ROUNDING * np.abs(levels).max(axis=0) + _NOTHING
        typical = np.median(deviations, axis=0)
        self.deviations_ = np.where(typical > 0, typical, rounding)
        ones = np.ones(self.n_channels_)
        of_channels = _LEVEL * np.r_[self.deviations_, self.deviations_, ones]
        least_units = np.r_[_length_units(lengths[:, 0]), of_channels, _MISSING * ones]
        return self._with_logs(measures), least_units

    def _statistics(self, chunk: Items) -> Array:
        return self._with_logs(self._measures(chunk))

    def _measures(self, chunk: Items) -> Array:
        batch = self._batch(chunk)
        rows, channels = np.nonzero(np.isnan(batch.values))
        missing = np.zeros((len(chunk), self.n_channels_))
        np.add.at(missing, (span_of(batch.bounds, rows), channels), 1)
        lengths = np.diff(batch.bounds)[:, None]
        levels = channel_levels(batch.values, batch.bounds).reshape(len(chunk), -1)
        return np.hstack([lengths, np.log1p(lengths), levels, _lack(missing, lengths)])

    def _split(self, measures: Array) -> list[Array]:
        """The lengths with their logarithms, the levels, the deviations, and what is missing."""
        return np.split(measures, 2 + self.n_channels_ * np.arange(3), axis=1)

    def _with_logs(self, measures: Array) -> Array:
        """A channel that has gone flat is far away only on a logarithmic scale."""
        lengths, levels, deviations, missing = self._split(measures)
        logs = np.log(deviations + _LEVEL * self.deviations_)
        return np.hstack([lengths, levels, deviations, logs, missing])


@declared("SymbolLimits")
class SymbolLimits(_BaseLimits):
    """The length, the number of distinct symbols, and how many are masked or unseen."""

    alphabet_: Alphabet = learned()

    def step_contributions(self, item: Items, weights: Array) -> Array:
        """What masked and unseen symbols contribute goes to their own steps."""
        unknown = self._codes(item).values >= len(self.alphabet_.symbols)
        return unknown * (weights * self._rows(item)[0])[3:].sum() / max(unknown.sum(), 1)

    def _names(self) -> list[str]:
        return ["length", "log length", "variety", "missing", "unseen[number]", "unseen[fraction]"]

    def _codes(self, chunk: Items) -> Batch:
        return self.alphabet_.pack(Symbols.of(chunk).even_if_unseen())

    def _learn_statistics(self, items: Items) -> tuple[Array, Array]:
        """To a training item, the tokens that no other item has are unseen."""
        self.alphabet_ = Alphabet.resolve("auto", items)
        codes = self._codes(items)
        if self.alphabet_.open:
            unknown = np.bincount(self._distinct(codes)[1])[codes.values] == 1
        else:
            unknown = codes.values >= len(self.alphabet_.symbols)
        of_lengths = _length_units(np.diff(codes.bounds))
        least_units = np.r_[of_lengths, _LENGTH, _MISSING, _UNSEEN, _MISSING]
        return self._counted(codes, unknown), least_units

    def _statistics(self, chunk: Items) -> Array:
        codes = self._codes(chunk)
        return self._counted(codes, codes.values >= len(self.alphabet_.symbols))

    def _distinct(self, codes: Batch) -> tuple[Array, Array]:
        """Each pair of an item and a code that it holds."""
        owners = span_of(codes.bounds, np.arange(len(codes.values)))
        size = self.alphabet_.n_codes
        return np.divmod(np.unique(owners * size + codes.values), size)

    def _counted(self, codes: Batch, unknown: Array) -> Array:
        """An unknown symbol is unseen in a learned vocabulary, and masked in any other."""
        lengths = np.diff(codes.bounds)
        owners, distinct = self._distinct(codes)
        variety = np.bincount(owners, distinct < len(self.alphabet_.symbols))
        counts = np.add.reduceat(unknown, codes.bounds[:-1], dtype=np.float64)
        masked, unseen = (0 * counts, counts) if self.alphabet_.open else (counts, 0 * counts)
        logs = np.log1p([lengths, variety])
        return np.c_[lengths, *logs, _lack(masked, lengths), unseen, _lack(unseen, lengths)]


def _lack(unknown: Array, lengths: Array) -> Array:
    """About the fraction that is unknown while that is small, and far larger when it is all."""
    return np.log1p(lengths) - np.log1p(lengths - unknown)


def _length_units(lengths: Array) -> Array:
    return _LENGTH * np.array([max(np.median(lengths), 1), 1])


def _limits(statistics: Array, least_units: Array) -> tuple[Array, Array, Array]:
    """Lower limits, upper limits and units.

    Each limit is the farther of Student's prediction interval and, for long tails, twice as far
    from the median as the most extreme item.
    """
    count, size = statistics.shape
    reach = stats.t.isf(1 / (2 * _FALSE_ALARMS * size), max(count - 1, 1)) * np.sqrt(1 + 1 / count)
    measures = np.nanmin, np.nanmedian, np.nanmax, np.nanmean, np.nanstd
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        least, median, most, mean, spread = np.nan_to_num([f(statistics, axis=0) for f in measures])
    lower = np.minimum(mean - reach * spread, least - (median - least))
    upper = np.maximum(mean + reach * spread, most + (most - median))
    return lower, upper, np.maximum((upper - lower) / 4, least_units)


def _departures(statistics: Array, lower: Array, upper: Array, units: Array) -> Array:
    """A statistic that is undefined does not depart."""
    distances = np.nan_to_num(np.maximum(lower - statistics, statistics - upper))
    return np.log1p(np.clip(distances, 0, _FARTHEST * units) / units)
