"""Encoders that read every channel, and keep the sizes that unit-length vectors discard."""

import warnings
from collections.abc import Callable, Iterable

import numpy as np

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Count, Counts, Finite, Natural, NonNegatives, Positives
from .._utils.types import Array, Labels, Out
from ..data.batch import Batch
from ..data.chunks import ChunkSize
from ..data.collection import Items
from ..data.numeric import count_channels, is_symbolic, pack_frames
from ..recursions.summaries import channel_levels, channel_shapes
from .base import Encoder

_CHUNK = ChunkSize(1 << 18, 4096)
# A statistic that varies by less than this, in its natural unit, holds only rounding.
_ROUNDING = 1e-3


@declared()
class _BaseSummary(Encoder):
    """Statistics, standardised over the training items. One that is undefined is at its mean."""

    n_channels_: Natural = learned()
    mean_: Finite = learned("P")
    scale_: NonNegatives = learned("P")

    def _statistics(self, chunk: Items) -> Array:
        raise NotImplementedError

    def _units(self) -> Array | float:
        return 1.0

    def _chunk_size(self) -> ChunkSize:
        return _CHUNK.narrowed(self.n_channels_)

    def _batch(self, chunk: Items) -> Batch:
        return pack_frames(chunk, self.n_channels_, allow_nan=True)

    def _check_state(self) -> None:
        require_match(len(self.mean_) == len(self._names()), "mean_ does not fit its channels")

    def _learn_in_memory(self, items: Items, y: Labels) -> Array:
        return self._learn_from(self._table(self._statistics, items, len(self._names())))

    def _table(self, function: Callable[[Items], Array], items: Items, width: int) -> Array:
        output = items.output(width, dtype=np.float64)
        return items.rows(function, self._chunk_size(), "statistics", output)

    def _learn_from(self, values: Array) -> Array:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            self.mean_, spread = np.nan_to_num([np.nanmean(values, 0), np.nanstd(values, 0)])
        self.scale_ = 1 / np.where(spread > _ROUNDING * self._units(), spread, np.inf)
        return self._standardised(values)

    def _standardised(self, values: Array) -> Array:
        """asinh keeps one wild item from ruling the kernel."""
        return np.arcsinh(np.nan_to_num(values - self.mean_) * self.scale_)

    def _vectors(self, items: Items, out: Out) -> Array:
        output = items.output(len(self.mean_), out=out, dtype=np.float64)
        return items.rows(self._rows, self._chunk_size(), "statistics", output)

    def _rows(self, chunk: Items) -> Array:
        return self._standardised(self._statistics(chunk))


@declared("Levels")
class Levels(_BaseSummary):
    """An item's length, and each channel's mean and deviation, with their logarithms.

    If `linear`, the features grow with them without bound, so a regression extrapolates.
    """

    linear: bool = False

    deviations_: Positives = learned()

    def column_layout(self) -> tuple[Array, Array]:
        blocks, states = super().column_layout()
        blocks[:2] = "length"
        return blocks, states

    def column_channels(self) -> Array:
        return np.r_[-1, -1, np.tile(np.arange(self.n_channels_), 3)]

    def _learn_in_memory(self, items: Items, y: Labels) -> Array:
        self.n_channels_ = 0 if items.peek(is_symbolic) else count_channels(items)
        levels = self._table(self._levels, items, 1 + 2 * self.n_channels_)
        means, deviations = np.hsplit(np.nan_to_num(levels[:, 1:]), 2)
        self.deviations_ = np.ones(self.n_channels_)
        for typical in (means.std(axis=0), np.median(deviations, axis=0)):
            self.deviations_ = np.where(typical > 0, typical, self.deviations_)
        return self._learn_from(self._with_logarithms(levels))

    def _levels(self, chunk: Items) -> Array:
        """The length, the means and the deviations."""
        if not self.n_channels_:
            return chunk.lengths[:, None]
        batch = self._batch(chunk)
        levels = channel_levels(batch.values, batch.bounds)
        return np.c_[chunk.lengths, levels.reshape(len(chunk), -1)]

    def _statistics(self, chunk: Items) -> Array:
        return self._with_logarithms(self._levels(chunk))

    def _with_logarithms(self, levels: Array) -> Array:
        lengths, (means, deviations) = levels[:, 0], np.hsplit(levels[:, 1:], 2)
        logs = np.log(deviations + 1e-6 * self.deviations_)
        return np.c_[lengths, np.log1p(lengths), means, deviations, logs]

    def _units(self) -> Array:
        return np.r_[1, 1, self.deviations_, self.deviations_, np.ones(self.n_channels_)]

    def _standardised(self, values: Array) -> Array:
        bounded = super()._standardised(values)
        return np.sinh(bounded) if self.linear else bounded

    def _names(self) -> list[str]:
        names = ("mean", "deviation", "log deviation")
        return ["length", "log length", *_by_channel(names, self.n_channels_)]


@declared("Shapes")
class Shapes(_BaseSummary):
    """Each channel's skew, tails, roughness at some lags, and mean in a few spans of time."""

    lags: Counts = (1, 2, 4, 8, 16)
    n_spans: Count = 4

    def column_channels(self) -> Array:
        return np.arange(len(self.mean_)) % self.n_channels_

    def _learn_in_memory(self, items: Items, y: Labels) -> Array:
        self.n_channels_ = count_channels(items)
        return super()._learn_in_memory(items, y)

    def _statistics(self, chunk: Items) -> Array:
        batch, lags = self._batch(chunk), np.array(self.lags, np.int64)
        levels = channel_levels(batch.values, batch.bounds)
        shapes = channel_shapes(batch.values, batch.bounds, levels, lags, self.n_spans)
        shapes[:, 0] = np.arcsinh(shapes[:, 0])
        shapes[:, 1 : 2 + len(lags)] = np.log(shapes[:, 1 : 2 + len(lags)] + 1e-6)
        return shapes.reshape(len(chunk), -1)

    def _names(self) -> list[str]:
        spans = [f"span{span}" for span in range(self.n_spans)]
        names = ["skew", "tails", *(f"roughness{lag}" for lag in self.lags), *spans]
        return _by_channel(names, self.n_channels_)


def _by_channel(names: Iterable[str], n_channels: int) -> list[str]:
    return [f"{name}[{channel}]" for name in names for channel in range(n_channels)]
