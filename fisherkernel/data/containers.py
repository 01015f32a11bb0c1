"""The containers in which users hold items, as the one collection that the package works on."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._utils.extras import require
from .._utils.types import ItemsLike
from .bags import Bag, is_bag
from .collection import STACKED_HINT, Items, LazyItems, Listed


def is_frame(value: Any) -> bool:
    """Whether this is a pandas or polars DataFrame, or an Arrow table."""
    return _is_arrow(value) or (is_pandas(value) and value.ndim == 2)


def is_pandas(value: object) -> bool:
    return hasattr(value, "iloc") and not hasattr(value, "npartitions")


def _is_arrow(value: object) -> bool:
    return hasattr(value, "to_pandas") and hasattr(value, "schema")


def arrow_to_pandas(value: Any) -> Any:
    """A polars DataFrame or an Arrow table as a pandas DataFrame. Anything else passes."""
    if not _is_arrow(value):
        return value
    require("pyarrow", "tables")
    return value.to_pandas()


def tensor_to_numpy(value: Any) -> Any:
    """A PyTorch tensor, on any device, as an array; bfloat16 as float32. Anything else passes."""
    if not (hasattr(value, "detach") and hasattr(value, "dtype")):
        return value
    value = value.detach().cpu()
    return (value.float() if "bfloat16" in str(value.dtype) else value).numpy()


def as_items(X: ItemsLike) -> Items:
    """The items as they are. `check_input` also reads tables, the time axis and padding."""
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
    if is_pandas(X) or (hasattr(X, "__array__") and not hasattr(X, "__getitem__")):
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
    return LazyItems(X.__getitem__, range(len(X)), tuple(getattr(X, "shape", ())))


def _check_array(X: np.ndarray) -> None:
    """In the words that scikit-learn's users know."""
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported: give the two parts as channels.")
    if X.ndim == 2 and X.shape[1] < 2:
        raise ValueError(
            f"X has {X.shape[1]} feature(s) (shape={X.shape}) while a minimum of 2 is required: "
            f"axis 0 must count items. {STACKED_HINT}"
        )
