"""Small summaries of each item, from which copies can be told without the items.

A shingle is the hash of a short stretch, long enough not to recur by chance. Items that share many
overlap. An outline is the whole item in 64 numbers, which a little jitter hardly moves.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import joblib
import numpy as np

from ..._utils.types import Array
from ...data.alphabet import biological_kind
from ...data.batch import Batch, span_of
from ...data.chunks import ChunkSize
from ...data.collection import Items, LazyItems
from ...data.frames import count_channels, pack_frames
from ...data.hashing import hash_stretches, hash_tokens, scrambled
from ...data.symbols import Symbols, count_symbols
from ...image.pictures import load_grey

_MOST_SHINGLES = 128
_OUTLINE = 64
# In nats: two stretches of symbols are equal by chance about once in 200 million.
_SURPRISE = 19
# A stretch of a series is this many turns, each one of 16 angles.
_TURNS, _ANGLES = 8, 16
_SHINGLED_CHANNELS, _LARGEST_SIDE = 4, 640
_CHUNK = ChunkSize(1 << 18, 4096)
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


class Fingerprints(NamedTuple):
    """An item keeps about one in `strides` of its `sizes` shingles, at their `places` in it."""

    digests: Array
    outlines: Array
    sizes: Array
    strides: Array
    owners: Array
    shingles: Array
    places: Array


def _joined(parts: list[Fingerprints], order: Array | None = None) -> Fingerprints:
    """The parts end to end or, if `order` holds their items' positions, in the order of those."""
    firsts = np.cumsum([0, *(len(part.digests) for part in parts)])
    moved = [p._replace(owners=p.owners + first) for p, first in zip(parts, firsts, strict=False)]
    whole = Fingerprints(*map(np.concatenate, zip(*moved, strict=True)))
    if order is None:
        return whole
    by_item = (values[np.argsort(order)] for values in whole[:4])
    return Fingerprints(*by_item, order[whole.owners], *whole[5:])  # type: ignore[call-arg]


def _by_chunk(function: Callable[[Items], Fingerprints], items: Items) -> Fingerprints:
    def of_part(part: Items) -> Fingerprints:
        indices, found = zip(*part.map(function, _CHUNK), strict=True)
        return _joined(list(found), np.concatenate(indices))

    return items.reduce(of_part, _joined)


def _thinned(
    digests: Array, outlines: Array, owners: Array, shingles: Array, places: Array, fewest: Array
) -> Fingerprints:
    """The choice goes by the hash, so two items keep the same of the shingles that they share."""
    sizes = np.maximum(np.bincount(owners, minlength=len(digests)), fewest)
    strides = 2 ** np.ceil(np.log2(np.maximum(sizes / _MOST_SHINGLES, 1))).astype(np.uint64)
    kept = shingles & (strides[owners] - 1) == 0
    return Fingerprints(
        digests, outlines.astype(np.float32), sizes, strides,
        owners[kept], shingles[kept], places[kept].astype(np.int32),
    )  # fmt: skip


def _totals(values: Array, bounds: Array) -> Array:
    """Sums between bounds, which may be equal."""
    sums = np.add.reduceat(np.pad(values, [(0, 1)] + [(0, 0)] * (values.ndim - 1)), bounds[:-1])
    sums[bounds[1:] == bounds[:-1]] = 0
    return sums


def _row_hashes(values: Array) -> Array:
    bits = (np.asarray(values, np.float64) + 0.0).view(np.uint64)
    return scrambled(scrambled(bits + np.arange(bits.shape[1], dtype=np.uint64)).sum(axis=1))


def _digests(hashes: Array, batch: Batch, positions: Array) -> Array:
    return _totals(scrambled(hashes + positions.astype(np.uint64)), batch.bounds)


def of_symbols(items: Items) -> Fingerprints:
    counts = count_symbols(items)
    shares = np.array(list(counts.values())) / counts.total()
    length = int(np.clip(np.ceil(_SURPRISE / (1e-9 - np.log(shares @ shares))), 3, 64))
    return _by_chunk(partial(_of_symbols, length, biological_kind(counts)), items)


