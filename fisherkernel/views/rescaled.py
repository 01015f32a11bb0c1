"""Views that put a series on another axis, or on fewer steps.

A spectrum and a running sum take a missing value to be at its sequence's mean.
"""

from dataclasses import replace

import numpy as np
from scipy.fft import rfft

from .._utils.declared import declared
from .._utils.rules import Positive
from .._utils.types import Array
from ..data.batch import Batch, Packed, running_total
from ..data.collection import Items
from .series import SeriesView, centred, span_means


def _resized(packed: Packed, values: Array, lengths: Array) -> Packed:
    """The same items, whose sequences have other lengths."""
    offsets = running_total(lengths)
    bounds = offsets[packed.batch.offsets.searchsorted(packed.batch.bounds)]
    return replace(packed, batch=Batch(values.astype(packed.result_dtype), offsets, bounds))


@declared("Averaged")
class Averaged(SeriesView):
    """Shorten each sequence by taking the means of equal spans of steps.

    Parameters
    ----------
    factor : float
        About this many steps become one.
    time_axis
        As in `FisherVector`.
    """

    shareable = True
    factor: Positive = 2.0

    def fold_steps(self, values: Array, length: int) -> Array:
        cuts = np.arange(len(values) + 1) * length // len(values)
        return np.repeat(values / np.diff(cuts), np.diff(cuts))

    def _view(self, items: Items) -> Packed:
        packed = self._pack(items)
        lengths = packed.batch.sequence_lengths
        counts = np.clip(np.rint(lengths / self.factor).astype(np.int64), 1, lengths)
        owners = np.repeat(np.arange(len(counts)), counts)
        spans = np.arange(len(owners)) - running_total(counts)[owners]
        firsts = packed.batch.offsets[owners] + spans * lengths[owners] // counts[owners]
        return _resized(packed, span_means(packed.batch.values, firsts), counts)


@declared("Spectrum")
class Spectrum(SeriesView):
    """Give the root of each channel's amplitude spectrum, with a step for each frequency above 0.

    Parameters
    ----------
    time_axis
        As in `FisherVector`.
    """

    shareable = True

    def fold_steps(self, values: Array, length: int) -> Array:
        return np.full(length, values.sum() / length)

    def _names(self, names: list[str]) -> list[str]:
        return [f"spectrum({name})" for name in names]

    def _view(self, items: Items) -> Packed:
        packed = self._pack(items)
        values = np.nan_to_num(centred(packed.batch))
        lengths = packed.batch.sequence_lengths
        counts = np.maximum(lengths // 2, 1)
        offsets = running_total(counts)
        spectra = np.zeros((offsets[-1], values.shape[1]))
        for length in np.unique(lengths[lengths > 1]):
            sequences = np.flatnonzero(lengths == length)[:, None]
            rows = packed.batch.offsets[sequences] + np.arange(length)
            amplitudes = np.abs(rfft(values[rows], axis=1, norm="ortho")[:, 1:])
            spectra[offsets[sequences] + np.arange(length // 2)] = np.sqrt(amplitudes)
        return _resized(packed, spectra, counts)


@declared("RunningSum")
class RunningSum(SeriesView):
    """Give each channel's running sum about its mean, which brings out slow changes.

    Parameters
    ----------
    time_axis
        As in `FisherVector`.
    """

    shareable = True

    def _names(self, names: list[str]) -> list[str]:
        return [f"sum({name})" for name in names]

    def _apply(self, batch: Batch) -> Array:
        # One sum over all would let a large sequence's rounding into those after it.
        sequences = np.split(np.nan_to_num(centred(batch)), batch.offsets[1:-1])
        return np.concatenate([sequence.cumsum(axis=0) for sequence in sequences])
