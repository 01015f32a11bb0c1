"""Mutational scans: sequences of one length that each differ little from one consensus."""

from dataclasses import dataclass

import numpy as np

from .._utils.types import Array
from .alphabet import Alphabet
from .batch import Batch
from .collection import Items

GAP = -1
# This fraction of the sequences have the usual length, and differ in at most that fraction of it.
_MOST_ITEMS, _MOST_CHANGED = 0.9, 0.2
_FEWEST_MUTANTS = 8
# With more changes in the median sequence, sequences may be copies of one mutant.
_FEW_CHANGES = 5


@dataclass
class Scan:
    """`consensus` is in codes, and `changed` marks where each sequence differs from it."""

    alphabet: Alphabet
    consensus: Array
    changed: Array

    @classmethod
    def of(cls, items: Items, alphabet: Alphabet) -> "Scan | None":
        """None unless the items are such sequences."""
        batch, n_letters = alphabet.pack(items), len(alphabet.symbols)
        lengths = np.diff(batch.bounds)
        length = int(np.median(lengths))
        if np.mean(lengths == length) < _MOST_ITEMS:
            return None
        usual = batch.select(np.flatnonzero(lengths == length)).values.reshape(-1, length)
        consensus = np.argmax([(usual == code).sum(axis=0) for code in range(n_letters)], axis=0)
        changed = differences(aligned(batch, consensus), consensus, n_letters)
        counts = changed.sum(axis=1)
        are_close = np.mean(counts <= max(_MOST_CHANGED * length, 1)) >= _MOST_ITEMS
        if not are_close or len({row.tobytes() for row in usual}) < _FEWEST_MUTANTS:
            return None
        return cls(alphabet, consensus, changed)

    @property
    def text(self) -> str:
        return self.alphabet.decode(self.consensus, as_text=True)

    @property
    def has_few_changes(self) -> bool:
        return bool(np.median(self.changed.sum(axis=1)) <= _FEW_CHANGES)

    def positions(self) -> Array:
        """For each sequence, the most often changed of its changed positions; −1 if it has none."""
        by_frequency = np.argsort(-self.changed.sum(axis=0), kind="stable")
        chosen = by_frequency[self.changed[:, by_frequency].argmax(axis=1)]
        return np.where(self.changed.any(axis=1), chosen, -1)


def differences(codes: Array, consensus: Array, n_letters: int) -> Array:
    """A code that may stand for several letters is no evidence of a change."""
    return (codes != consensus) & (codes < n_letters)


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
