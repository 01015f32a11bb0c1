"""Sequences that agree wherever they overlap: windows of one recording, and mutants.

A shared seed proposes a pair and its shift. The pair is linked if it agrees from one end of the
overlap to the other, by more than chance allows. A shared motif, tag or adapter does not.
"""

from typing import NamedTuple

import numpy as np

from .._utils.types import Array
from ..data.batch import ranges
from ..data.hashing import scrambled
from ..recursions.stretches import UNITS, align_overlaps, compare_seeds
from .tracks import Track

# A sequence is linked to an unrelated one about this often.
_FALSE_LINKS = 1e-3
# Of a perfect match's score. In DNA this allows about one difference in five bases.
_LEAST_AGREEMENT = 0.45
_MOST_CANDIDATES = 6
_PLACE_BITS = 20
# A seed is a motif if this many, and this fraction, of the pairs that it proposed disagree.
_FEWEST_REFUTED, _REFUTED_FRACTION = 4, 0.25
# Without traces: the fraction of seeds that is shared, with and without indels, and their number.
_SHARED_WITH_INDELS, _SHARED, _FEWEST_SHARED = 0.1, 0.25, 3
_DRIFT = 0.05


class Overlaps(NamedTuple):
    """Pairs of sequences. The second begins `shifts` steps after the first."""

    pairs: Array
    shifts: Array


def find_overlaps(track: Track, n_items: int) -> Overlaps:
    seeds = track.seeds
    # Within a bucket of equal seeds, neighbours by place are the windows that overlap most.
    places = np.minimum(seeds.starts, (1 << _PLACE_BITS) - 1).astype(np.uint64)
    keys = seeds.hashes >> _PLACE_BITS
    order = np.argsort(keys << _PLACE_BITS | places, kind="stable")
    buckets = np.empty(len(order), np.int64)
    buckets[order] = np.cumsum(np.diff(keys[order], prepend=np.uint64(0)) != 0)
    is_motif = np.bincount(buckets) > max(n_items // 2, 10)
    order = order[~is_motif[buckets[order]]]
    first, second = order[:-1], order[1:]
    owners = track.sequences.owners[track.holders]
    proposes = (buckets[first] == buckets[second]) & (owners[first] != owners[second])
    proposals = np.c_[first, second][proposes]
    pairs, anchors = track.holders[proposals], seeds.starts[proposals].astype(np.int64)
    candidates, votes = _candidates(pairs, anchors)
    pairs, anchors = pairs[candidates], anchors[candidates]

    linked, disagree = _verify(track, pairs, anchors, is_motif[buckets])
    voters = buckets[proposals[votes >= 0, 0]]
    n_proposed = np.bincount(voters, minlength=len(is_motif))
    n_refuted = np.bincount(voters[disagree[votes[votes >= 0]]], minlength=len(is_motif))
    refuted = n_refuted >= np.maximum(_REFUTED_FRACTION * n_proposed, _FEWEST_REFUTED)
    if refuted.any():
        masked = (is_motif | refuted)[buckets]
        linked[linked] = _verify(track, pairs[linked], anchors[linked], masked)[0]
    return Overlaps(pairs[linked], anchors[linked, 0] - anchors[linked, 1])


def _candidates(pairs: Array, anchors: Array) -> tuple[Array, Array]:
    """The proposals that are verified, and which of them each proposal votes for, or −1.

    `anchors` are the places of the shared seed in both sequences of a pair. Each sequence keeps
    the few partners and shifts with most votes, so the work stays linear.
    """
    keys = scrambled((pairs[:, 0] << 32 | pairs[:, 1]).astype(np.uint64))
    keys += (anchors[:, 0] - anchors[:, 1]).astype(np.uint64)
    _, firsts, votes, n_votes = np.unique(keys, True, True, True)
    ranked = np.lexsort((-n_votes, pairs[firsts, 0]))
    proposers = pairs[firsts[ranked], 0]
    chosen = ranked[np.arange(len(ranked)) - proposers.searchsorted(proposers) < _MOST_CANDIDATES]
    numbers = np.full(len(firsts), -1)
    numbers[chosen] = np.arange(len(chosen))
    return firsts[chosen], numbers[votes]


def _verify(track: Track, pairs: Array, anchors: Array, masked: Array) -> tuple[Array, Array]:
    """Which pairs are linked, and which disagree. The `masked` seeds are no evidence."""
    sequences = track.sequences
    shifts = anchors[:, 0] - anchors[:, 1]
    starts = np.maximum(sequences.starts[pairs[:, 0]], sequences.starts[pairs[:, 1]] + shifts)
    stops = np.minimum(sequences.stops[pairs[:, 0]], sequences.stops[pairs[:, 1]] + shifts)
    verdicts = np.zeros((2, len(pairs)), bool)
    traced = (sequences.n_traced[pairs] > 0).all(axis=1)
    if traced.any():
        verdicts[:, traced] = _by_alignment(track, pairs[traced], anchors[traced], masked)
    if not traced.all():
        geometry = np.c_[shifts, starts, stops, sequences.strides[pairs].max(axis=1)]
        verdicts[:, ~traced] = _by_seeds(track, pairs[~traced], geometry[~traced], masked)
    agree, significant = verdicts
    shorter = (sequences.stops - sequences.starts)[pairs].min(axis=1)
    long_enough = stops - starts >= track.tolerance.least_overlap * shorter
    return agree & significant & long_enough, ~agree


def _by_alignment(track: Track, pairs: Array, anchors: Array, masked: Array) -> tuple[Array, Array]:
    """Whether each pair agrees, and whether it does so by more than chance allows."""
    tokens, surprises, lenient = track.trace
    masked = masked & (track.sequences.n_traced[track.holders] > 0)
    if masked.any():
        origins = track.offsets[track.holders[masked]]
        starts, stops = origins + track.seeds.starts[masked], origins + track.seeds.stops[masked]
        surprises = surprises.copy()
        surprises[ranges(starts, stops)[0]] = 0
    mismatch = int(UNITS * track.tolerance.mismatch)
    scores, perfect = np.zeros((2, len(pairs)), np.int64)
    trace = tokens, surprises, lenient
    cells = np.empty((2, 2 * track.tolerance.band + 3), np.int64)
    align_overlaps(trace, track.offsets, pairs, anchors, mismatch, cells, scores, perfect)
    # A score is a log-likelihood ratio, so chance reaches s at one of N places with P < N exp(−s).
    needed = UNITS * np.log(track.n_tokens / _FALSE_LINKS)
    return scores >= _LEAST_AGREEMENT * perfect, scores >= needed


def _by_seeds(track: Track, pairs: Array, geometry: Array, masked: Array) -> tuple[Array, Array]:
    """Long sequences agree if they share many of their seeds, all along the overlap."""
    seeds = tuple(values[~masked] for values in track.seeds)
    offsets = track.holders[~masked].searchsorted(np.arange(len(track.sequences.owners) + 1))
    drift, fraction = (_DRIFT, _SHARED_WITH_INDELS) if track.tolerance.band else (0.0, _SHARED)
    tallies = np.zeros((len(pairs), 4), np.int64)
    compare_seeds(seeds, offsets, pairs, geometry, drift, tallies)
    n_seeds, n_shared, spread, length = tallies.T
    agree = (n_shared >= fraction * n_seeds) & (2 * spread >= geometry[:, 2] - geometry[:, 1])
    # Seeds that lie on top of one another are one piece of evidence.
    apart = spread * n_shared >= _FEWEST_SHARED * length
    return agree, apart & (n_shared >= _FEWEST_SHARED)
