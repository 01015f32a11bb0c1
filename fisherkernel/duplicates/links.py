"""Which items are tied to which, from their fingerprints."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils.types import Array
from .chains import Chains
from .fingerprints import Fingerprints
from .graphs import components, dominates, pairs_of
from .outlines import NEIGHBOURS, near_duplicates
from .overlaps import Overlaps, find_overlaps
from .shingles import Shingles
from .sliding import sliding_windows

# Items that are alike and make up this much of a class are what the class looks like.
MOST_OF_A_CLASS = 0.75
# Without classes, so are large clusters of which there is room for only three: a machine's modes.
_MODE = 0.3


@dataclass
class Links:
    """Items with one of the `duplicates` labels are equal or nearly so.

    `overlaps` holds pairs of items that share a part. `unlinked` says whether some items that are
    alike were taken for the shape of their class.
    """

    duplicates: Array
    overlaps: Array
    chains: Chains
    shingles: Shingles
    unlinked: bool

    @cached_property
    def sources(self) -> Array:
        """One label for all the items that are linked, directly or through others."""
        return components(len(self.duplicates), pairs_of(self.duplicates), self.overlaps)

    def touching(self, items: Array) -> Array:
        """Whether each item is a near-duplicate of one of these, or shares a step with one."""
        touched = np.isin(self.duplicates, self.duplicates[items])
        touched[self.chains.touching(items)] = True
        for first, second in (self.overlaps.T, self.overlaps.T[::-1]):
            touched[second[np.isin(first, items)]] = True
        # Only within one source do a few shared shingles mean an overlap.
        same_source = np.isin(self.sources, self.sources[items])
        return touched | (same_source & self.shingles.touching(items))


def find_links(prints: Fingerprints, classes: Array) -> Links:
    _, distinct, equal = np.unique(prints.digests, return_index=True, return_inverse=True)
    clusters = near_duplicates(prints.outlines[distinct])[equal]
    chains = _chains(prints)
    sliding = chains.sliding()
    wholes, chains = chains.select(~sliding), chains.select(sliding)
    shared = prints.shingles.overlapping_pairs()
    # Items that are alike as wholes share their parts too, and that is no second link.
    shared = shared[clusters[shared[:, 0]] != clusters[shared[:, 1]]]
    background = _with_common_background(prints.shingles, shared, classes)[shared[:, 0]]
    repeats = wholes.owners[pairs_of(wholes.labels)]
    alike = components(len(classes), pairs_of(clusters), repeats, shared[background])
    is_shape = dominates(alike, classes, MOST_OF_A_CLASS)
    if not classes.any():
        is_shape |= dominates(alike, classes, _MODE, NEIGHBOURS)
    duplicates = components(len(classes), pairs_of(equal), pairs_of(alike)[~is_shape])
    overlaps = np.r_[_neighbours_along(chains), shared[~background]]
    return Links(duplicates, overlaps, chains, prints.shingles, duplicates.max() > alike.max())


def _with_common_background(shingles: Shingles, pairs: Array, classes: Array) -> Array:
    """Whether an item is tied to most of its class by one common part, rather than by a chain."""
    labels = components(len(classes), pairs)
    large = np.unique(labels[dominates(labels, classes, MOST_OF_A_CLASS)])
    common = [label for label in large if shingles.is_common_to(np.flatnonzero(labels == label))]
    return np.isin(labels, common)


def _chains(prints: Fingerprints) -> Chains:
    """The tracks are codings of the same sequences, so their overlaps add up."""
    if not prints.tracks:
        return Chains(*np.zeros((4, 0), np.int64))
    by_track = [find_overlaps(track, len(prints.digests)) for track in prints.tracks]
    by_track.append(sliding_windows(prints.tracks))
    overlaps = Overlaps(*map(np.concatenate, zip(*by_track, strict=True)))
    return Chains.of(prints.tracks[0].sequences, overlaps)


def _neighbours_along(chains: Chains) -> Array:
    order = np.lexsort((chains.starts, chains.labels))
    same = np.diff(chains.labels[order]) == 0
    return chains.owners[np.c_[order[:-1], order[1:]][same]]
