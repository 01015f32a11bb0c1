"""Sequences that agree wherever they overlap: windows of one recording, and mutated copies.

A shared seed proposes a pair and its shift. The pair is linked if it agrees from one end of the
overlap to the other, by more than chance allows. A shared motif, tag or adapter does not.
"""

from typing import NamedTuple

import numpy as np

from .._utils.types import Array
from ..data.batch import ranges, running_total
from ..data.hashing import scrambled
from ..recursions.stretches import UNITS, align_overlaps, compare_seeds
from .tracks import Seeds, Track

# A sequence is linked to an unrelated one about this often.
_FALSE_LINKS = 1e-3
# Of a perfect match's score. In DNA this allows about one difference in five bases.
_LEAST_AGREEMENT = 0.45
_MOST_CANDIDATES, _PLACE_BITS = 6, 20
# A seed is a motif if this many, and this fraction, of the pairs that it proposed disagree.
_FEWEST_REFUTED, _REFUTED_FRACTION = 4, 0.25
# Without traces: the fraction of seeds that is shared, with and without indels, and their number.
_SHARED_WITH_INDELS, _SHARED, _FEWEST_SHARED = 0.1, 0.25, 3
_DRIFT = 0.05


class Overlaps(NamedTuple):
    """Pairs of sequences. The second begins `shifts` steps after the first."""

    pairs: Array
    shifts: Array


class _Candidates(NamedTuple):
    """`anchors` are the places of a shared seed in both sequences.

    Seed `voters[n]` proposed the candidate `votes[n]`.
    """

    pairs: Array
    anchors: Array
    voters: Array
    votes: Array


