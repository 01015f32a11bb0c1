"""The door: where what the user gave as `X` is checked, once, and becomes a collection."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .bags import Bag, is_bag
from .collection import STACKED_HINT, Items, LazyItems, Listed


def as_items(X: Any) -> Items:
    if isinstance(X, Items):
        return X
    if is_bag(X):
        return Bag.of(X)
    if isinstance(X, str | bytes):
        raise ValueError("X is one string, but it must be a collection of items: pass [X].")
    if hasattr(X, "npartitions"):
        raise TypeError("X is a Dask collection other than a bag; convert it to a bag of items.")
    if issparse(X):
        raise TypeError("X is a sparse matrix; pass a collection of dense items.")
    if hasattr(X, "iloc") or (hasattr(X, "__array__") and not hasattr(X, "__getitem__")):
        X = np.asarray(X)
    if isinstance(X, Mapping) or not (hasattr(X, "__len__") and hasattr(X, "__getitem__")):
        raise TypeError(
            "X must be a list, array or other sequence of items, with __len__ and __getitem__, "
            f"not {type(X).__name__}."
        )
    if isinstance(X, tuple) or (isinstance(X, np.ndarray) and X.ndim == 1):
        X = list(X)
    if len(X) == 0:
        raise ValueError("X holds no items.")
    if isinstance(X, np.ndarray):
        _check_array(X)
    elif isinstance(X, list) and all(isinstance(item, Number) for item in X):
        raise ValueError(
            f"X holds single numbers, not sequences. Reshape your data. {STACKED_HINT}"
        )
    if isinstance(X, list | np.ndarray):
        return Listed(X)
    items = LazyItems(X.__getitem__, range(len(X)))
    items.array_shape = tuple(getattr(X, "shape", ()))
    return items


def _check_array(X: np.ndarray) -> None:
    """In the words that scikit-learn's users know."""
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported: give the two parts as channels.")
    if X.ndim == 2 and X.shape[1] < 2:
        raise ValueError(
            f"X has {X.shape[1]} feature(s) (shape={X.shape}) while a minimum of 2 is required: "
            f"axis 0 must count items. {STACKED_HINT}"
        )


def check_labels(items: Items, y: Any) -> None:
    if not hasattr(y, "__len__") and not hasattr(y, "__array__"):
        raise ValueError(f"y must hold one label for each item, not {y!r}.")
    if (count := len(y if hasattr(y, "__len__") else np.asarray(y))) != len(items):
        raise ValueError(
            f"X has {len(items)} items but y has {count} labels. If X is stacked and y holds "
            "its lengths, as in hmmlearn, pass split_lengths(X, lengths) instead."
        )
