"""Probability matrices of the sites that one class has more often than the others.

A motif starts from a k-mer whose excess is beyond chance. Then, in turn, each sequence's best site
is found, the threshold that best tells the class from the rest is chosen, and the matrix is counted
from the class's sites above it. Those sites are masked before the next motif is sought.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy
from scipy.stats import chi2

from ..._utils.types import Array
from ...data.batch import Batch, ranges, running_total

# By the size of the alphabet: the lengths of the seeds, and the most columns of a motif.
_SEEDS = {4: (4, 6, 8), 20: (3, 4)}
_WIDEST = {4: 24, 20: 15}
_ROUNDS = 6
# Noise gives a seed in fewer than one in this many fits.
_FALSE_ALARMS = 100
# A column at the edge stays if it has this many nats, and chance gives as many this rarely.
_LEAST_INFORMATION, _EDGE_CHANCE = 0.08, 1e-3
_MASKED_SCORE = -100.0


class Sites(NamedTuple):
    """`rows` is (sites, width), into the batch's values, with a site for each of `owners`."""

    label: int
    matrix: Array
    owners: Array
    rows: Array


def complement(codes: Array) -> Array:
    """In the order A, C, G, T, the complement of the code c is 3 − c. Other codes stay."""
    return np.where(codes < 4, 3 - codes, codes)


def kmer_numbers(columns: Iterable[Array], size: int) -> tuple[Array, Array]:
    """The k columns of codes as the digits of a number; and whether they are all plain letters."""
    numbers, whole = np.zeros(1, np.int64), np.ones(1, bool)
    for column in columns:
        numbers = numbers * size + column
        whole = whole & (column < size)
    return numbers, whole


