"""Sequences as tokens, in which two items that overlap have the same stretch."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from .._utils.types import Array
from ..data.batch import Batch, span_of
from ..data.hashing import hash_tokens, scrambled
from ..data.symbols import Symbols

_FINE_ANGLES, _COARSE_ANGLES, _MOST_CHANNELS = 1 << 14, 16, 8
# Differences below this fraction of the values are the rounding of float32.
_ROUNDING = 5e-7
# Fractions of the variance that a linear prediction leaves: of a formula, and at least of noise.
_DETERMINISTIC, _NOISE_LIKE = 1e-9, 0.15
# Blocks of this size stay in the cache between the steps of a hash.
_CACHED_VALUES = 1 << 13
_SHORTEST_PADDING, _MOST_FLAT = 4, 0.25
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


class Tolerance(NamedTuple):
    """How far two stretches may differ.

    `mismatch` is the cost of a differing token in nats, and `band` the longest insertion.
    `least_overlap` is a fraction of the shorter sequence. The first `blank_head` tokens of a
    sequence would depend on steps before its start.
    """

    mismatch: float
    least_overlap: float = 0.1
    band: int = 0
    blank_head: int = 0


class Coding(NamedTuple):
    """`tokens` are compared, and `changes` are what makes each one likely or surprising.

    A `blank` token is no evidence. A `lenient` one, such as padding, may differ at no cost.
    `owners` holds each sequence's item, and `levels` one channel of a series in 16 bits.
    """

    tokens: Batch
    changes: Array
    blank: Array
    lenient: Array
    owners: Array
    tolerance: Tolerance
    levels: Array | None = None


def row_hashes(values: Array) -> Array:
    """Equal rows have equal hashes, whatever the sign of a zero or the bits of a NaN."""
    columns = scrambled(np.arange(1, values.shape[1] + 1, dtype=np.uint64))
    hashes, step = np.empty(len(values), np.uint64), max(_CACHED_VALUES // len(columns), 1)
    for first in range(0, len(values), step):
        block = np.add(values[first : first + step], 0.0, dtype=np.float64)
        block[np.isnan(block)] = np.nan
        hashes[first : first + step] = scrambled(block.view(np.uint64) + columns).sum(axis=1)
    return hashes


def _each_row(batch: Batch, values: Array) -> Array:
    """Each sequence's value at all its rows."""
    return np.repeat(values, batch.sequence_lengths, axis=0)


def _padding(tokens: Batch) -> Array:
    """The rows of a constant run at either end of a sequence."""
    is_start = np.r_[True, tokens.values[1:] != tokens.values[:-1]]
    is_start[tokens.offsets[:-1]] = True
    bounds = np.r_[np.flatnonzero(is_start), len(is_start)]
    lengths = np.diff(bounds)
    firsts = bounds.searchsorted(tokens.offsets)
    at_an_end = np.zeros(len(lengths), bool)
    at_an_end[firsts[:-1]] = at_an_end[firsts[1:] - 1] = True
    return np.repeat(at_an_end & (lengths >= _SHORTEST_PADDING), lengths)


def _owners(batch: Batch) -> Array:
    return span_of(batch.bounds, batch.offsets[:-1])


def of_symbols(packed: Symbols, kind: str | None) -> Coding:
    """DNA and RNA have each sequence twice: the other strands follow, in reverse order."""
    letters, codes = packed.used()
    offsets, owners = packed.batch.offsets, _owners(packed.batch)
    is_nucleic = kind in ("dna", "rna")
    masked = np.zeros(len(codes), bool)
    if kind:
        letters = [str(letter).upper() for letter in letters]
        masked = np.isin(letters, ["N", "X"] if is_nucleic else ["X"])[codes]
    if is_nucleic:
        letters = [letter.replace("U", "T") for letter in letters]
    tokens = hash_tokens(letters)[codes]
    if is_nucleic:
        complements = hash_tokens([letter.translate(_COMPLEMENT) for letter in letters])[codes]
        tokens = np.r_[tokens, complements[::-1]]
        masked = np.r_[masked, masked[::-1]]
        offsets = np.r_[offsets, 2 * offsets[-1] - offsets[-2::-1]]
        owners = np.r_[owners, owners[::-1]]
    strands = Batch(tokens, offsets, offsets)
    # All repeats are one symbol, so that a run of a rare token is not surprising at every step.
    changes = np.where(tokens == np.roll(tokens, 1), np.uint64(0), tokens)
    lenient = masked | _padding(strands)
    blank = lenient.copy()
    blank[offsets[:-1]] = True
    tolerance = Tolerance(mismatch=2, least_overlap=0.2, band=16)
    return Coding(strands, changes, blank, lenient, owners, tolerance)


