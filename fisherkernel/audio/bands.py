"""Where to lay the bands of a spectrum, from where the training sounds have their power.

The range of speech always has its mel bands. They are blind above 8000 Hz and coarse below 80 Hz,
so sounds there get further ranges. Mains hum and the steady whine of equipment get none, unless
they are the main sound.
"""

import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft, rfftfreq
from scipy.ndimage import find_objects, label, maximum_filter1d, median_filter

from .._utils.files import FilePath
from .._utils.types import Array
from ..data.chunks import runs
from ..data.collection import Items, LazyItems
from .sounds import load_sound, rate_of

_SPEECH_BOTTOM, _SPEECH_TOP = 80.0, 8000.0
_SURVEYED_FILES = 256
_SAMPLES_AT_ONCE = 1 << 20
# Seconds in a frame of the survey: for all frequencies, and for the very low ones.
_FRAME, _LONG_FRAME = 0.025, 8.0
# A range is wanted if this fraction of the files call for it.
_SOME_FILES = 0.1
# A clear peak has this many times the power of its background, which noise all but never has.
_CLEAR = 40
# The root mean square of the power over its mean is 1 for a steady tone, and √2 for noise.
_STEADY = 1.15
_MAINS = np.array([50.0, 60.0])
# What lies 70 dB under a file's peak is the residue of rounding and resampling.
_RESIDUE = 1e-7
# In bins of a spectrum: what the background is smoothed over, and what is kept about a peak.
_BACKGROUND_BINS, _PEAK_BINS = 41, 17
# The fraction of the ultrasonic bands that is spread evenly; the rest go to the peaks.
_SPREAD = 1 / 3
# The filter against aliasing bends a spectrum from this fraction of half the rate upwards.
_FLAT_PART = 0.8


class _Survey(NamedTuple):
    """What one file holds."""

    # For each bin under the ceiling, its level over the file's background above the speech range.
    levels: Array
    # For the same bins, whether the power hardly changes from frame to frame.
    is_steady: Array
    n_frames: int
    # Where the spectrum is highest, if it has a clear peak, and else 0.
    main_frequency: float
    is_mostly_ultrasound: bool
    is_mostly_low: bool
    # The clearest pitch under the range of speech, or 0 if there is none.
    low_pitch: float


def mel_edges(top: float, n_bands: int) -> Array:
    """Even steps of log(1 + f / 700), from 0 to `top`."""
    return np.geomspace(700, 700 + top, n_bands + 2) - 700


def choose_edges(paths: Items, n_bands: int) -> Array:
    """(ranges, n_bands + 2): the range of speech, then any of ultrasound and of very low sounds."""
    rates = np.array(list(LazyItems(rate_of, paths)))
    # Above the ceiling some files are silent for their rate alone, which may go with their class.
    ceiling = rates.min() / 2
    chosen = np.random.default_rng(0).permutation(len(paths))[:_SURVEYED_FILES]
    surveys = list(LazyItems(partial(_survey, ceiling), paths).select(np.sort(chosen)))
    if np.mean([survey.main_frequency > ceiling for survey in surveys]) >= _SOME_FILES:
        warnings.warn(
            f"Some sounds have their main power above {ceiling:g} Hz, which is not listened to "
            f"because {paths[int(rates.argmin())]} has a rate of only {rates.min()} Hz. Leave out "
            "the files of such a rate.",
            stacklevel=2,
        )
    flat_top = ceiling if rates.min() == rates.max() else _FLAT_PART * ceiling
    speech = mel_edges(min(_SPEECH_TOP, ceiling), n_bands)
    further = _ultrasonic_edges(surveys, flat_top, n_bands), _low_edges(surveys, ceiling, n_bands)
    return np.array([speech, *(edges for edges in further if edges is not None)])


def _low_edges(surveys: list[_Survey], ceiling: float, n_bands: int) -> Array | None:
    """Even steps up to an octave above the highest pitch, or above any rumble."""
    pitches = np.array([survey.low_pitch for survey in surveys])
    if np.mean(pitches > 0) >= _SOME_FILES:
        highest = pitches.max()
    elif np.mean([survey.is_mostly_low for survey in surveys]) >= _SOME_FILES:
        highest = _SPEECH_BOTTOM
    else:
        return None
    return np.linspace(0, min(2 * highest, ceiling), n_bands + 2)


