"""What is kept of coded sequences: a few seeds of each, and the tokens of the short ones.

A seed is the hash of a stretch that is too surprising to recur often by chance. It is short in
noise and long in a sparse binary series.
"""

from typing import NamedTuple

import numpy as np

from .._utils.types import Array
from ..data.batch import ranges, running_total, span_of
from ..data.hashing import scrambled
from ..recursions.stretches import N_CELLS, UNITS, count_contexts, find_seeds, find_surprises
from .codings import Coding, Tolerance

_LONGEST_TRACE = 1024
# A sequence with no trace is judged by its seeds alone, and so keeps more.
_MOST_SEEDS, _MOST_SEEDS_IF_LONG = 64, 256
# In nats beyond the log of the number of tokens: about one seed in twenty recurs by chance.
_SEED_MARGIN = 3.0
# Near-duplicates make every rare context look certain, so only the common ones predict.
_CONTEXT_FRACTION, _FEWEST_CONTEXTS = 1 / 64, 8.0


class Sequences(NamedTuple):
    """Between `starts` and `stops` a sequence is not padding. It keeps one in `strides` seeds."""

    owners: Array
    starts: Array
    stops: Array
    strides: Array
    n_seeds: Array
    n_traced: Array


class Seeds(NamedTuple):
    hashes: Array
    starts: Array
    stops: Array


class Trace(NamedTuple):
    tokens: Array
    surprises: Array
    lenient: Array


class Background(NamedTuple):
    """The counts of a Markov model of the tokens, and about how many the whole collection has.

    A context predicts the next token if its count is at least `common`.
    """

    counts: Array
    common: float
    n_tokens: float

    @classmethod
    def of(cls, sample: Coding, scale: float) -> "Background":
        """`scale` is the size of the collection over that of the sample."""
        counts = np.zeros((2, N_CELLS), np.int32)
        count_contexts(sample.changes, sample.blank, counts)
        # The commonest symbol is left out, so that the few events of a sparse series still predict.
        n_events = float(counts[0, 0] - counts[1].max())
        common = max(_CONTEXT_FRACTION * n_events, _FEWEST_CONTEXTS)
        return cls(counts, common, scale * len(sample.blank))


class Track(NamedTuple):
    """The seeds and traces lie end to end, in the order of the sequences."""

    sequences: Sequences
    seeds: Seeds
    trace: Trace
    levels: Array | None
    tolerance: Tolerance
    n_tokens: float

    @property
    def holders(self) -> Array:
        """Each seed's sequence."""
        return np.repeat(np.arange(len(self.sequences.owners)), self.sequences.n_seeds)

    @property
    def offsets(self) -> Array:
        """They delimit the sequences' traces."""
        return running_total(self.sequences.n_traced)

    @classmethod
    def of(cls, coding: Coding, background: Background) -> "Track":
        batch = coding.tokens
        lengths = batch.sequence_lengths
        surprises = np.zeros(len(coding.changes), np.uint8)
        find_surprises(
            coding.changes, coding.blank, background.counts, background.common, surprises
        )
        needed = int(UNITS * (np.log(background.n_tokens) + _SEED_MARGIN))
        seeds, n_seeds, strides = _seeds(batch.values, surprises, batch.offsets, needed)
        short = lengths <= _LONGEST_TRACE
        rows = np.repeat(short, lengths)
        trace = Trace(batch.values[rows].astype(np.uint16), surprises[rows], coding.lenient[rows])
        starts, stops = _unpadded(coding.lenient, batch.offsets)
        n_traced = np.where(short, lengths, 0)
        sequences = Sequences(coding.owners, starts, stops, strides, n_seeds, n_traced)
        levels = None if coding.levels is None else coding.levels[rows]
        return cls(sequences, seeds, trace, levels, coding.tolerance, background.n_tokens)

    @classmethod
    def joined(cls, parts: list["Track"], owners: Array) -> "Track":
        """One track, in the order of `owners`, which holds the item of each part's sequences."""
        sequences = Sequences(*_end_to_end([part.sequences for part in parts]))
        order = np.argsort(owners, kind="stable")
        seed_rows, trace_rows = (
            ranges(offsets[order], offsets[order + 1])[0]
            for offsets in map(running_total, (sequences.n_seeds, sequences.n_traced))
        )
        levels = [part.levels for part in parts if part.levels is not None]
        return cls(
            Sequences(*(values[order] for values in sequences._replace(owners=owners))),
            Seeds(*(values[seed_rows] for values in _end_to_end([part.seeds for part in parts]))),
            Trace(*(values[trace_rows] for values in _end_to_end([part.trace for part in parts]))),
            np.concatenate(levels)[trace_rows] if levels else None,
            parts[0].tolerance,
            parts[0].n_tokens,
        )


def _end_to_end(parts: list[tuple[Array, ...]]) -> list[Array]:
    return [np.concatenate(field) for field in zip(*parts, strict=True)]


def strides_for(counts: Array, most: int | Array) -> Array:
    """Powers of two, so that hashes kept at one stride are also kept at each smaller one."""
    return 2 ** np.ceil(np.log2(np.maximum(counts / most, 1))).astype(np.int64)


def _seeds(
    tokens: Array, surprises: Array, offsets: Array, needed: int
) -> tuple[Seeds, Array, Array]:
    """The choice goes by the hash, so two sequences keep the same of the seeds that they share."""
    hashes, lengths = np.zeros(len(tokens), np.uint64), np.zeros(len(tokens), np.int32)
    find_seeds(tokens, surprises, offsets, needed, hashes, lengths)
    rows = np.flatnonzero(lengths)
    counts = np.diff(rows.searchsorted(offsets))
    most = np.where(np.diff(offsets) > _LONGEST_TRACE, _MOST_SEEDS_IF_LONG, _MOST_SEEDS)
    strides = strides_for(counts, most)
    hashes = scrambled(hashes[rows])
    kept = hashes & np.repeat(strides - 1, counts).astype(np.uint64) == 0
    rows, hashes = rows[kept], hashes[kept]
    sequence = span_of(offsets, rows)
    order = np.lexsort((hashes, sequence))
    # A stretch that recurs within one sequence is periodic, and so says nothing of its source.
    repeats = (np.diff(hashes[order]) == 0) & (np.diff(sequence[order]) == 0)
    if repeats.any():
        order = order[~(np.r_[repeats, False] | np.r_[False, repeats])]
    rows, sequence = rows[order], sequence[order]
    stops = (rows + 1 - offsets[sequence]).astype(np.int32)
    n_seeds = np.bincount(sequence, minlength=len(counts))
    return Seeds(hashes[order], stops - lengths[rows], stops), n_seeds, strides


def _unpadded(lenient: Array, offsets: Array) -> tuple[Array, Array]:
    """Where each sequence's first and last firm tokens lie, or its ends if it has none."""
    firm = np.flatnonzero(~lenient)
    bounds = firm.searchsorted(offsets)
    starts, stops = offsets[:-1].copy(), offsets[1:].copy()
    has_firm = np.diff(bounds) > 0
    starts[has_firm] = firm[bounds[:-1][has_firm]]
    stops[has_firm] = firm[bounds[1:][has_firm] - 1] + 1
    return starts - offsets[:-1], stops - offsets[:-1]