def find_overlaps(track: Track, n_items: int) -> Overlaps:
    seeds, sequences = track.seeds, track.sequences
    holders = np.repeat(np.arange(len(sequences.owners)), sequences.n_seeds)
    # Within a bucket of equal seeds, neighbours by place are the windows that overlap most.
    places = np.minimum(seeds.starts, (1 << _PLACE_BITS) - 1).astype(np.uint64)
    keys = seeds.hashes >> _PLACE_BITS
    order = np.argsort(keys << _PLACE_BITS | places, kind="stable")
    buckets = np.empty(len(order), np.int64)
    buckets[order] = np.cumsum(np.diff(keys[order], prepend=np.uint64(0)) != 0)
    is_motif = np.bincount(buckets) > max(n_items // 2, 10)
    order = order[~is_motif[buckets[order]]]
    first, second = order[:-1], order[1:]
    proposes = buckets[first] == buckets[second]
    proposes &= sequences.owners[holders[first]] != sequences.owners[holders[second]]
    candidates = _candidates(np.c_[first, second][proposes], holders, seeds.starts)

    pairs, anchors = candidates.pairs, candidates.anchors
    linked, disagree = _verify(track, pairs, anchors, holders, is_motif[buckets])
    voters = buckets[candidates.voters]
    n_proposed = np.bincount(voters, minlength=len(is_motif))
    n_refuted = np.bincount(voters[disagree[candidates.votes]], minlength=len(is_motif))
    refuted = n_refuted >= np.maximum(_REFUTED_FRACTION * n_proposed, _FEWEST_REFUTED)
    if refuted.any():
        masked = (is_motif | refuted)[buckets]
        linked[linked] = _verify(track, pairs[linked], anchors[linked], holders, masked)[0]
    return Overlaps(pairs[linked], anchors[linked, 0] - anchors[linked, 1])


def _candidates(seed_pairs: Array, holders: Array, starts: Array) -> _Candidates:
    """For each sequence the few partners and shifts with most votes, so the work stays linear."""
    pairs, anchors = holders[seed_pairs], starts[seed_pairs].astype(np.int64)
    keys = scrambled((pairs[:, 0] << 32 | pairs[:, 1]).astype(np.uint64))
    keys += (anchors[:, 0] - anchors[:, 1]).astype(np.uint64)
    _, firsts, votes, n_votes = np.unique(keys, True, True, True)
    ranked = np.lexsort((-n_votes, pairs[firsts, 0]))
    proposers = pairs[firsts[ranked], 0]
    chosen = ranked[np.arange(len(ranked)) - proposers.searchsorted(proposers) < _MOST_CANDIDATES]
    numbers = np.full(len(firsts), -1)
    numbers[chosen] = np.arange(len(chosen))
    counted = numbers[votes] >= 0
    return _Candidates(
        pairs[firsts[chosen]],
        anchors[firsts[chosen]],
        seed_pairs[counted, 0],
        numbers[votes[counted]],
    )


def _verify(
    track: Track, pairs: Array, anchors: Array, holders: Array, masked: Array
) -> tuple[Array, Array]:
    """Which pairs are linked, and which disagree. The `masked` seeds are no evidence."""
    sequences, shifts = track.sequences, anchors[:, 0] - anchors[:, 1]
    starts = np.maximum(sequences.starts[pairs[:, 0]], sequences.starts[pairs[:, 1]] + shifts)
    stops = np.minimum(sequences.stops[pairs[:, 0]], sequences.stops[pairs[:, 1]] + shifts)
    agree, significant = np.zeros((2, len(pairs)), bool)
    traced = (sequences.n_traced[pairs] > 0).all(axis=1)
    if traced.any():
        agree[traced], significant[traced] = _by_alignment(
            track, pairs[traced], anchors[traced], holders, masked
        )
    if not traced.all():
        geometry = np.c_[shifts, starts, stops, sequences.strides[pairs].max(axis=1)]
        agree[~traced], significant[~traced] = _by_seeds(
            track, pairs[~traced], geometry[~traced], holders, masked
        )
    shorter = (sequences.stops - sequences.starts)[pairs].min(axis=1)
    long_enough = stops - starts >= track.tolerance.least_overlap * shorter
    return agree & significant & long_enough, ~agree


def _by_alignment(
    track: Track, pairs: Array, anchors: Array, holders: Array, masked: Array
) -> tuple[Array, Array]:
    tokens, surprises, lenient = track.trace
    offsets, tolerance = running_total(track.sequences.n_traced), track.tolerance
    masked = masked & (track.sequences.n_traced[holders] > 0)
    if masked.any():
        origins, surprises = offsets[holders[masked]], surprises.copy()
        starts, stops = origins + track.seeds.starts[masked], origins + track.seeds.stops[masked]
        surprises[ranges(starts, stops)[0]] = 0
    mismatch = int(UNITS * tolerance.mismatch)
    scores, perfect = align_overlaps(
        (tokens, surprises, lenient), offsets, pairs, anchors, mismatch, tolerance.band
    )
    # A score is a log-likelihood ratio, so chance reaches s at one of N places with P < N exp(−s).
    needed = UNITS * np.log(track.n_tokens / _FALSE_LINKS)
    return scores >= _LEAST_AGREEMENT * perfect, scores >= needed


def _by_seeds(
    track: Track, pairs: Array, geometry: Array, holders: Array, masked: Array
) -> tuple[Array, Array]:
    """Long sequences agree if they share many of their seeds, all along the overlap."""
    seeds = Seeds(*(values[~masked] for values in track.seeds))
    offsets = holders[~masked].searchsorted(np.arange(len(track.sequences.owners) + 1))
    drift, fraction = (_DRIFT, _SHARED_WITH_INDELS) if track.tolerance.band else (0.0, _SHARED)
    n_seeds, n_shared, spread, length = compare_seeds(
        tuple(seeds), offsets, pairs, geometry, drift
    ).T
    agree = (n_shared >= fraction * n_seeds) & (2 * spread >= geometry[:, 2] - geometry[:, 1])
    # Seeds that lie on top of one another are one piece of evidence.
    apart = spread * n_shared >= _FEWEST_SHARED * length
    return agree, apart & (n_shared >= _FEWEST_SHARED)
