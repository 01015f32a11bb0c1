"""Mel-frequency cepstral coefficients."""

import copy
import warnings
from dataclasses import KW_ONLY
from typing import Annotated, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct, rfft, rfftfreq

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Count, Positive, integer
from .._utils.types import Array
from ..data.collection import Items, LazyItems
from ..views.base import View
from .sounds import load_sound, rate_of

_USUAL_RATE = 16000
_FRAMES_AT_ONCE = 2048
# Trimming keeps so many quiet frames at each end.
_MARGIN = 2
# Power under this share of full scale is digital silence.
_SILENCE = 1e-20


@declared("MFCC")
class MFCC(View):
    """Turn each sound file into a series of mel-frequency cepstral coefficients.

    `transform` returns a lazy collection, which reads a file each time its series is asked for.
    Frames are measured in seconds and bands in hertz, so files of any rate are alike. The power
    of a file's channels is averaged.

    Parameters
    ----------
    n_coefficients : int
        The first is the loudness.
    n_bands : int
        Triangular bands, evenly spaced on the mel scale 2595 log₁₀(1 + f / 700).
    frame, hop : float
        The length of a frame, which has a Hann window, and the time between frames, in seconds.
    max_frequency : float, optional
        The top of the highest band. By default it is the highest that every training file holds,
        up to 8000 Hz, so that a file's rate cannot give its class away.
    dynamic_range : float
        Power more than this many decibels under a file's peak counts as silence.
    trim : float or None
        Drop the frames at both ends that are more than this many decibels under the loudest.
    keep_gain : bool
        By default the power is relative to the file's peak, so the recording level plays no part.

    Attributes
    ----------
    max_frequency_ : float
    """

    n_coefficients: Count = 13
    n_bands: Annotated[int, integer(2)] = 26
    _: KW_ONLY
    frame: Positive = 0.025
    hop: Positive = 0.01
    max_frequency: Positive | None = None
    dynamic_range: Positive = 50.0
    trim: Positive | None = 30.0
    keep_gain: bool = False

    max_frequency_: Positive = learned()

    def _names(self, names: list[str]) -> list[str]:
        return [f"mfcc{index}" for index in range(self.n_coefficients)]

    def _check_state(self) -> None:
        require_match(self.n_coefficients <= self.n_bands, "n_coefficients exceeds n_bands")

    def _learn(self, items: Items) -> None:
        self._check_state()
        rates = LazyItems(rate_of, items.local("MFCC"))
        self.max_frequency_ = float(self.max_frequency or min(_USUAL_RATE, *rates) / 2)

    def _view(self, items: Items) -> LazyItems:
        # A copy, so that fitting again does not change a result that has yet to be read.
        return LazyItems(copy.copy(self)._series, items.local("MFCC"))  # noqa: SLF001

    def _series(self, path: Any) -> Array:
        samples, rate = load_sound(path)
        if rate / 2 < self.max_frequency_:
            warnings.warn(
                f"Sounds at {rate} Hz lack the frequencies up to {self.max_frequency_:g} Hz that "
                "the model listens to, and may be misjudged.",
                stacklevel=2,
            )
        power = self._band_power(samples, rate)
        if self.trim is not None:
            energy = power.sum(axis=1)
            loud = np.flatnonzero(energy >= energy.max() * 10 ** (-self.trim / 10))
            power = power[max(loud[0] - _MARGIN, 0) : loud[-1] + _MARGIN + 1]
        peak = max(power.max(), _SILENCE)
        logs = np.log(power / peak + 10 ** (-self.dynamic_range / 10))
        return dct(logs + self.keep_gain * np.log(peak), norm="ortho")[:, : self.n_coefficients]

    def _band_power(self, samples: Array, rate: int) -> Array:
        """(frames, bands). A sound shorter than a frame is filled up with silence."""
        size = max(round(self.frame * rate), 2)
        samples = samples - samples.mean(axis=0, dtype=np.float64).astype(np.float32)
        if len(samples) < size:
            samples = np.pad(samples, [(0, size - len(samples)), (0, 0)])
        frames = sliding_window_view(samples, size, axis=0)
        firsts = np.rint(np.arange(0, len(frames) - 0.5, self.hop * rate)).astype(int)
        window = np.sin(np.pi * np.arange(size) / size) ** 2
        # Twice the frame's length puts the bins at the same frequencies whatever the rate.
        bands = self._bands(rfftfreq(2 * size, 1 / rate)) / window.sum() ** 2
        parts = np.split(firsts, range(_FRAMES_AT_ONCE, len(firsts), _FRAMES_AT_ONCE))
        spectra = (np.abs(rfft(frames[own] * window, 2 * size)) ** 2 for own in parts)
        return np.concatenate([own.mean(axis=1) @ bands for own in spectra])

    def _bands(self, frequencies: Array) -> Array:
        """(frequencies, bands)"""
        edges = 700 * np.expm1(
            np.linspace(0, np.log1p(self.max_frequency_ / 700), self.n_bands + 2)
        )
        triangles = sliding_window_view(edges, 3)
        return np.column_stack([np.interp(frequencies, own, [0, 1, 0]) for own in triangles])
