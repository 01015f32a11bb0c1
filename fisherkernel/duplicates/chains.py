"""Overlapping sequences, laid out along the recordings that they were cut from."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from .._utils.types import Array
from .graphs import components, graph_of
from .overlaps import Overlaps
from .tracks import Sequences

# Sequences that together reach no further than this many times the longest are one whole, repeated.
_WHOLE = 1.1


class Chains(NamedTuple):
    """Each sequence's item, chain and interval. All chains lie on one axis, and none meet."""

    owners: Array
    labels: Array
    starts: Array
    stops: Array

    @classmethod
    def of(cls, sequences: Sequences, overlaps: Overlaps) -> "Chains":
        labels = components(len(sequences.owners), overlaps.pairs)
        origins = _origins(labels, overlaps)
        starts, stops = origins + sequences.starts, origins + sequences.stops
        room = labels * (stops.max() - starts.min() + 1)
        return cls(sequences.owners, labels, starts + room, stops + room)

    def sliding(self) -> Array:
        """Whether each sequence's chain moves along a recording, rather than repeats one whole."""
        first = np.full(len(self.labels), np.iinfo(np.int64).max)
        last, longest = np.full((2, len(self.labels)), np.iinfo(np.int64).min)
        np.minimum.at(first, self.labels, self.starts)
        np.maximum.at(last, self.labels, self.stops)
        np.maximum.at(longest, self.labels, self.stops - self.starts)
        return (last - first > _WHOLE * longest)[self.labels]

    def select(self, sequences: Array) -> "Chains":
        return Chains(*(values[sequences] for values in self))

    def touching(self, items: Array) -> Array:
        """The items that share a step with these."""
        chosen = np.isin(self.owners, items)
        n_begun = np.sort(self.starts[chosen]).searchsorted(self.stops, "left")
        n_ended = np.sort(self.stops[chosen]).searchsorted(self.starts, "right")
        return self.owners[n_begun > n_ended]


def _origins(labels: Array, overlaps: Overlaps) -> Array:
    """Where each sequence begins in its chain: the sum of the shifts along a spanning tree."""
    count = len(labels)
    # One more node, linked to a sequence of each chain, makes the forest a tree.
    roots = np.unique(labels, return_index=True)[1]
    graph = graph_of(count + 1, overlaps.pairs, np.c_[roots, np.full(len(roots), count)])
    parents = breadth_first_order(graph, count)[1]
    parents[count] = count
    origins = np.zeros(count + 1, np.int64)
    for (parent, child), sign in ((overlaps.pairs.T, 1), (overlaps.pairs.T[::-1], -1)):
        in_tree = parents[child] == parent
        origins[child[in_tree]] = sign * overlaps.shifts[in_tree]
    while (parents != count).any():
        origins, parents = origins + origins[parents], parents[parents]
    return origins[:count]
