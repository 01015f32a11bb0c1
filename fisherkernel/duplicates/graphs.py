"""Between pairs of linked items and a label for each item."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from .._utils.types import Array


def graph_of(count: int, *links: Array) -> csr_array:
    pairs = np.concatenate(links)
    both_ways = np.r_[pairs, pairs[:, ::-1]]
    return csr_array((np.ones(len(both_ways)), both_ways.T), (count, count))


def components(count: int, *links: Array) -> Array:
    return connected_components(graph_of(count, *links))[1].astype(np.int64)


def first_of(labels: Array) -> Array:
    """For each item, the first one with its label."""
    _, firsts, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return firsts[inverse]


def pairs_of(labels: Array) -> Array:
    """Links that join the items of each label."""
    return np.c_[np.arange(len(labels)), first_of(labels)]


def renumbered(labels: Array) -> Array:
    return np.unique(labels, return_inverse=True)[1]


def cells_of(groups: Array, classes: Array) -> Array:
    """The rows of one group and one class are one cell."""
    return renumbered(groups * (classes.max() + 1) + classes)


def dominates(labels: Array, classes: Array, fraction: float, more_than: int = 1) -> Array:
    """Whether an item's label has over this fraction, and over this many, of some class's items."""
    counts = csr_array((np.ones(len(labels)), (labels, classes))).tocoo()
    large = counts.data > np.maximum(fraction * np.bincount(classes)[counts.col], more_than)
    return np.isin(labels, counts.row[large])
