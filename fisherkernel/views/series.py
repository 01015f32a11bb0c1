"""Views of numeric series. Each keeps every item's length, so steps stay aligned."""

from dataclasses import KW_ONLY
from typing import Annotated, Any

import numpy as np
from scipy.special import ndtr, ndtri
from sklearn.utils import Tags

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Count, Counts, Finite, floats, integer
from .._utils.types import Array
from ..data.batch import Batch, Packed
from ..data.collection import Items
from ..data.numeric import count_channels, pack_series
from ..data.time_axis import TimeAxis
from ..recursions.differences import differences_of, plan_differences
from ..recursions.elementwise import interpolate
from .base import View

_RANK_ROWS = 1 << 14


def span_means(values: Array, firsts: Array) -> Array:
    """From each first row to the next, or NaN where no value is known."""
    gaps = np.isnan(values)
    if not gaps.any():
        stops = np.append(firsts[1:], len(values))
        return np.add.reduceat(values, firsts) / (stops - firsts)[:, None]
    counts = np.add.reduceat(~gaps, firsts, dtype=np.int64)
    return np.add.reduceat(np.where(gaps, 0, values), firsts) / np.where(counts, counts, np.nan)


def centred(batch: Batch) -> Array:
    """The values about the mean of their sequence."""
    firsts, lengths = batch.offsets[:-1], batch.sequence_lengths
    # From the smallest value, so that a constant channel becomes exactly 0.
    values = batch.values - np.fmin.reduceat(batch.values, firsts).repeat(lengths, axis=0)
    return values - span_means(values, firsts).repeat(lengths, axis=0)


@declared()
class SeriesView(View):
    """`transform` returns a list-like of (T, D) arrays. NaN passes through, as missing."""

    _: KW_ONLY
    time_axis: TimeAxis = "auto"
    n_channels_: Count = learned("D")

    def fold_channels(self, channels: Array) -> Array:
        return channels % self.n_channels_

    def _apply(self, batch: Batch) -> Array:
        raise NotImplementedError

    def _learn(self, items: Items) -> None:
        self.n_channels_ = count_channels(items)

    def _n_channels_in(self) -> int:
        return self.n_channels_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _pack(self, items: Items) -> Packed:
        return pack_series(items, self.n_channels_, items.result_dtype, allow_nan=True)

    def _view(self, items: Items) -> Packed:
        packed = self._pack(items)
        values = np.ascontiguousarray(self._apply(packed.batch), packed.result_dtype)
        return Packed(packed.batch.with_values(values), packed.complete)


@declared("Differences")
class Differences(SeriesView):
    """Append the first `order` differences of each channel, between steps `dilation` apart.

    They are centred on the step, and a sequence is extended by repeating its ends.

    Parameters
    ----------
    order, dilation : int, or list of int
        Two lists append one difference for each pair.
    keep_values : bool
        Keep the channels themselves, ahead of their differences.
    time_axis
        As in `FisherVector`.

    Examples
    --------
    >>> Differences(1, dilation=2).fit_transform([[1.0, 2, 4, 8]])[0].tolist()
    [[1.0, 1.0], [2.0, 3.0], [4.0, 6.0], [8.0, 4.0]]
    """

    order: Counts = 1
    dilation: Counts = 1
    _: KW_ONLY
    keep_values: bool = True

    pairs_: list[Counts] = learned("pairs", 2)

    def _names(self, names: list[str]) -> list[str]:
        changes = [f"diff{order}_{gap}({name})" for order, gap in self.pairs_ for name in names]
        return names + changes if self.keep_values else changes

    def _learn(self, items: Items) -> None:
        super()._learn(items)
        orders = self.order if np.ndim(self.order) else range(1, self.order + 1)
        dilations = self.dilation if np.ndim(self.dilation) else [self.dilation] * len(orders)
        if len(orders) != len(dilations):
            raise ValueError(f"There are {len(orders)} orders but {len(dilations)} dilations.")
        self.pairs_ = [(int(o), int(d)) for o, d in zip(orders, dilations, strict=True)]

    def _apply(self, batch: Batch) -> Array:
        plan = plan_differences(self.n_channels_, tuple(map(tuple, self.pairs_)), self.keep_values)
        return differences_of(batch.values, batch.offsets, *plan)


@declared("Standardizer")
class Standardizer(SeriesView):
    """Give each channel of each sequence a mean of 0 and a standard deviation of 1.

    Parameters
    ----------
    time_axis
        As in `FisherVector`.
    """

    shareable = True

    def _apply(self, batch: Batch) -> Array:
        values = centred(batch)
        deviations = np.sqrt(span_means(values**2, batch.offsets[:-1]))
        scales = np.where(deviations > 0, deviations, 1)
        return values / np.repeat(scales, batch.sequence_lengths, axis=0)