def of_series(batch: Batch, rough_channel: int) -> list[Coding]:
    """By the values, by the exact shape for rescaled series, and by the rough shape for jitter."""
    by_values = _by_values(batch)
    by_rough_shape = _by_rough_shape(batch, by_values, rough_channel)
    return [by_values, _by_exact_shape(batch, by_values), by_rough_shape]


def roughest_channel(batch: Batch) -> int:
    """The channel that looks most like noise, in which near-duplicates are easiest to tell."""
    channels = _sampled_channels(batch)
    bends = _differences(batch, batch.values[:, channels], 2).T
    roughness = [unpredictability(batch, row, 4).mean() * np.mean(row != 0) for row in bends]
    return int(channels[np.argmax(roughness)])


def _differences(batch: Batch, values: Array, order: int) -> Array:
    """Each row's backward difference: 0 where it is only rounding, or has nothing to go back to."""
    differences = np.zeros(values.shape)
    differences[order:] = np.diff(values, order, axis=0)
    sizes = np.abs(values)
    sizes[1:] += sizes[:-1].copy()
    differences[np.abs(differences) < _ROUNDING * sizes] = 0
    differences[batch.positions() < order] = 0
    return differences


def _sampled_channels(batch: Batch) -> Array:
    return np.unique(np.linspace(0, batch.values.shape[1] - 1, _MOST_CHANNELS).astype(int))


def _gaps(batch: Batch) -> Array:
    """The rows that lack a channel which their sequence has elsewhere."""
    missing = np.isnan(batch.values)
    if not missing.any():
        return np.zeros(len(missing), bool)
    never_observed = np.logical_and.reduceat(missing, batch.offsets[:-1])
    return np.logical_or.reduce(missing & ~_each_row(batch, never_observed), axis=1)


def _by_values(batch: Batch) -> Coding:
    tokens = batch.with_values(row_hashes(batch.values))
    steps = batch.values - np.roll(batch.values, 1, axis=0)
    blank = np.isnan(steps).all(axis=1)
    blank[batch.offsets[:-1]] = True
    # With the low bits gone, 0.3 − 0.2 is the same step as 0.2 − 0.1.
    mantissas, exponents = np.frexp(steps)
    changes = row_hashes(np.ldexp(np.rint(mantissas * 4096), exponents))
    lenient = _gaps(batch) | _padding(tokens)
    return Coding(tokens, changes, blank, lenient, _owners(batch), Tolerance(mismatch=8))


def _by_exact_shape(batch: Batch, by_values: Coding) -> Coding:
    steps = _differences(batch, batch.values[:, _sampled_channels(batch)], 1)
    codes = angle_codes(steps, _FINE_ANGLES)
    # Noiseless tones, decays and parabolas have the same shape wherever they come from.
    is_formula = np.all([unpredictability(batch, row, 2) < _DETERMINISTIC for row in steps.T], 0)
    changes = np.diff(codes, axis=0, prepend=0)
    return _by_shape(by_values, codes, changes, is_formula, Tolerance(mismatch=4, blank_head=2))


