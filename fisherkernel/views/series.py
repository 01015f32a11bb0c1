"""Views of numeric series. Each keeps every item's length, so steps stay aligned."""

from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._utils.types import Array, require_integer
from ..data.batch import Batch, Packed
from ..data.collection import Items, as_items, load, refuse_matrix, result_dtype
from ..data.frames import count_channels, pack_frames
from ..recursions.elementwise import interpolate
from ..recursions.tables import require_fit

_RANK_ROWS = 1 << 14


class SeriesView(TransformerMixin, BaseEstimator):
    """`transform` returns a list-like of (T, D) arrays. NaN passes through, as missing."""

    def _learn(self, items: Items) -> None:
        """Check the settings, and learn what the view needs."""

    def _apply(self, batch: Batch) -> Array:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        items = as_items(X, y)
        self.n_channels_ = count_channels(items)
        self._learn(items)
        return self

    def transform(self, X: Any) -> Packed:
        check_is_fitted(self, "n_channels_")
        batch = self._pack(as_items(X))
        return Packed(
            batch.with_values(np.ascontiguousarray(self._apply(batch), batch.values.dtype))
        )

    def _pack(self, items: Items) -> Batch:
        if self.n_channels_ > 1:
            refuse_matrix(items, f"the view has {self.n_channels_} channels")
        items = load(items)
        batch = pack_frames(items, self.n_channels_, result_dtype(items), allow_nan=True)
        batch.refuse_empty()
        return batch


class Differences(SeriesView):
    """Append the first `order` differences of each channel, between steps `dilation` apart.

    They are centred on the step, and a sequence is extended by repeating its ends. Two lists, of
    orders and of dilations, append one difference for each pair.

    Examples
    --------
    >>> Differences(1, dilation=2).fit_transform([[1.0, 2, 4, 8]])[0].tolist()
    [[1.0, 1.0], [2.0, 3.0], [4.0, 6.0], [8.0, 4.0]]
    """

    def __init__(self, order: Any = 1, dilation: Any = 1, *, keep_values: bool = True) -> None:
        self.order = order
        self.dilation = dilation
        self.keep_values = keep_values

    def _learn(self, items: Items) -> None:
        for name, values in (("order", self.order), ("dilation", self.dilation)):
            for value in np.ravel(values).tolist() or [None]:
                require_integer(name, value, 1)
        orders = self.order if np.ndim(self.order) else range(1, self.order + 1)
        dilations = self.dilation if np.ndim(self.dilation) else [self.dilation] * len(orders)
        if len(orders) != len(dilations):
            raise ValueError(f"There are {len(orders)} orders but {len(dilations)} dilations.")
        self.pairs_ = [(int(o), int(d)) for o, d in zip(orders, dilations, strict=True)]

    def _apply(self, batch: Batch) -> Array:
        levels: dict[int, list[Array]] = {}
        columns = [batch.values] if self.keep_values else []
        for order, dilation in self.pairs_:
            known = levels.setdefault(dilation, [batch.values])
            while len(known) <= order:
                # An odd dilation cannot be split evenly, so the longer side alternates.
                ahead = (dilation + (len(known) - 1) % 2) // 2
                last = batch.with_values(known[-1])
                known.append(last.shifted(-ahead) - last.shifted(dilation - ahead))
            columns.append(known[order])
        return np.hstack(columns)


class Standardizer(SeriesView):
    """Give each channel of each sequence its own mean of 0 and standard deviation of 1."""

    def _apply(self, batch: Batch) -> Array:
        firsts, lengths = batch.offsets[:-1], np.diff(batch.offsets)
        known = ~np.isnan(batch.values)
        counts = np.maximum(np.add.reduceat(known, firsts, dtype=np.int64), 1)

        def mean(values: Array) -> Array:
            return np.repeat(
                np.add.reduceat(np.where(known, values, 0), firsts) / counts, lengths, 0
            )

        # From the smallest value, so that a constant channel becomes exactly 0.
        centred = batch.values - np.repeat(np.fmin.reduceat(batch.values, firsts), lengths, 0)
        centred = centred - mean(centred)
        deviations = np.sqrt(mean(centred**2))
        return centred / np.where(deviations > 0, deviations, 1)


class DelayEmbedding(SeriesView):
    """Append each channel's values at `n_delays` earlier steps, `dilation` apart."""

    def __init__(self, n_delays: int = 2, dilation: int = 1) -> None:
        self.n_delays = n_delays
        self.dilation = dilation

    def _learn(self, items: Items) -> None:
        require_integer("n_delays", self.n_delays, 1)
        require_integer("dilation", self.dilation, 1)

    def _apply(self, batch: Batch) -> Array:
        return np.hstack([batch.shifted(n * self.dilation) for n in range(self.n_delays + 1)])


class TimeChannel(SeriesView):
    """Append how far through its sequence each step is, from 0 to 1."""

    def _apply(self, batch: Batch) -> Array:
        lengths = np.diff(batch.offsets)
        times = (batch.positions() + 0.5) / np.repeat(lengths, lengths)
        return np.column_stack([batch.values, times])


class ChannelSubset(SeriesView):
    """Keep these channels, in this order."""

    def __init__(self, channels: Any) -> None:
        self.channels = channels

    def _learn(self, items: Items) -> None:
        if not len(self.channels) or not set(self.channels) <= set(range(self.n_channels_)):
            raise ValueError(
                f"channels must be among 0 to {self.n_channels_ - 1}, not {self.channels!r}."
            )

    def _apply(self, batch: Batch) -> Array:
        return batch.values.take(self.channels, axis=1)


class RankNormalizer(SeriesView):
    """Map each channel through its training distribution to a standard Gaussian.

    The map is linear between `n_quantiles` quantiles, and flat beyond the training range.
    """

    def __init__(self, n_quantiles: int = 128) -> None:
        self.n_quantiles = n_quantiles

    def _learn(self, items: Items) -> None:
        require_integer("n_quantiles", self.n_quantiles, 2)
        values = self._pack(items).values
        if len(values) > _RANK_ROWS:
            # Not a stride, which could fall in step with a period.
            values = values[np.random.default_rng(0).integers(len(values), size=_RANK_ROWS)]
        # Knots are even on the Gaussian's axis, so that the tails are followed too.
        reach = -ndtri(0.5 / max(len(values), 2))
        scores = np.linspace(-reach, reach, self.n_quantiles)
        shape = (self.n_channels_, 1 + 2 ** (self.n_quantiles - 1).bit_length())
        self.knots_, self.heights_ = np.full(shape, np.inf), np.zeros(shape)
        for d, channel in enumerate(np.sort(values.T.astype(np.float64, order="C"))):
            known = channel[~np.isnan(channel)] if not np.isnan(channel[0]) else np.zeros(1)
            ranks = np.minimum(ndtr(scores) * len(known), len(known) - 1).astype(int)
            quantiles, ties = np.unique(known[ranks], return_inverse=True)
            self.knots_[d, : len(quantiles)] = quantiles
            self.heights_[d, : len(quantiles)] = np.bincount(ties, scores) / np.bincount(ties)

    def _apply(self, batch: Batch) -> Array:
        require_fit(
            self.knots_.shape == self.heights_.shape and len(self.knots_) == self.n_channels_
        )
        require_fit((self.knots_.shape[1] - 1).bit_count() == 1)
        return interpolate(batch.values, self.knots_, self.heights_)
