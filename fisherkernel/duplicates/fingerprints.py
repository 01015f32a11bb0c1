"""Small summaries of each item, from which near-duplicates can be told without the items.

A digest is equal for equal items. An outline is the whole item in 64 numbers, which a little jitter
hardly moves. Tracks show which sequences overlap, and shingles which sets and pictures do.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import joblib
import numpy as np

from .._utils.types import Array
from ..data.alphabet import biological_kind
from ..data.batch import Batch, running_total
from ..data.chunks import ChunkSize
from ..data.collection import Items, LazyItems, numbered
from ..data.hashing import hash_stretches, scrambled
from ..data.numeric import count_channels, pack_frames
from ..data.symbols import Symbols, count_symbols
from ..image.pictures import load_grey
from ..recursions.summaries import channel_levels
from . import codings
from .shingles import Shingles
from .tracks import Background, Track

_OUTLINE = 64
# A shingle of a picture is this many turns along a row, each one of 16 angles.
_TURNS, _ANGLES = 8, 16
_LARGEST_SIDE = 640
_CHUNK = ChunkSize(1 << 16, 4096)
# The background model learns from this many items, and about this many of their values.
_SAMPLED_ITEMS, _SAMPLED_VALUES = 128, 1 << 17


class Fingerprints(NamedTuple):
    digests: Array
    outlines: Array
    shingles: Shingles
    tracks: tuple[Track, ...] = ()


def _joined(parts: list[Fingerprints], positions: Array | None = None) -> Fingerprints:
    """The parts end to end or, if `positions` says where their items belong, in that order."""
    firsts = running_total([len(part.digests) for part in parts])
    if positions is None:
        positions = np.arange(firsts[-1])
    order = np.argsort(positions)

    def by_item(values: list[Array]) -> Array:
        return np.concatenate(values)[order]

    def moved(owners: list[Array]) -> Array:
        return positions[np.concatenate(list(map(np.add, owners, firsts)))]

    sizes, strides, owners, hashes, places = map(
        list, zip(*(part.shingles for part in parts), strict=True)
    )
    shingles = Shingles(
        by_item(sizes),
        by_item(strides),
        moved(owners),
        np.concatenate(hashes),
        np.concatenate(places),
    )
    tracks = tuple(
        Track.joined(list(pieces), moved([piece.sequences.owners for piece in pieces]))
        for pieces in zip(*(part.tracks for part in parts), strict=True)
    )
    digests, outlines = [part.digests for part in parts], [part.outlines for part in parts]
    return Fingerprints(by_item(digests), by_item(outlines).astype(np.float32), shingles, tracks)


def _by_chunk(
    function: Callable[[Items], Fingerprints], items: Items, size: ChunkSize = _CHUNK
) -> Fingerprints:
    def of_part(part: Items) -> Fingerprints:
        indices, chunks = zip(*part.map(function, size), strict=True)
        return _joined(list(chunks), np.concatenate(indices))

    return items.reduce(of_part, _joined)


def _totals(values: Array, bounds: Array) -> Array:
    """Sums between bounds, which may be equal."""
    sums = np.add.reduceat(np.pad(values, [(0, 1)] + [(0, 0)] * (values.ndim - 1)), bounds[:-1])
    sums[bounds[1:] == bounds[:-1]] = 0
    return sums


def _digests(hashes: Array, batch: Batch) -> Array:
    return _totals(scrambled(hashes + batch.positions().astype(np.uint64)), batch.bounds)


def of_symbols(items: Items) -> Fingerprints:
    kind = biological_kind(count_symbols(items))
    n_items = len(items)

    def learn(sample: Items) -> Background:
        return Background.of(codings.of_symbols(Symbols.of(sample), kind), n_items / len(sample))

    background = items.on_sample(learn, _SAMPLED_ITEMS)
    return _by_chunk(partial(_of_symbols, kind, background), items)


def _of_symbols(kind: str | None, background: Background, chunk: Items) -> Fingerprints:
    packed = Symbols.of(chunk)
    packed.batch.refuse_empty()
    coding = codings.of_symbols(packed, kind)
    # Where there are two strands, their sum is the same whichever of them was given.
    digests = np.zeros(len(chunk), np.uint64)
    np.add.at(digests, coding.owners, _digests(coding.tokens.values, coding.tokens))
    outlines, tracks = np.zeros((len(chunk), 0)), (Track.of(coding, background),)
    return Fingerprints(digests, outlines, Shingles.none(len(chunk)), tracks)


def _unit(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)


def of_series(items: Items) -> Fingerprints:
    n_channels = count_channels(items)
    learn = partial(_series_backgrounds, n_channels, len(items))
    rough_channel, backgrounds = items.on_sample(learn, _SAMPLED_ITEMS)
    return _by_chunk(partial(_of_series, n_channels, rough_channel, backgrounds), items)


def _packed(items: Items, n_channels: int) -> Batch:
    batch = pack_frames(items, n_channels, allow_nan=True)
    batch.refuse_empty()
    return batch


def _series_backgrounds(
    n_channels: int, n_items: int, sample: Items
) -> tuple[int, list[Background]]:
    """From the middle of each sampled item. They are read one at a time, since they may be long."""
    most_rows = max(_SAMPLED_VALUES // (len(sample) * n_channels), 64)
    middles, n_rows = [], 0
    for index in range(len(sample)):
        with numbered([index]):
            values = _packed(sample.select(np.array([index])), n_channels).values
        start = max(len(values) - most_rows, 0) // 2
        middles.append(values[start : start + most_rows].copy())
        n_rows += len(values)
    offsets = running_total([len(middle) for middle in middles])
    batch = Batch(np.concatenate(middles), offsets, offsets)
    channel = codings.roughest_channel(batch)
    scale = n_items / len(sample) * n_rows / offsets[-1]
    return channel, [Background.of(coding, scale) for coding in codings.of_series(batch, channel)]


def _of_series(
    n_channels: int, rough_channel: int, backgrounds: list[Background], chunk: Items
) -> Fingerprints:
    batch = _packed(chunk, n_channels)
    coded = codings.of_series(batch, rough_channel)
    digests = _digests(coded[0].tokens.values, batch)
    tracks = tuple(map(Track.of, coded, backgrounds))
    return Fingerprints(digests, _series_outlines(batch), Shingles.none(len(chunk)), tracks)


def _series_outlines(batch: Batch) -> Array:
    """Each channel's shape in equal spans of time, without its level and its scale."""
    (n_rows, n_channels), lengths = batch.values.shape, np.diff(batch.bounds)
    n_spans = _OUTLINE // min(n_channels, 2)
    cuts = batch.bounds[:-1, None] + np.arange(n_spans) * lengths[:, None] // n_spans
    widths = np.maximum(np.diff(cuts.ravel(), append=n_rows), 1)[:, None]
    observed = ~np.isnan(batch.values)
    values = np.where(observed, batch.values, 0)
    means = _totals(values, batch.bounds) / np.maximum(_totals(observed * 1, batch.bounds), 1)
    values = (values - np.repeat(means, lengths, axis=0)) * observed
    spans = (np.add.reduceat(values, cuts.ravel()) / widths).reshape(len(lengths), n_spans, -1)
    mixing = np.random.default_rng(0).normal(size=(n_channels, _OUTLINE // n_spans))
    mixed = _unit(spans - spans.mean(axis=1, keepdims=True)) @ mixing
    return _unit(mixed.reshape(len(lengths), -1))


def of_descriptors(items: Items) -> Fingerprints:
    n_channels = count_channels(items)
    return _by_chunk(partial(_of_descriptors, n_channels), items, _CHUNK.narrowed(n_channels))


def _of_descriptors(n_channels: int, chunk: Items) -> Fingerprints:
    """The order of the rows counts for nothing."""
    batch = pack_frames(chunk, n_channels, allow_nan=True)
    if np.isnan(batch.values).any():
        batch = batch.with_values(np.nan_to_num(batch.values))
    hashes, lengths = scrambled(codings.row_hashes(batch.values)), np.diff(batch.bounds)
    owners = np.repeat(np.arange(len(chunk)), lengths)
    # Random waves about the item's own mean, in its own scale, sample its characteristic function.
    frequencies = np.random.default_rng(0).normal(0, 3, (n_channels, _OUTLINE)) / n_channels**0.5
    levels, phases = channel_levels(batch.values, batch.bounds), np.empty((len(owners), _OUTLINE))
    for (mean, deviation), ends in zip(levels, pairwise(batch.bounds), strict=True):
        scaled = frequencies / np.where(deviation > 0, deviation, np.inf)[:, None]
        phases[slice(*ends)] = (batch.values[slice(*ends)] - mean) @ scaled
    waves = np.sin(phases.astype(np.float32) + np.arange(_OUTLINE, dtype=np.float32))
    outlines = _unit(_totals(waves.astype(np.float64), batch.bounds))
    shingles = Shingles.of(owners, hashes, np.zeros_like(owners), lengths)
    return Fingerprints(_totals(hashes, batch.bounds), outlines, shingles)


def of_pictures(items: Items) -> Fingerprints:
    return _by_chunk(lambda chunk: _joined(list(LazyItems(_of_picture, chunk))), items)


def _of_picture(picture: object) -> Fingerprints:
    """Crops share shingles, and resized copies share the outline."""
    grey = load_grey(picture, _LARGEST_SIDE)
    small = grey.astype(np.float64)
    for axis, side in enumerate(grey.shape):
        cuts = np.arange(8) * side // 8
        widths = np.expand_dims(np.maximum(np.diff(cuts, append=side), 1), 1 - axis)
        small = np.add.reduceat(small, cuts, axis) / widths
    outline = _unit((small - small.mean()).reshape(1, -1))
    return Fingerprints(_digest(grey), outline, _picture_shingles(grey))


def _picture_shingles(grey: Array) -> Shingles:
    """Stretches of a row, by the angles between their second differences."""
    codes = codings.angle_codes(np.diff(grey.ravel(), 2, prepend=(0, 0)), _ANGLES)
    seen = bits = 1 << codes
    for lag in range(1, _TURNS):
        seen = seen | np.roll(bits, lag)
    # Smooth and flat stretches have few angles, and recur by chance.
    inside = np.arange(grey.size) % grey.shape[1] >= _TURNS + 2
    places = np.flatnonzero((np.bitwise_count(seen) > 4) & inside)
    hashes = hash_stretches(codes.astype(np.uint64), range(_TURNS))[places]
    return Shingles.of(np.zeros_like(places), hashes, places, np.array([grey.size // 4]))


def _digest(item: object) -> Array:
    return np.array([int(joblib.hash(item)[:16], 16)], np.uint64)


def of_anything(items: Items) -> Fingerprints:
    """Items that only a plugin understands are duplicates if they are equal."""

    def of_chunk(chunk: Items) -> Fingerprints:
        digests = np.concatenate(list(map(_digest, chunk)))
        return Fingerprints(digests, np.zeros((len(chunk), 0)), Shingles.none(len(chunk)))

    return _by_chunk(of_chunk, items)