def _by_rough_shape(batch: Batch, by_values: Coding, channel: int) -> Coding:
    bends = _differences(batch, batch.values[:, [channel]], 2)
    codes = angle_codes(bends, _COARSE_ANGLES)
    # Independent tones and smooth curves agree roughly by chance. Noise does not.
    smooth = unpredictability(batch, bends[:, 0], 4) < _NOISE_LIKE
    # Nor is a series noise if it is often flat, as a sparse or quantised one is.
    firm = ~by_values.lenient
    n_firm = np.add.reduceat(firm, batch.offsets[:-1])
    n_flat = np.add.reduceat(firm & (bends[:, 0] == 0), batch.offsets[:-1])
    ignored = smooth | (n_flat > _MOST_FLAT * n_firm + 2)
    coding = _by_shape(by_values, codes, codes, ignored, Tolerance(mismatch=1.5, blank_head=3))
    return coding._replace(levels=_levels(batch, batch.values[:, channel]))


def _levels(batch: Batch, values: Array) -> Array:
    """Each sequence's range as 16 bits, with NaN in its middle."""
    lowest = np.fmin.reduceat(values, batch.offsets[:-1])
    highest = np.fmax.reduceat(values, batch.offsets[:-1])
    half_range = np.where(highest > lowest, (highest - lowest) / 2, 1)
    scaled = (values - _each_row(batch, lowest + half_range)) / _each_row(batch, half_range)
    return (np.nan_to_num(scaled) * 32_000).astype(np.int16)


def _by_shape(
    by_values: Coding, codes: Array, changes: Array, ignored: Array, tolerance: Tolerance
) -> Coding:
    """All the tokens of an `ignored` sequence are blank."""
    batch = by_values.tokens
    # A code depends on a few steps before it, and is lenient if any of them is.
    lenient = by_values.lenient | (batch.positions() < tolerance.blank_head)
    for lag in range(1, tolerance.blank_head + 1):
        lenient[lag:] |= by_values.lenient[:-lag]
    tokens = batch.with_values(_code_hashes(codes))
    blank = _each_row(batch, ignored) | lenient
    return Coding(tokens, _code_hashes(changes), blank, lenient, by_values.owners, tolerance)


def _code_hashes(codes: Array) -> Array:
    weights = scrambled(np.arange(1, codes.shape[1] + 1, dtype=np.uint64))
    return scrambled(codes.view(np.uint64) @ weights)


def angle_codes(differences: Array, n_angles: int) -> Array:
    """The angle between successive differences, which depends on neither level nor scale.

    The bins are turned so that the ratios of small integers do not lie on an edge. Where there is
    no angle, the code is `n_angles`.
    """
    previous = np.roll(differences, 1, axis=0)
    angles = np.arctan2(differences, previous) * (n_angles / (2 * np.pi)) + (n_angles + 0.47)
    undefined = np.isnan(angles) | ((differences == 0) & (previous == 0))
    angles[undefined] = 0
    codes = angles.astype(np.int64) & (n_angles - 1)
    codes[undefined] = n_angles
    return codes


def unpredictability(batch: Batch, values: Array, order: int) -> Array:
    """The fraction of each sequence's power that a least-squares autoregression leaves."""
    values = np.nan_to_num(values)
    scales = np.maximum.reduceat(np.abs(values), batch.offsets[:-1])
    values = values / _each_row(batch, np.where(scales > 0, scales, 1))
    # The first two differences of a sequence may be undefined.
    usable = batch.positions() >= order + 2
    lagged = [np.roll(values, lag) * usable for lag in range(order + 1)]
    moments = np.empty((len(scales), order + 1, order + 1))
    for i, j in combinations_with_replacement(range(order + 1), 2):
        products = lagged[i] * lagged[j]
        moments[:, i, j] = moments[:, j, i] = np.add.reduceat(products, batch.offsets[:-1])
    power = np.trace(moments, axis1=1, axis2=2) / (order + 1)
    moments /= np.where(power > 0, power, 1)[:, None, None]
    # The residual sum of squares of variable 0 on the others is 1 / (M⁻¹)₀₀.
    return 1 / np.linalg.inv(moments + 1e-12 * np.eye(order + 1))[:, 0, 0]
