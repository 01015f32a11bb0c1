"""Folds that keep groups whole."""

import warnings

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from .._utils.types import Array
from .graphs import renumbered


def folds_of(
    classes: Array, groups: Array, most: int, seed: int | None
) -> list[tuple[Array, Array]]:
    """`most` folds, or one for each group if those are fewer, stratified if there are classes."""
    groups = renumbered(groups)
    n_groups = int(groups.max()) + 1
    if n_groups < 2:
        raise ValueError("Cross-validation needs at least two groups.")
    n_folds = min(most, n_groups)
    folds = _assign(classes, groups, n_folds, seed)
    # Balancing the classes may leave a fold empty. It takes a group from the fold that has most.
    for empty in np.setdiff1d(np.arange(n_folds), folds):
        fullest = np.bincount(folds[np.unique(groups, return_index=True)[1]]).argmax()
        folds[groups == groups[folds == fullest][0]] = empty
    return [(np.flatnonzero(folds != n), np.flatnonzero(folds == n)) for n in range(n_folds)]


def dealt_folds(classes: Array, groups: Array, n_folds: int, seed: int | None) -> Array:
    """Each item's fold, when the shuffled groups of each class are dealt round like cards."""
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(firsts)), classes[firsts]))
    return np.argsort(order)[numbers] % n_folds


def _assign(classes: Array, groups: Array, n_folds: int, seed: int | None) -> Array:
    """Each item's fold."""
    grouped = groups.max() + 1 < len(groups)
    if not classes.any():
        splitter = GroupKFold if grouped else KFold
    elif np.bincount(classes).max() >= n_folds:
        splitter = StratifiedGroupKFold if grouped else StratifiedKFold
    else:
        # scikit-learn refuses classes that are all this small.
        return dealt_folds(classes, groups, n_folds, seed)
    folds = np.zeros(len(groups), np.int64)
    # It warns of a small class, and of groups that it has no use for.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        splits = splitter(n_folds, shuffle=True, random_state=seed).split(classes, classes, groups)
        for number, (_, test) in enumerate(splits):
            folds[test] = number
    return folds
