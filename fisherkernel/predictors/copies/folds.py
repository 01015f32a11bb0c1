"""Cross-validation that keeps near copies together."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import (
    BaseCrossValidator,
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
)
from sklearn.utils.multiclass import type_of_target

from ..._utils.types import Array
from ...data.door import as_items
from ..recipes import fingerprints, kind_if_clear
from .grouping import find_groups, without_overlap
from .homology import joined, related_pairs


@dataclass(repr=False, eq=False)
class CopyKFold(BaseCrossValidator):
    """Shuffled folds in which copies, overlaps, related proteins and given groups stay together.

    Parameters
    ----------
    n_splits : int
        There are fewer folds if the groups, or the items of a class, are fewer.
    kind : str
        As in `FisherClassifier`.
    stratified : bool, optional
        Whether `y` holds classes. By default it does unless it has fractions.
    random_state : int, optional
    homology : bool
        Whether proteins that align better than chance allows stay together.

    Attributes
    ----------
    groups_ : ndarray
        Each item's group in the last split.
    n_clusters_ : int or None
        The number of groups, if homology joined any.
    parted_ : bool
        Whether some homologues were parted, since their group would have held over half a class.
    """

    n_splits: int = 5
    kind: str = "auto"
    stratified: bool | None = None
    random_state: int | None = 0
    homology: bool = True

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Give the indices of each fold's training and test items.

        Parameters
        ----------
        X : collection of items
        y : array of shape (n,), optional
        groups : array of shape (n,), optional

        Yields
        ------
        train, test : ndarray
        """
        items, stratified = as_items(X), self.stratified
        if stratified is None:
            stratified = y is not None and type_of_target(y) in ("binary", "multiclass")
        classes = np.unique(y, return_inverse=True)[1] if stratified else np.zeros(len(items), int)
        prints = fingerprints(items, kind := kind_if_clear(items, self.kind))
        self.groups_, cut = find_groups(prints, classes, groups)
        self.n_clusters_, self.parted_, before = None, False, self.groups_.max()
        if self.homology and kind == "protein":
            pairs = items.in_one_place(related_pairs)
            self.groups_, self.parted_ = joined(self.groups_, pairs, classes)
            self.n_clusters_ = int(self.groups_.max()) + 1 if self.groups_.max() < before else None
        for train, test in folds_of(classes, self.groups_, self.n_splits, self.random_state):
            yield without_overlap(prints, train, test, classes) if cut else train, test

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Count the folds.

        Parameters
        ----------
        X, y, groups
            As in `split`. Without `X`, this gives `n_splits`.

        Returns
        -------
        int
        """
        return self.n_splits if X is None else len(list(self.split(X, y, groups)))


def folds_of(
    classes: Array, groups: Array, most: int, seed: int | None
) -> list[tuple[Array, Array]]:
    """Folds that are stratified if there are several classes."""
    n_groups = len(np.unique(groups))
    if n_groups < 2:
        raise ValueError("Cross-validation needs at least two groups.")
    count = int(min(most, max(np.bincount(classes).min(), 2), n_groups))
    splitters = [[KFold, GroupKFold], [StratifiedKFold, StratifiedGroupKFold]]
    splitter = splitters[int(classes.any())][n_groups < len(groups)]
    # It warns of a class of one item, and of groups that it has no use for.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        folds = splitter(count, shuffle=True, random_state=seed).split(classes, classes, groups)
        return [(train, test) for train, test in folds if len(test)]
