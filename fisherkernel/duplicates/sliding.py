"""Windows in their order, even where one overlap is too short, plain or noisy to prove itself.

If most items end as the next begins, for one size of overlap, that is no chance. The same pairs in
reverse order show how often chance does it.
"""

from itertools import product

import numpy as np

from .._utils.types import Array
from ..recursions.stretches import tail_correlations, tails_match_heads
from .overlaps import Overlaps
from .tracks import Track

# Of the inspected pairs, this fraction and this number must overlap.
_FRACTION, _FEWEST, _INSPECTED_PAIRS = 0.4, 12, 48
# How many times more often, or more closely, they must agree than in reverse order.
_CONTRAST = 8
# Bounds on 1 − correlation: for any pair, and as a multiple of a typical pair's.
_LARGEST_RESIDUAL, _TIMES_TYPICAL, _ROUNDING = 0.1, 20, 1e-6
_FEWEST_CORRELATED = 8


def sliding_windows(tracks: tuple[Track, ...]) -> Overlaps:
    """By the first of the tracks that shows them, and failing that by correlation."""
    sequences = tracks[0].sequences
    firsts = np.unique(sequences.owners, return_index=True)[1]
    pairs = np.c_[firsts[:-1], firsts[1:]]
    pairs = pairs[(sequences.n_traced[pairs] > 0).all(axis=1)]
    if len(pairs) >= _FEWEST:
        inspected = pairs[np.random.default_rng(0).permutation(len(pairs))[:_INSPECTED_PAIRS]]
        lengths = sequences.n_traced[inspected]
        shortest = int(tracks[0].tolerance.least_overlap * np.median(lengths))
        sizes = np.arange(max(shortest, 2), max(lengths.max(), 3))
        for test, track in product((_equal, _correlated), tracks):
            if windows := test(track, pairs, inspected, sizes):
                overlapping, size = windows
                return Overlaps(overlapping, sequences.n_traced[overlapping[:, 0]] - size)
    return Overlaps(pairs[:0], firsts[:0])


def _equal(track: Track, pairs: Array, inspected: Array, sizes: Array) -> tuple[Array, int] | None:
    """The pairs whose ends have equal tokens, and the size of their overlap."""

    def match(pairs: Array, sizes: Array) -> Array:
        matches, blank_head = np.zeros((len(pairs), len(sizes)), bool), track.tolerance.blank_head
        tails_match_heads(track.trace.tokens, blank_head, track.offsets, pairs, sizes, matches)
        return matches

    forward, backward = match(inspected, sizes), match(inspected[:, ::-1].copy(), sizes)
    n_forward, n_backward = (forward & ~backward).sum(axis=0), (backward & ~forward).sum(axis=0)
    best = int(np.argmax(n_forward - n_backward))
    if n_forward[best] < max(_FRACTION * len(inspected), _FEWEST, _CONTRAST * n_backward[best]):
        return None
    return pairs[match(pairs, sizes[[best]])[:, 0]], int(sizes[best])


def _correlated(
    track: Track, pairs: Array, inspected: Array, sizes: Array
) -> tuple[Array, int] | None:
    """The pairs whose ends are equal but for level, scale and a little noise, and the size."""
    sizes = sizes[sizes >= _FEWEST_CORRELATED]
    if track.levels is None or not len(sizes):
        return None

    def residuals(pairs: Array, sizes: Array) -> Array:
        correlations = np.zeros((len(pairs), len(sizes)))
        tail_correlations(track.levels, track.offsets, pairs, sizes, correlations)
        return 1 - correlations

    typical = np.quantile(residuals(inspected, sizes), _FRACTION, axis=0)
    size, residual = sizes[[typical.argmin()]], typical.min() + _ROUNDING
    by_chance = np.quantile(residuals(inspected[:, ::-1].copy(), size), _FRACTION / 2)
    if residual > min(_LARGEST_RESIDUAL / 2, by_chance / _CONTRAST):
        return None
    limit = min(_TIMES_TYPICAL * residual, _LARGEST_RESIDUAL)
    return pairs[residuals(pairs, size)[:, 0] <= limit], int(size[0])
