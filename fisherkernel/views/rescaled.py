"""Views that put a series on another axis, or on fewer steps."""

from dataclasses import replace

import numpy as np
from scipy.fft import rfft

from .._utils.declared import declared
from .._utils.rules import Positive
from .._utils.types import Array
from ..data.batch import Batch, Packed, ranges, running_total
from ..data.collection import Items
from .series import SeriesView


def _centred(batch: Batch) -> Array:
    """About each sequence's own mean, at which a missing value is taken to be."""
    firsts, lengths = batch.offsets[:-1], np.diff(batch.offsets)
    values = batch.values - np.repeat(np.fmin.reduceat(batch.values, firsts), lengths, axis=0)
    values = values - np.repeat(_means(values, firsts), lengths, axis=0)
    return np.where(np.isnan(values), 0, values)


def _means(values: Array, firsts: Array) -> Array:
    """From each first row to the next, or NaN where none is known."""
    if not (gaps := np.isnan(values)).any():
        return np.add.reduceat(values, firsts) / np.diff(firsts, append=len(values))[:, None]
    counts = np.add.reduceat(~gaps, firsts, dtype=np.int64)
    return np.add.reduceat(np.where(gaps, 0, values), firsts) / np.where(counts, counts, np.nan)


def _resized(packed: Packed, values: Array, lengths: Array) -> Packed:
    """The same items, whose sequences have other lengths."""
    offsets, batch = running_total(lengths), packed.batch
    bounds = offsets[batch.offsets.searchsorted(batch.bounds)]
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

    factor: Positive = 2.0

    def fold_steps(self, values: Array, length: int) -> Array:
        cuts = np.arange(len(values) + 1) * length // len(values)
        return np.repeat(values / np.diff(cuts), np.diff(cuts))

    def _view(self, items: Items) -> Packed:
        batch = (packed := self._pack(items)).batch
        lengths = np.diff(batch.offsets)
        counts = np.clip(np.rint(lengths / self.factor).astype(np.int64), 1, lengths)
        spans, owners = ranges(0 * counts, counts)[0], np.repeat(np.arange(len(counts)), counts)
        firsts = batch.offsets[owners] + spans * lengths[owners] // counts[owners]
        return _resized(packed, _means(batch.values, firsts), counts)


@declared("Spectrum")
class Spectrum(SeriesView):
    """Give the root of each channel's amplitude spectrum, with a step for each frequency above 0.

    Parameters
    ----------
    time_axis
        As in `FisherVector`.
    """

    def fold_steps(self, values: Array, length: int) -> Array:
        return np.full(length, values.sum() / length)

    def _names(self, names: list[str]) -> list[str]:
        return [f"spectrum({name})" for name in names]

    def _view(self, items: Items) -> Packed:
        batch = (packed := self._pack(items)).batch
        values, lengths = _centred(batch), np.diff(batch.offsets)
        offsets = running_total(counts := np.maximum(lengths // 2, 1))
        spectra = np.zeros((offsets[-1], values.shape[1]))
        for length in np.unique(lengths[lengths > 1]):
            own, steps = np.flatnonzero(lengths == length)[:, None], np.arange(length)
            amplitudes = np.abs(
                rfft(values[batch.offsets[own] + steps], axis=1, norm="ortho")[:, 1:]
            )
            spectra[offsets[own] + steps[: length // 2]] = np.sqrt(amplitudes)
        return _resized(packed, spectra, counts)


@declared("RunningSum")
class RunningSum(SeriesView):
    """Give each channel's running sum about its own mean, which brings out slow changes.

    Parameters
    ----------
    time_axis
        As in `FisherVector`.
    """

    def _names(self, names: list[str]) -> list[str]:
        return [f"sum({name})" for name in names]

    def _apply(self, batch: Batch) -> Array:
        # One sum over all would let a large sequence's rounding into those after it.
        return np.concatenate(
            [part.cumsum(axis=0) for part in np.split(_centred(batch), batch.offsets[1:-1])]
        )