@declared("DelayEmbedding")
class DelayEmbedding(SeriesView):
    """Append each channel's values at `n_delays` earlier steps, `dilation` apart.

    Parameters
    ----------
    n_delays, dilation : int
    time_axis
        As in `FisherVector`.
    """

    n_delays: Count = 2
    dilation: Count = 1

    def _names(self, names: list[str]) -> list[str]:
        lags = self.dilation * np.arange(1, self.n_delays + 1)
        return names + [f"lag{lag}({name})" for lag in lags for name in names]

    def _apply(self, batch: Batch) -> Array:
        return np.hstack([batch.shifted(n * self.dilation) for n in range(self.n_delays + 1)])


@declared("TimeChannel")
class TimeChannel(SeriesView):
    """Append how far through its sequence each step is, from 0 to 1.

    Parameters
    ----------
    time_axis
        As in `FisherVector`.
    """

    def fold_channels(self, channels: Array) -> Array:
        return np.where(channels < self.n_channels_, channels, -1)

    def _names(self, names: list[str]) -> list[str]:
        return [*names, "time"]

    def _apply(self, batch: Batch) -> Array:
        lengths = batch.sequence_lengths
        times = (batch.positions() + 0.5) / lengths.repeat(lengths)
        return np.concatenate([batch.values, times[:, None]], axis=1, dtype=batch.values.dtype)


@declared("ChannelSubset")
class ChannelSubset(SeriesView):
    """Keep these channels, in this order.

    Parameters
    ----------
    channels : list of int
    time_axis
        As in `FisherVector`.
    """

    channels: Any

    def fold_channels(self, channels: Array) -> Array:
        return np.take(self.channels, channels)

    def _names(self, names: list[str]) -> list[str]:
        return [names[channel] for channel in self.channels]

    def _check_state(self) -> None:
        if not len(self.channels) or not set(self.channels) <= set(range(self.n_channels_)):
            raise ValueError(
                f"channels must be among 0 to {self.n_channels_ - 1}, not {self.channels!r}."
            )

    def _apply(self, batch: Batch) -> Array:
        return batch.values.take(self.channels, axis=1)


@declared("RankNormalizer")
class RankNormalizer(SeriesView):
    """Map each channel through its training distribution to a standard Gaussian.

    Parameters
    ----------
    n_quantiles : int
        The map is linear between this many quantiles, and flat beyond the training range.
    time_axis
        As in `FisherVector`.
    """

    n_quantiles: Annotated[int, integer(2)] = 128

    knots_: Annotated[Array, floats("numbers or +inf", lambda v: v > -np.inf)] = learned("D", "Q")
    heights_: Finite = learned("D", "Q")

    def _check_state(self) -> None:
        rising = (self.knots_[:, 1:] >= self.knots_[:, :-1]).all()
        is_padded = (self.knots_.shape[1] - 1).bit_count() == 1
        require_match(rising and is_padded, "knots_ must have sorted rows of 2ⁿ + 1 values")

    def _learn(self, items: Items) -> None:
        super()._learn(items)
        values = self._pack(items).batch.values
        if len(values) > _RANK_ROWS:
            # Not a stride, which could fall in step with a period.
            values = values[np.random.default_rng(0).integers(len(values), size=_RANK_ROWS)]
        # Knots are even on the Gaussian's axis, so that the tails are followed too.
        reach = -ndtri(0.5 / max(len(values), 2))
        scores = np.linspace(-reach, reach, self.n_quantiles)
        fractions = ndtr(scores)
        shape = (self.n_channels_, 1 + 2 ** (self.n_quantiles - 1).bit_length())
        self.knots_, self.heights_ = np.full(shape, np.inf), np.zeros(shape)
        for d, channel in enumerate(np.sort(values.T.astype(np.float64, order="C"))):
            known = channel[~np.isnan(channel)] if not np.isnan(channel[0]) else np.zeros(1)
            ranks = np.minimum(fractions * len(known), len(known) - 1).astype(int)
            quantiles, ties = np.unique(known[ranks], return_inverse=True)
            self.knots_[d, : len(quantiles)] = quantiles
            self.heights_[d, : len(quantiles)] = np.bincount(ties, scores) / np.bincount(ties)

    def _apply(self, batch: Batch) -> Array:
        return interpolate(batch.values, self.knots_, self.heights_)
