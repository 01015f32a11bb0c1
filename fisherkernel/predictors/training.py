"""The items that a predictor trains on, with their targets, weights and groups."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._utils.types import Array
from ..data.collection import Items
from ..duplicates.fingerprints import Fingerprints
from ..duplicates.graphs import cells_of
from ..duplicates.grouping import find_groups

# The rows of a cell count as one observation, or as up to this many if they can be compared with
# other classes of their own group, or are a piece of a long chain.
_OBSERVATIONS_IN_A_CELL = 8


@dataclass
class TrainingSet:
    """`positions` says where each item is among the `n_given` that the user gave.

    `classes` is all 0 for a regression. Rows of one group are left out together.
    """

    items: Any
    y: Array
    classes: Array
    targets: Array
    weights: Array
    groups: Array
    positions: Array
    n_given: int
    unlabeled: Items | None
    classifies: bool
    cut: bool = False

    @classmethod
    def of(
        cls, items: Items, y: Array, classes: Array | None, weights: Array, unlabeled: Items | None
    ) -> "TrainingSet":
        """Items of weight 0 take no part at all."""
        count, rows = len(items), np.arange(len(items))
        classifies = classes is not None
        if classes is None:
            classes, targets = np.zeros(count, int), y.reshape(count, -1)
        else:
            targets = np.equal.outer(classes, np.arange(classes.max() + 1)) * 1.0
        kept = np.flatnonzero(weights)
        if len(kept) < 2:
            raise ValueError(f"Fitting needs at least two items, but there is {len(kept)} sample.")
        whole = cls(items, y, classes, targets, weights, rows, rows, count, unlabeled, classifies)
        return whole if len(kept) == count else whole.select(kept)

    def grouped(self, given: Array | None, fingerprints: Fingerprints) -> "TrainingSet":
        """With near-duplicates, and the items of each given group, in one group."""
        if given is not None:
            given = given[self.positions]
            if len(np.unique(given)) < 2:
                raise ValueError("groups must hold at least two groups.")
        groups, cut = find_groups(fingerprints, self.classes, given)
        return replace(self, groups=groups, cut=cut)

    def select(self, rows: Array) -> "TrainingSet":
        names = ("y", "classes", "targets", "weights", "groups", "positions")
        chosen = {name: getattr(self, name)[rows] for name in names}
        return replace(self, items=self.items.select(rows), **chosen)

    def sample(self, size: int) -> "TrainingSet":
        """A random part, in which a class's number of items goes with the root of its size."""
        keys = np.random.default_rng(0).exponential(size=len(self.classes))
        keys *= np.sqrt(np.bincount(self.classes))[self.classes]
        return self.select(np.sort(np.argsort(keys)[:size]))

    @property
    def cells(self) -> Array:
        return cells_of(self.groups, self.classes)

    def n_independent(self) -> int:
        """How many independent observations the rows are worth."""
        _, firsts, sizes = np.unique(self.cells, return_index=True, return_counts=True)
        mixed = np.bincount(self.groups[firsts])[self.groups[firsts]] > 1
        return int(np.minimum(sizes, np.where(mixed | self.cut, _OBSERVATIONS_IN_A_CELL, 1)).sum())

    @property
    def numbers(self) -> Array:
        """For errors: the positions, and then those of the unlabelled items behind all others."""
        extra = 0 if self.unlabeled is None else len(self.unlabeled)
        return np.r_[self.positions, self.n_given + np.arange(extra)]
