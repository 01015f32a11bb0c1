"""From fingerprints to groups of items that are left out together."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee
from scipy.spatial import KDTree

from ..._utils.types import Array
from ...data.chunks import runs
from .fingerprints import Fingerprints

# Two items overlap if they share this much of the smaller one's shingles, and at least so many.
_OVERLAP, _FEWEST_SHARED = 0.25, 4
# Copies are this many times nearer to an item than the next one is, and than the items' spread.
_GAP, _NEARER_THAN_SPREAD = 3.0, 4.0
_MOST_COPIES, _SEARCH_AXES = 32, 6
# A group with more of a class than this would leave too little of it to learn from.
_MOST_OF_A_CLASS = 0.75
_PIECES = 10


def find_groups(prints: Fingerprints, classes: Array, given: Array | None) -> tuple[Array, bool]:
    """A group for each item, which joins `given` ones; and whether a group had to be cut."""
    count = len(classes)
    _, distinct, equal = np.unique(prints.digests, return_index=True, return_inverse=True)
    links = [np.c_[np.arange(count), distinct[equal]], _overlaps(prints)]
    links.append(distinct[_near_copies(prints.outlines[distinct])])
    if given is not None:
        _, firsts, own = np.unique(given, return_index=True, return_inverse=True)
        links.append(np.c_[np.arange(count), firsts[own]])
    pairs = np.concatenate(links)
    graph = coo_array(
        (np.ones(2 * len(pairs)), np.r_[pairs, pairs[:, ::-1]].T), (count, count)
    ).tocsr()
    groups = connected_components(graph)[1].astype(np.int64)
    held = coo_array((np.ones(count), (groups, classes))).tocsr().tocoo()
    sizes = np.bincount(classes)[held.col]
    too_large = np.isin(groups, held.row[(held.data > _MOST_OF_A_CLASS * sizes) & (held.data > 1)])
    if not too_large.any():
        return groups, False
    if given is not None:
        return own, False
    # This order follows a chain of overlapping windows, so each piece is one stretch of it.
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)
    for label in np.unique(classes[too_large]):
        rows = order[too_large[order] & (classes[order] == label)]
        groups[rows] = groups.max() + 1 + np.arange(len(rows)) * _PIECES // len(rows)
    return np.unique(groups, return_inverse=True)[1], True


def _telling(prints: Fingerprints) -> tuple[Array, Array]:
    """Owners and shingles, sorted by shingle and place, without those that most items have."""
    order = np.lexsort((prints.places, prints.owners, prints.shingles))
    owners, shingles = prints.owners[order], prints.shingles[order]
    order = order[(np.diff(owners, prepend=-1) != 0) | (shingles != np.roll(shingles, 1))]
    order = order[np.lexsort((prints.places[order], prints.shingles[order]))]
    counts = np.unique(prints.shingles[order], return_counts=True)[1]
    order = order[np.repeat(counts <= max(len(prints.digests) // 2, 10), counts)]
    return prints.owners[order], prints.shingles[order]


def _overlaps(prints: Fingerprints) -> Array:
    """Pairs that share many shingles.

    Among the owners of a shingle only neighbours by its place are paired. They are the windows next
    to each other, and the work stays linear however many overlap.
    """
    owners, shingles = _telling(prints)
    same, count = np.flatnonzero(shingles[1:] == shingles[:-1]), len(prints.digests)
    low, high = np.sort([owners[same], owners[same + 1]], axis=0)
    keys, shared = np.unique(low * count + high, return_counts=True)
    pairs = np.stack(np.divmod(keys, count), axis=1)
    possible = prints.sizes[pairs].min(axis=1) / prints.strides[pairs].max(axis=1)
    return pairs[shared >= np.maximum(_OVERLAP * possible, _FEWEST_SHARED)]


def _near_copies(outlines: Array) -> Array:
    """Each item with its nearest neighbours, up to the first wide gap in their distances."""
    count = min(_MOST_COPIES + 1, len(outlines))
    if count < 3 or not outlines.size:
        return np.zeros((0, 2), int)
    centred = outlines - outlines.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->", centred, centred) / len(centred))
    axes = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -_SEARCH_AXES:]
    found, pairs = KDTree(axes).query(axes, count)[1], []
    for rows in runs(len(found), 1024):
        distances = np.linalg.norm(centred[found[rows]] - centred[rows, None], axis=2)
        order = distances.argsort(axis=1)
        distances = np.take_along_axis(distances, order, 1)
        # The nearest is the item itself.
        inner, outer = distances[:, 1:-1], distances[:, 2:]
        gaps = (outer > _GAP * inner + 1e-3 * spread) & (inner * _NEARER_THAN_SPREAD < spread)
        item, rank = np.nonzero(
            np.arange(count) < ((gaps.argmax(axis=1) + 2) * gaps.any(axis=1))[:, None]
        )
        pairs.append(np.c_[rows[item], found[rows[item], order[item, rank]]])
    return np.concatenate(pairs)


def without_overlap(prints: Fingerprints, train: Array, test: Array, classes: Array) -> Array:
    """The training items that share little with the test items, if half of each class remain."""
    owners, shingles = _telling(prints)
    tested = np.isin(shingles, shingles[np.isin(owners, test)])
    shared = np.bincount(owners[tested], minlength=len(classes))
    kept = train[shared[train] <= _OVERLAP / 4 * (prints.sizes / prints.strides)[train]]
    before, after = (
        np.bincount(classes[rows], minlength=classes.max() + 1) for rows in (train, kept)
    )
    return kept if (2 * after >= before).all() else train
