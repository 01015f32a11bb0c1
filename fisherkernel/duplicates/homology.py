"""Proteins that are related, and groups that keep them together."""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from .._utils.threads import ordered_map
from .._utils.types import Array
from ..data.alphabet import Alphabet
from ..data.batch import Batch, span_of
from ..data.chunks import runs
from ..data.collection import Items
from ..data.hashing import hash_stretches
from ..models.profile.alignment import alignment_scores
from .graphs import renumbered

# At this β, log Z is about β times the best alignment's score, and chance alignments stay short.
_BETA = 0.7
# Karlin and Altschul's λ and K for BLOSUM62 with gaps of 11 and 1: E = K m n exp(−λ score).
_LAMBDA, _K = 0.267, 0.041
# Each sequence is joined to an unrelated one about this often.
_FALSE_LINKS = 0.01
# A shuffled sequence of ordinary composition seldom has a larger −log E.
_UNBIASED = 2.0
# Up to this many residues every pair is aligned. Past it, only those that share the most k-mers.
_ALL_PAIRS, _CANDIDATES = 600_000, 16
_KMER_LAGS = [(0, 1, 2, 3, 4), (0, 1, 3, 5, 6, 8)]
_NEIGHBOURS = 4
_BLOCK = 128
# A group with more of a class than this would leave too little of it to learn from.
_MOST_OF_A_CLASS = 0.5
# A tag is a run of shared k-mers that begins within a few residues of an end.
_TAG_KMER, _TAG_LEADER, _LONGEST_TAG = 6, 8, 60


def related_pairs(items: Items) -> Array:
    """The pairs that align better than chance allows, the closest first."""
    batch = _without_tags(Alphabet.named("protein").pack(items))
    lengths = np.diff(batch.bounds)
    keys = np.random.default_rng(0).random(lengths.sum()) + np.arange(len(lengths)).repeat(lengths)
    shuffled = batch.with_values(batch.values[np.argsort(keys)])

    def surprise(queries: Batch, rows: Array, columns: Array) -> Array:
        """−log E of each pair."""
        scores = alignment_scores(queries.select(rows), batch.select(columns), _BETA) / _BETA
        return _LAMBDA * scores - np.log(_K * np.outer(lengths[rows], lengths[columns]))

    def links(task: tuple[Array, Array]) -> Array:
        """A row for each related pair: its two items, and its margin over chance."""
        rows, columns = task
        margins = surprise(batch, rows, columns) - np.log(batch.n_items / _FALSE_LINKS)
        margins[rows[:, None] == columns] = 0
        hit = margins.max(axis=1) > 0
        if not hit.any():
            return np.zeros((0, 3))
        # A biased composition aligns as well when it is shuffled, and that part does not count.
        margins[hit] -= np.maximum(surprise(shuffled, rows[hit], columns) - _UNBIASED, 0)
        row, column = np.nonzero(margins > 0)
        return np.c_[rows[row], columns[column], margins[row, column]]

    tasks = _every_pair(lengths) if len(batch.values) <= _ALL_PAIRS else _likely_pairs(batch)
    related = np.concatenate([np.zeros((0, 3)), *ordered_map(links, tasks, "homologues")])
    return related[np.argsort(-related[:, 2], kind="stable"), :2].astype(np.intp)


def _without_tags(batch: Batch) -> Batch:
    """The proteins without the ends that they share letter for letter with another.

    A purification tag aligns far better than chance. Homologues still align without their ends.
    """
    lengths = np.diff(batch.bounds)
    kmers = hash_stretches(batch.values.astype(np.uint64), range(_TAG_KMER))
    rows = np.flatnonzero(batch.positions() >= _TAG_KMER - 1)
    owners = span_of(batch.bounds, rows)
    places = rows - batch.bounds[owners]
    near_an_end = (places < _LONGEST_TAG) | (lengths[owners] - places <= _LONGEST_TAG)
    rows, owners = rows[near_an_end], owners[near_an_end]
    _, firsts, numbers = np.unique(kmers[rows], return_index=True, return_inverse=True)
    shared = np.isin(numbers, numbers[owners != owners[firsts][numbers]])
    covered = np.zeros(len(batch.values), bool)
    for lag in range(_TAG_KMER):
        covered[rows[shared] - lag] = True
    starts, stops = batch.bounds[:-1].copy(), batch.bounds[1:].copy()
    for item in np.unique(owners[shared]):
        residues = covered[starts[item] : stops[item]]
        head, tail = _tag_length(residues), _tag_length(residues[::-1])
        # If little else remains, the ends are the protein itself.
        if lengths[item] - head - tail >= lengths[item] / 4:
            starts[item] += head
            stops[item] -= tail
    return batch.spans(starts, stops)


def _tag_length(covered: Array) -> int:
    if not covered[:_TAG_LEADER].any():
        return 0
    start = int(covered.argmax())
    return start + int(np.append(covered[start:], False).argmin())


def _every_pair(lengths: Array) -> list[tuple[Array, Array]]:
    order = np.argsort(lengths, kind="stable")
    return [(order[: block[-1] + 1], order[block]) for block in runs(len(order), _BLOCK)]


def _likely_pairs(batch: Batch) -> list[tuple[Array, Array]]:
    """Each owner of a k-mer is paired with the next few, so the work stays linear."""
    keys = []
    for lags in _KMER_LAGS:
        rows = np.flatnonzero(batch.positions() >= lags[-1])
        kmers = hash_stretches(batch.values.astype(np.uint64), lags)[rows]
        order = np.argsort(kmers, kind="stable")
        kmers, owners = kmers[order], span_of(batch.bounds, rows[order])
        for step in range(1, _NEIGHBOURS + 1):
            later, earlier = owners[step:], owners[:-step]
            shares_kmer = (kmers[step:] == kmers[:-step]) & (later != earlier)
            keys.append(later[shares_kmer] * batch.n_items + earlier[shares_kmer])
    pairs, n_shared = np.unique(np.concatenate(keys), return_counts=True)
    queries, partners = np.divmod(pairs, batch.n_items)
    firsts = np.unique(queries, return_index=True)[1]
    ranked = np.split(partners[np.lexsort((-n_shared, queries))], firsts[1:])
    return [(queries[[first]], ranked[n][:_CANDIDATES]) for n, first in enumerate(firsts)]


def join_homologues(
    groups: Array, pairs: Array, classes: Array, n_folds: int
) -> tuple[Array, bool]:
    """The groups with the pairs joined in order; and whether any would have swallowed a class."""
    clusters, parted = _joined_up_to(_MOST_OF_A_CLASS, groups, pairs, classes)
    if parted and clusters.max() + 1 < n_folds:
        # A family that is parted anyway may as well fill every fold.
        return _joined_up_to(1 / n_folds, groups, pairs, classes)
    return clusters, parted


def _joined_up_to(
    fraction: float, groups: Array, pairs: Array, classes: Array
) -> tuple[Array, bool]:
    counts = np.zeros((groups.max() + 1, classes.max() + 1), np.int32)
    np.add.at(counts, (groups, classes), 1)
    limits = fraction * counts.sum(axis=0)
    clusters = DisjointSet(range(len(counts)))
    parted = False
    for first, second in groups[pairs].tolist():
        first, second = clusters[first], clusters[second]
        if first == second:
            continue
        total = counts[first] + counts[second]
        if (total > np.max([limits, counts[first], counts[second]], axis=0)).any():
            parted = True
        else:
            clusters.merge(first, second)
            counts[clusters[first]] = total
    return renumbered(np.array([clusters[group] for group in groups.tolist()])), parted
