"""From links to groups of items that are left out together."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

from .._utils.types import Array
from .fingerprints import Fingerprints
from .graphs import components, dominates, first_of, graph_of, pairs_of, renumbered
from .links import MOST_OF_A_CLASS, Links, find_links

_PIECES = 10


def find_groups(prints: Fingerprints, classes: Array, stated: Array | None) -> tuple[Array, bool]:
    """Groups for a fit, which join those that the user `stated`; and whether one had to be cut.

    A fit can drop no training item, so where the links cannot all be kept, it keeps the closest.
    """
    links = find_links(prints, classes)
    # With an item that makes up most of its class left out, nothing like the class would remain.
    repeated = dominates(links.duplicates, classes, MOST_OF_A_CLASS, _PIECES)
    if stated is None and not links.duplicates.any():
        # All the items are one, and a fit needs two groups.
        repeated[:] = True
    singles = len(classes) + np.arange(len(classes))
    links = replace(links, duplicates=renumbered(np.where(repeated, singles, links.duplicates)))
    if stated is None:
        groups, cut = cut_groups(links, classes, _PIECES)
        return groups, cut or bool(repeated.any())
    groups = joined_groups(links, classes, stated)
    # Where stated groups could not be joined, an item follows the first of its near-duplicates.
    chained = dominates(links.sources, classes, MOST_OF_A_CLASS)
    moved = groups[np.where(chained, first_of(links.duplicates), first_of(links.sources))]
    return renumbered(moved if len(np.unique(moved)) > 1 else groups), False


def joined_groups(links: Links, classes: Array, stated: Array) -> Array:
    """The stated groups, joined by the links except where that would swallow most of a class."""
    stated = renumbered(stated)
    groups = components(len(classes), pairs_of(links.sources), pairs_of(stated))
    too_large = dominates(groups, classes, MOST_OF_A_CLASS)
    return renumbered(np.where(too_large, groups.max() + 1 + stated, groups))


def cut_groups(links: Links, classes: Array, n_pieces: int) -> tuple[Array, bool]:
    """Linked items, with each chain that holds most of a class in pieces; and whether one was."""
    groups = links.sources.copy()
    too_large = dominates(groups, classes, MOST_OF_A_CLASS)
    too_large &= np.isin(groups, groups[links.overlaps])
    if not too_large.any():
        return groups, False
    # This order follows a chain of overlapping windows, so each piece is one stretch of it.
    graph = graph_of(len(classes), pairs_of(links.duplicates), links.overlaps)
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)
    order = order[np.argsort(groups[order], kind="stable")]
    for label in np.unique(classes[too_large]):
        rows = order[too_large[order] & (classes[order] == label)]
        groups[rows] = groups.max() + 1 + np.arange(len(rows)) * n_pieces // len(rows)
    return renumbered(groups[first_of(links.duplicates)]), True