class SiteFinder:
    """`members` is (items, classes). With `both_strands`, the codes are those of A, C, G and T."""

    def __init__(self, batch: Batch, members: Array, size: int, both_strands: bool) -> None:
        self.members, self.size, self.width = members, size, _WIDEST[size]
        # Each item is followed by a gap, and by its reverse complement if that counts.
        gap = np.full(self.width, -1)
        items = np.split(np.arange(len(batch.values)), batch.bounds[1:-1])
        pieces = [np.r_[gap, r, gap, r[::-1]] if both_strands else np.r_[gap, r] for r in items]
        self.bounds = running_total(list(map(len, pieces)))
        self.sources = np.concatenate([*pieces, gap])
        self.owners = np.repeat(np.arange(len(pieces)), np.diff(self.bounds))
        codes = np.where(self.sources < 0, size, np.minimum(batch.values[self.sources], size))
        lengths = np.diff(batch.bounds)
        backward, _ = ranges(self.bounds[:-1] + self.width + lengths, self.bounds[1:])
        codes[backward] = complement(codes[backward])
        self.codes = codes.astype(np.uint8)
        counts = np.bincount(self.codes, minlength=size + 1)[:size] + 1
        self.background = counts / counts.sum()
        # Longer items hold more k-mers by chance, so a class expects its fraction of the residues.
        self.item_fractions = members.mean(axis=0)
        self.residue_fractions = lengths @ members / lengths.sum()

    def __iter__(self) -> Iterator[Sites]:
        served = np.zeros(self.members.shape[1])
        while seed := self._seed(served):
            label, kmer = seed
            served[label] += 1
            yield self._grown(label, kmer)

    def _excess(self, inside: Array, total: Array, label: int) -> Array:
        """The log-likelihood ratio for `inside` of `total` items being beyond the class's due."""
        n_items, n_inside = len(self.members), self.members[:, label].sum()
        # The G statistic of the 2 × 2 table, halved.
        cells = inside, total - inside, n_inside - inside, n_items - n_inside - total + inside
        margins = total, n_items - total, n_inside, n_items - n_inside
        ratio = sum(xlogy(c, c) for c in cells) - sum(xlogy(m, m) for m in margins)
        by_items, by_length = self.item_fractions[label], self.residue_fractions[label]
        due = total * (by_items + max(by_length - by_items, 0) * (1 - total / n_items))
        beyond = np.clip((inside - due) / np.maximum(inside - total * by_items, 1e-9), 0, 1)
        return (ratio + xlogy(n_items, n_items)) * beyond**2

    def _seed(self, served: Array) -> tuple[int, tuple[np.intp, ...]] | None:
        """The k-mer that is furthest beyond chance, in a class that has had the fewest motifs."""
        seeds = []
        for length in _SEEDS[self.size]:
            n_kmers = self.size**length
            kmers, whole = kmer_numbers(self._columns(length), self.size)
            pairs = np.sort((self.owners * n_kmers + kmers)[whole])
            owners, kmers = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], n_kmers)
            totals = np.bincount(kmers, minlength=n_kmers)
            seen = np.flatnonzero(totals > 2)
            chance = np.log(_FALSE_ALARMS * len(_SEEDS[self.size]) * len(served) * (len(seen) + 1))
            for label in range(len(served)):
                inside = np.bincount(kmers[self.members[owners, label]], minlength=n_kmers)
                excess = self._excess(inside[seen], totals[seen], label) - chance
                if excess.max(initial=0) > 0:
                    kmer = np.unravel_index(seen[excess.argmax()], [self.size] * length)
                    seeds.append((-served[label], excess.max(), label, kmer))
        return max(seeds)[2:] if seeds else None

    def _columns(self, width: int) -> list[Array]:
        return [self.codes[lag : lag + len(self.owners)] for lag in range(width)]

    def _grown(self, label: int, kmer: tuple[np.intp, ...]) -> Sites:
        width = len(kmer)
        seeded = (np.array(self._columns(width)) == np.array(kmer, np.uint8)[:, None]).all(axis=0)
        starts = self._best_of_each(seeded)
        starts = starts[seeded[starts] & self.members[:, label]]
        for _ in range(_ROUNDS):
            moved, matrix = self._trimmed(starts, width)
            matches = self._best_matches(matrix, label)
            if len(matches) < 2:
                break
            starts, width = matches, len(matrix)
            if np.array_equal(matches, moved):
                break
        starts, matrix = self._trimmed(starts, width)
        rows, owners = self.sources[starts[:, None] + np.arange(len(matrix))], self.owners[starts]
        # The seed goes everywhere, so that the search moves on even if the matrix has left it.
        seeds = self.sources[np.flatnonzero(seeded)[:, None] + np.arange(len(kmer))]
        self.codes[np.isin(self.sources, np.r_[rows.ravel(), seeds.ravel()])] = self.size
        return Sites(label, matrix, owners, rows)

    def _best_of_each(self, scores: Array) -> Array:
        best = np.maximum.reduceat(scores, self.bounds[:-1])
        rows = np.flatnonzero(scores == best[self.owners])
        return rows[np.diff(self.owners[rows], prepend=-1) > 0]

    def _best_matches(self, matrix: Array, label: int) -> Array:
        """Where the class's sites start, down to the score that tells it best from the rest."""
        table = np.c_[np.log(matrix / self.background), np.full(len(matrix), _MASKED_SCORE)]
        scores = np.zeros(len(self.owners), np.float32)
        for row, column in zip(table.astype(np.float32), self._columns(len(matrix)), strict=True):
            scores += row.take(column)
        starts = self._best_of_each(scores)
        ranked = np.argsort(-scores[starts], kind="stable")
        ranked = ranked[scores[starts[ranked]] > 0]
        if not len(ranked):
            return ranked
        # A threshold cannot part equal scores.
        ends = np.flatnonzero(np.diff(scores[starts[ranked]], append=-1))
        inside = np.cumsum(self.members[ranked, label])[ends]
        kept = ranked[: ends[self._excess(inside, ends + 1, label).argmax()] + 1]
        return starts[np.sort(kept[self.members[kept, label]])]

    def _trimmed(self, starts: Array, width: int) -> tuple[Array, Array]:
        """The sites and their matrix, widened or narrowed to the columns that are informative."""
        offsets = np.arange(self.width) - (self.width - width) // 2
        window = self.codes[starts[:, None] + offsets]
        counts = (window[..., None] == np.arange(self.size)).sum(axis=0)
        totals = counts.sum(axis=1, keepdims=True)
        nats = xlogy(counts, counts / np.maximum(totals, 1) / self.background).sum(axis=1)
        least = max(_LEAST_INFORMATION * len(starts), chi2.isf(_EDGE_CHANCE, self.size - 1) / 2)
        kept = np.flatnonzero((nats > least) & (2 * totals[:, 0] > len(starts)))
        if len(kept) < 2:
            kept = np.flatnonzero((offsets >= 0) & (offsets < width))
        matrix = (counts + self.background) / (totals + 1)
        return starts + offsets[kept[0]], matrix[kept[0] : kept[-1] + 1]
