"""Sets of descriptors, and pictures, that share many of their parts."""

from typing import NamedTuple

import numpy as np

from .._utils.types import Array
from .tracks import strides_for

_MOST_SHINGLES = 128
# Two items overlap if they share this much of the smaller one's shingles, and at least so many.
_OVERLAP, _FEWEST_SHARED = 0.25, 4


class Shingles(NamedTuple):
    """An item keeps the `hashes` of about one in `strides` of its `sizes` parts."""

    sizes: Array
    strides: Array
    owners: Array
    hashes: Array
    places: Array

    @classmethod
    def of(cls, owners: Array, hashes: Array, places: Array, least_sizes: Array) -> "Shingles":
        """The choice goes by the hash, so two items keep the same of the parts that they share."""
        sizes = np.maximum(np.bincount(owners, minlength=len(least_sizes)), least_sizes)
        strides = strides_for(sizes, _MOST_SHINGLES)
        kept = hashes & (strides[owners] - 1).astype(np.uint64) == 0
        return cls(sizes, strides, owners[kept], hashes[kept], places[kept].astype(np.int32))

    @classmethod
    def none(cls, n_items: int) -> "Shingles":
        empty = np.zeros(0, np.int64)
        return cls.of(empty, empty.astype(np.uint64), empty, np.zeros(n_items, np.int64))

    def _distinctive(self) -> tuple[Array, Array]:
        """Owners and hashes, sorted by hash and place, without those that most items have."""
        order = np.lexsort((self.places, self.owners, self.hashes))
        owners, hashes = self.owners[order], self.hashes[order]
        order = order[(np.diff(owners, prepend=-1) != 0) | (hashes != np.roll(hashes, 1))]
        order = order[np.lexsort((self.places[order], self.hashes[order]))]
        counts = np.unique(self.hashes[order], return_counts=True)[1]
        order = order[np.repeat(counts <= max(len(self.sizes) // 2, 10), counts)]
        return self.owners[order], self.hashes[order]

    def overlapping_pairs(self) -> Array:
        """Among a shingle's owners only neighbours are candidates, so the work stays linear."""
        owners, hashes = self._distinctive()
        same = np.flatnonzero(hashes[1:] == hashes[:-1])
        low, high = np.sort([owners[same], owners[same + 1]], axis=0)
        keys, shared = np.unique(low * len(self.sizes) + high, return_counts=True)
        pairs = np.stack(np.divmod(keys, len(self.sizes)), axis=1)
        possible = self.sizes[pairs].min(axis=1) / self.strides[pairs].max(axis=1)
        return pairs[shared >= np.maximum(_OVERLAP * possible, _FEWEST_SHARED)]

    def is_common_to(self, items: Array) -> bool:
        """Whether much of what these items share is in most of them, as a common background is."""
        owners, hashes = self._distinctive()
        counts = np.unique(hashes[np.isin(owners, items)], return_counts=True)[1]
        return bool(counts[2 * counts > len(items)].sum() > _OVERLAP * counts[counts > 1].sum())

    def touching(self, items: Array) -> Array:
        """Whether each item shares more than a little with these."""
        owners, hashes = self._distinctive()
        shared = np.isin(hashes, hashes[np.isin(owners, items)])
        n_shared = np.bincount(owners[shared], minlength=len(self.sizes))
        return n_shared > _OVERLAP / 4 * self.sizes / self.strides
