"""The items that a predictor trains on, with their targets, weights and groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.types import Array
from ..data.collection import Items


@dataclass
class TrainingSet:
    """`positions` says where each item is among those that the user gave."""

    items: Items
    y: Array
    targets: Array
    weights: Array
    groups: Array | None
    positions: Array
    unlabeled: Any
    n_given: int

    @classmethod
    def of(
        cls, items: Items, y: Array, targets: Array, weights: Array, groups: Any, unlabeled: Any
    ) -> "TrainingSet":
        """Items of weight 0 take no part at all."""
        count = len(items.local("A predictor"))
        if groups is None:
            weights = _merge_copies(items, targets, weights)
        else:
            groups = _one_for_each("groups", groups, count)
        if len(kept := np.flatnonzero(weights)) < 2:
            raise ValueError(f"Fitting needs at least two items, but there is {len(kept)} sample.")
        if groups is not None and len(np.unique(groups[kept])) < 2:
            raise ValueError("groups must hold at least two groups.")
        whole = cls(items, y, targets, weights, groups, np.arange(count), unlabeled, count)
        return whole if len(kept) == count else whole.select(kept)

    def select(self, rows: Array) -> "TrainingSet":
        groups = None if self.groups is None else self.groups[rows]
        own = self.items.select(rows), self.y[rows], self.targets[rows], self.weights[rows]
        return TrainingSet(*own, groups, self.positions[rows], self.unlabeled, self.n_given)

    @property
    def numbers(self) -> Array:
        """For errors: the positions, and then those of the unlabelled items behind all others."""
        extra = 0 if self.unlabeled is None else len(self.unlabeled)
        return np.r_[self.positions, self.n_given + np.arange(extra)]


def _merge_copies(items: Items, targets: Array, weights: Array) -> Array:
    """Give the weight of repeated sequences to the first, so that all are left out together."""
    if items.lazy or not all(isinstance(item, str) for item in items):
        return weights
    firsts: dict[tuple[str, bytes], int] = {}
    keys = zip(items, map(np.ndarray.tobytes, targets), strict=True)
    owners = [firsts.setdefault(key, index) for index, key in enumerate(keys)]
    return np.bincount(owners, weights, len(items))


def _one_for_each(name: str, values: Any, n_items: int) -> Array:
    values = np.asarray(values)
    if values.shape != (n_items,):
        raise ValueError(f"{name} has shape {values.shape}, but there are {n_items} items.")
    return values


def checked_weights(sample_weight: Any, n_items: int) -> Array:
    if sample_weight is None:
        return np.ones(n_items)
    weights = _one_for_each("sample_weight", sample_weight, n_items).astype(np.float64)
    if not (valid := (weights >= 0) & (weights < np.inf)).all():
        raise ValueError(f"item {valid.argmin()} has the sample_weight {weights[valid.argmin()]}.")
    if not weights.any():
        raise ValueError("Every sample weight is zero.")
    return weights