def _of_symbols(length: int, kind: str | None, chunk: Items) -> Fingerprints:
    packed = Symbols.of(chunk)
    batch, (used, codes) = packed.batch, packed.used()
    tokens = [str(symbol).upper() if kind else symbol for symbol in used]
    bases = [token.replace("U", "T") for token in tokens] if kind in ("dna", "rna") else None
    forward, places = hash_tokens(bases or tokens)[codes], batch.positions()
    left = np.repeat(np.diff(batch.offsets), np.diff(batch.offsets)) - 1 - places
    digests, shingles = _digests(forward, batch, places), hash_stretches(forward, range(length))
    # A masked stretch is the same in every sequence.
    masked = np.isin(tokens, ["N", "X"] if bases else ["X"])[codes] if kind else places < 0
    whole = np.convolve(masked, np.ones(length, int))[: len(masked)] == 0
    rows = np.flatnonzero(whole & (places >= length - 1))
    shingles, places = shingles[rows], places[rows]
    if bases:
        # Of a stretch and its reverse complement, the one with the smaller hash stands for both.
        backward = hash_tokens([base.translate(_COMPLEMENT) for base in bases])[codes]
        digests = np.minimum(digests, _digests(backward, batch, left))
        other = hash_stretches(backward, range(length - 1, -1, -1))[rows]
        places = np.where(other < shingles, left[rows] + length - 1, places)
        shingles = np.minimum(shingles, other)
    outlines, owners = np.zeros((len(chunk), 0)), span_of(batch.bounds, rows)
    return _thinned(digests, outlines, owners, shingles, places, chunk.lengths // 2)


def _turns(batch: Batch) -> tuple[Array, Array]:
    """The rows at which a telling stretch of one channel ends, and those stretches' hashes.

    Angles between successive second differences follow the finest detail, whatever the level and
    the scale. The bins are turned so that the ratios of small integers do not lie on an edge.
    """
    bends = np.nan_to_num(np.diff(batch.values, 2, prepend=(0, 0))).astype(np.float32)
    angles = np.arctan2(bends, np.roll(bends, 1)) * (_ANGLES / (2 * np.pi)) + 0.47
    codes = np.floor(angles).astype(np.int64) % _ANGLES
    seen = bits = 1 << codes
    for lag in range(1, _TURNS):
        seen = seen | np.roll(bits, lag)
    # Smooth and flat stretches have few angles, and recur by chance.
    rows = np.flatnonzero((np.bitwise_count(seen) > 4) & (batch.positions() >= _TURNS + 2))
    return rows, hash_stretches(codes.astype(np.uint64), range(_TURNS))[rows]


def _unit(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)


def of_series(items: Items) -> Fingerprints:
    return _by_chunk(partial(_of_series, count_channels(items)), items)


def _of_series(n_channels: int, chunk: Items) -> Fingerprints:
    batch = pack_frames(chunk, n_channels, allow_nan=True)
    batch.refuse_empty()
    channels = np.unique(np.linspace(0, n_channels - 1, _SHINGLED_CHANNELS).astype(int))
    turns = [_turns(batch.with_values(batch.values[:, channel])) for channel in channels]
    rows, shingles = map(np.concatenate, zip(*turns, strict=True))
    places, lengths = batch.positions(), chunk.lengths
    # Each channel's course in equal spans of time, without its level and its scale.
    n_spans = _OUTLINE // min(n_channels, 2)
    cuts = batch.bounds[:-1, None] + np.arange(n_spans) * lengths[:, None] // n_spans
    widths = np.maximum(np.diff(cuts.ravel(), append=len(places)), 1)[:, None]
    values = np.nan_to_num(batch.values - np.repeat(batch.values[batch.bounds[:-1]], lengths, 0))
    spans = (np.add.reduceat(values, cuts.ravel()) / widths).reshape(len(chunk), n_spans, -1)
    mixing = np.random.default_rng(0).normal(size=(n_channels, _OUTLINE // n_spans))
    outlines = _unit(
        (_unit(spans - spans.mean(axis=1, keepdims=True)) @ mixing).reshape(len(chunk), -1)
    )
    digests = _digests(_row_hashes(batch.values), batch, places)
    return _thinned(
        digests, outlines, span_of(batch.bounds, rows), shingles, places[rows], lengths // 2
    )


def of_descriptors(items: Items) -> Fingerprints:
    return _by_chunk(partial(_of_descriptors, count_channels(items)), items)


def _of_descriptors(n_channels: int, chunk: Items) -> Fingerprints:
    """The order of the rows counts for nothing."""
    batch = pack_frames(chunk, n_channels)
    hashes, lengths = _row_hashes(batch.values), np.diff(batch.bounds)
    owners, counts = np.repeat(np.arange(len(chunk)), lengths), np.maximum(lengths, 1)[:, None]
    # Random waves about the item's own mean, in its own scale, sample its characteristic function.
    centred = batch.values - (_totals(batch.values, batch.bounds) / counts)[owners]
    centred /= np.sqrt(_totals(centred**2, batch.bounds) / counts * n_channels + 1e-300)[owners]
    phases = centred @ np.random.default_rng(0).normal(0, 3, (n_channels, _OUTLINE))
    waves = np.sin(phases.astype(np.float32) + np.arange(_OUTLINE, dtype=np.float32))
    outlines = _unit(_totals(waves.astype(np.float64), batch.bounds))
    return _thinned(_totals(hashes, batch.bounds), outlines, owners, hashes, 0 * owners, lengths)


def of_pictures(items: Items) -> Fingerprints:
    return _by_chunk(lambda chunk: _joined(list(LazyItems(_of_picture, chunk))), items)


def _of_picture(picture: object) -> Fingerprints:
    """Each row of pixels is a series, so crops share shingles; resized copies share the outline."""
    grey = load_grey(picture, _LARGEST_SIDE)
    batch = Batch(
        grey.ravel(), np.arange(0, grey.size + 1, grey.shape[1]), np.array([0, grey.size])
    )
    rows, shingles = _turns(batch)
    small = grey.astype(np.float64)
    for axis, side in enumerate(grey.shape):
        cuts = np.arange(8) * side // 8
        widths = np.expand_dims(np.maximum(np.diff(cuts, append=side), 1), 1 - axis)
        small = np.add.reduceat(small, cuts, axis) / widths
    outline, digest = _unit((small - small.mean()).reshape(1, -1)), _digest(grey)
    return _thinned(digest, outline, 0 * rows, shingles, rows, np.array([grey.size // 4]))


def _digest(item: object) -> Array:
    return np.array([int(joblib.hash(item)[:16], 16)], np.uint64)


def of_anything(items: Items) -> Fingerprints:
    """Items that only a plugin understands are copies if they are equal."""

    def of_chunk(chunk: Items) -> Fingerprints:
        digests, none = np.concatenate(list(map(_digest, chunk))), np.zeros(0, np.int64)
        outlines = np.zeros((len(chunk), 0))
        return _thinned(digests, outlines, none, none.astype(np.uint64), none, chunk.lengths)

    return _by_chunk(of_chunk, items)