def _ultrasonic_edges(surveys: list[_Survey], flat_top: float, n_bands: int) -> Array | None:
    """Edges at even quantiles of a density that is part flat, and part on the peaks."""
    first = round(_SPEECH_TOP * _FRAME)
    levels_by_file = np.array([survey.levels[first:] for survey in surveys])
    levels = levels_by_file.mean(axis=0)
    if len(levels) < _BACKGROUND_BINS:
        return None
    frequencies = (first + np.arange(len(levels))) / _FRAME
    # Noise, and the tail of an audible sound, only fall with frequency. What rises again is a sound
    # of its own, however faint. The fewer the frames, the more the noise rises by chance.
    background = np.minimum.accumulate(median_filter(levels, _BACKGROUND_BINS))
    least_rise = 2 + 8 / np.sqrt(sum(survey.n_frames for survey in surveys))
    rises = levels > least_rise * background
    if np.mean([survey.main_frequency > _SPEECH_TOP for survey in surveys]) < _SOME_FILES:
        # A whine is a steady tone at one pitch, to within a bin, in nearly every file.
        is_steady = np.array([survey.is_steady[first:] for survey in surveys])
        is_summit = levels_by_file == maximum_filter1d(levels_by_file, _PEAK_BINS)
        is_tone = is_steady & is_summit & (levels_by_file > least_rise * background)
        has_tone = maximum_filter1d(is_tone, 3)
        rises &= ~maximum_filter1d(has_tone.mean(axis=0) >= 1 - _SOME_FILES, _PEAK_BINS)
    peaks = maximum_filter1d(rises, _PEAK_BINS)
    peaks |= _widened(peaks) & (frequencies <= flat_top)
    top = frequencies[peaks].max(initial=0)
    if np.mean([survey.is_mostly_ultrasound for survey in surveys]) >= _SOME_FILES:
        top = max(top, min(flat_top, frequencies[-1]))
    if top < frequencies[_PEAK_BINS // 2]:
        return None
    covered = frequencies <= top
    density = _SPREAD / covered.sum() + (1 - _SPREAD) * peaks[covered] / max(peaks.sum(), 1)
    cumulative = np.cumsum(density)
    quantiles = np.linspace(cumulative[0], cumulative[-1], n_bands + 2)
    return np.interp(quantiles, cumulative, frequencies[covered])


def _widened(peaks: Array) -> Array:
    """Each peak at three times its width. Finer bands would only show how a call's pitch strays."""
    widened = peaks.copy()
    for (peak,) in find_objects(label(peaks)[0]):
        width = peak.stop - peak.start
        widened[max(peak.start - width, 0) : peak.stop + width] = True
    return widened


def _survey(ceiling: float, path: FilePath) -> _Survey:
    samples, rate = load_sound(path)
    samples = samples - samples.mean(axis=0, dtype=np.float64).astype(np.float32)
    frequencies, mean, rms, n_frames = _spectra(samples, rate, _FRAME)
    grid = np.arange(int(ceiling * _FRAME) + 1) / _FRAME
    # The root mean square keeps a short call from being lost in a long recording.
    levels = np.interp(grid, frequencies, rms)
    background = max(_RESIDUE * rms.max(), np.finfo(float).tiny)
    if ceiling > _SPEECH_TOP:
        background = max(background, np.quantile(levels[grid >= _SPEECH_TOP], 0.2))
    has_clear_peak = mean.max() > _CLEAR * np.median(mean)
    return _Survey(
        levels=np.maximum(levels / background, 1),
        is_steady=levels < _STEADY * np.interp(grid, frequencies, mean),
        n_frames=n_frames,
        main_frequency=frequencies[mean.argmax()] if has_clear_peak else 0.0,
        is_mostly_ultrasound=mean[frequencies > _SPEECH_TOP].sum() > mean.sum() / 2,
        is_mostly_low=mean[frequencies < _SPEECH_BOTTOM].sum() > mean.sum() / 2,
        low_pitch=_low_pitch(samples, rate),
    )


def _low_pitch(samples: Array, rate: int) -> float:
    frequencies, mean, _, _ = _spectra(samples, rate, min(_LONG_FRAME, len(samples) / rate))
    # Power for each octave, so that drift, which grows towards 0 Hz, does not count as a pitch.
    n_low = int(frequencies.searchsorted(_SPEECH_BOTTOM))
    by_octave = (frequencies * np.maximum(mean, _RESIDUE * mean.max()))[: n_low + _BACKGROUND_BINS]
    background = median_filter(by_octave, _BACKGROUND_BINS, mode="mirror")
    prominence = (by_octave / np.maximum(background, np.finfo(float).tiny))[:n_low]
    if frequencies[mean.argmax()] >= _SPEECH_BOTTOM:
        # A tone is two bins wide on each side, and the mains drift by up to 1 Hz.
        distances = np.abs(frequencies[:n_low, None] - _MAINS).min(axis=1)
        prominence[distances <= 2 * frequencies[1] + 1] = 0
    return float(frequencies[prominence.argmax()]) if prominence.max() > _CLEAR else 0.0


def _spectra(samples: Array, rate: int, frame: float) -> tuple[Array, Array, Array, int]:
    """The frequencies; the mean and the root mean square of their power; the number of frames."""
    n_fft = max(round(frame * rate), 2)
    size = min(n_fft, len(samples))
    frames = sliding_window_view(samples, size, axis=0)[:: max(size // 2, 1)]
    window = np.sin(np.pi * np.arange(size) / size) ** 2
    total, total_of_squares = np.zeros((2, n_fft // 2 + 1))
    for rows in runs(len(frames), max(_SAMPLES_AT_ONCE // n_fft, 1)):
        power = (np.abs(rfft(frames[rows] * window, n_fft)) ** 2).mean(axis=1)
        total += power.sum(axis=0)
        total_of_squares += (power**2).sum(axis=0)
    mean, rms = total / len(frames), np.sqrt(total_of_squares / len(frames))
    return rfftfreq(n_fft, 1 / rate), mean, rms, len(frames)
