"""Mutational scans: sequences that each differ little from one consensus."""

from dataclasses import dataclass

import numpy as np

from .._utils.types import Array
from .alphabet import Alphabet
from .batch import Batch
from .collection import Items

GAP = -1
# This fraction of the sequences differ in at most that fraction of the consensus.
_MOST_ITEMS, _MOST_CHANGED = 0.9, 0.2
_FEWEST_MUTANTS = 8
# With more changes in the median sequence, sequences may be copies of one mutant.
_FEW_CHANGES = 5


@dataclass
class Scan:
    """The consensus, and each sequence as `aligned` to it, in the alphabet's codes."""

    alphabet: Alphabet
    consensus: Array
    codes: Array

    @classmethod
    def of(cls, items: Items, alphabet: Alphabet) -> "Scan | None":
        """None unless the items are such sequences."""
        batch, n_letters = alphabet.pack(items), len(alphabet.symbols)
        lengths = np.diff(batch.bounds)
        length = int(np.median(lengths))
        if np.mean(lengths == length) < 0.5:
            return None
        usual = batch.select(np.flatnonzero(lengths == length)).values.reshape(-1, length)
        consensus = np.argmax([(usual == code).sum(axis=0) for code in range(n_letters)], axis=0)
        codes = aligned(batch, consensus)
        counts = np.sum(codes != consensus, axis=1) + np.maximum(lengths - length - 1, 0)
        are_close = np.mean(counts <= max(_MOST_CHANGED * length, 1)) >= _MOST_ITEMS
        if not are_close or len({row.tobytes() for row in usual}) < _FEWEST_MUTANTS:
            return None
        return cls(alphabet, consensus, codes)

    @property
    def changed(self) -> Array:
        return self.codes != self.consensus

    @property
    def text(self) -> str:
        return self.alphabet.decode(self.consensus, as_text=True)

    @property
    def has_few_changes(self) -> bool:
        return bool(np.median(self.changed.sum(axis=1)) <= _FEW_CHANGES)

    def positions(self) -> Array:
        """Where each sequence has its most common change, which its relatives share; or −1."""
        rows, places = np.nonzero(self.changed)
        changes = np.c_[places, self.codes[rows, places]]
        _, numbers, counts = np.unique(changes, axis=0, return_inverse=True, return_counts=True)
        order = np.lexsort((places, -counts[numbers.ravel()], rows))
        mutants, firsts = np.unique(rows[order], return_index=True)
        positions = np.full(len(self.codes), -1)
        positions[mutants] = places[order[firsts]]
        return positions


def aligned(batch: Batch, consensus: Array) -> Array:
    """(items, positions): each sequence's codes at the positions of the consensus."""
    rows = np.empty((batch.n_items, len(consensus)), np.int8)
    for row, codes in zip(rows, np.split(batch.values, batch.bounds[1:-1]), strict=True):
        row[:] = codes if len(codes) == len(consensus) else _with_one_indel(codes, consensus)
    return rows


def _with_one_indel(codes: Array, consensus: Array) -> Array:
    """It lies where most letters then match. `GAP` marks a deletion, or an insertion's place."""
    shared = min(len(codes), len(consensus))
    from_start = np.r_[0, np.cumsum(codes[:shared] == consensus[:shared])]
    to_end = np.r_[0, np.cumsum(codes[::-1][:shared] == consensus[::-1][:shared])][::-1]
    n_before = int(np.argmax(from_start + to_end))
    n_after = shared - n_before
    row = np.full(len(consensus), GAP)
    row[:n_before] = codes[:n_before]
    row[len(row) - n_after :] = codes[len(codes) - n_after :]
    row[min(n_before, len(row) - 1)] = GAP
    return row
