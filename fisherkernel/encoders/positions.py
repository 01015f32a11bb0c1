"""The positional model: one Gaussian for each position and channel of items that are aligned."""

import warnings

import numpy as np

from .._utils.declared import declared, learned
from .._utils.rules import Finite, NonNegatives, Positive
from .._utils.types import Array, Labels, Out
from ..data.chunks import ChunkSize
from ..data.collection import Items
from ..data.numeric import count_channels, pack_frames
from .base import Encoder

# No vector is longer than this many times the root mean square of the training items'.
_LONGEST = 3.0
_ROUNDING = 1e-20


@declared("PositionalVector")
class PositionalVector(Encoder):
    """The whitened score of the means, (x − μ) / σ, for items of one shape. NaN has the score 0.

    It has no power and no unit length, since a spectrum is linear in what the sample holds.
    Each σ² gains `variance_floor` times the mean variance of its channel.
    """

    variance_floor: Positive = 1.0

    means_: Finite = learned("positions", "channels")
    scales_: NonNegatives = learned("positions", "channels")
    longest_: Positive = learned()

    def column_layout(self) -> tuple[Array, Array]:
        n_positions, n_channels = self.means_.shape
        blocks = np.full(self.means_.size, "positions", object)
        return blocks, np.arange(n_positions).repeat(n_channels)

    def column_channels(self) -> Array:
        return np.arange(self.means_.size) % self.means_.shape[1]

    def step_contributions(self, item: Items, weights: Array) -> Array:
        return (weights * self._rows(item)[0]).reshape(self.means_.shape).sum(axis=1)

    def _names(self) -> list[str]:
        return [f"positions[{step},{channel}]" for step, channel in np.ndindex(self.means_.shape)]

    def _learn_in_memory(self, items: Items, y: Labels) -> Array:
        values = _stacked(items, count_channels(items))
        mean = np.nanmean if np.isnan(values).any() else np.mean
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            self.means_ = np.nan_to_num(np.asarray(mean(values, axis=0, dtype=np.float64)))
            variances = np.nan_to_num(mean((values - self.means_) ** 2, axis=0))
        typical = variances.mean(axis=0)
        moves = typical > _ROUNDING * np.mean(self.means_**2, axis=0)
        precisions = 1 / np.where(moves, variances + self.variance_floor * typical, np.inf)
        self.scales_ = np.sqrt(precisions)
        self.longest_ = _LONGEST * float(np.sqrt(np.sum(variances * precisions))) or 1.0
        return self._vectors(items, None)

    def _vectors(self, items: Items, out: Out) -> Array:
        output = items.output(self.means_.size, out=out)
        return items.rows(self._rows, ChunkSize(), "positions", output)

    def _rows(self, chunk: Items) -> Array:
        scores = (_stacked(chunk, self.means_.shape[1]) - self.means_) * self.scales_
        scores = scores.reshape(len(chunk), -1)
        scores[np.isnan(scores)] = 0
        # An item that is unlike all those of training must not get an extreme prediction.
        lengths = np.sqrt(np.einsum("ij,ij->i", scores, scores))
        scores /= np.maximum(lengths / self.longest_, 1)[:, None]
        return scores


def _stacked(items: Items, n_channels: int) -> Array:
    """(items, positions, channels)"""
    values = pack_frames(items, n_channels, items.result_dtype, allow_nan=True).values
    return values.reshape(len(items), -1, n_channels)
