"""Targets that have a column for each label or output: their names and their order."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._utils.types import Array
from ..data.containers import arrow_to_pandas


def as_targets(y: Any) -> Any:
    """A sparse matrix as an array, and any table as pandas', whose columns have names."""
    return y.toarray() if issparse(y) else arrow_to_pandas(y)


def column_names(y: object) -> Array | None:
    """The names of a DataFrame's columns. 0, 1, 2, … are only positions."""
    names = list(getattr(y, "columns", ()))
    return None if _are_positions(names) else np.array(names)


def in_fitted_order(y: Any, fitted_names: Array | None) -> Any:
    """`y` with its columns in the order of training, if they are named both then and now."""
    names = column_names(y)
    if names is None or fitted_names is None:
        return y
    actual, expected = names.tolist(), fitted_names.tolist()
    if actual == expected or len(actual) == len(expected) == 1:
        return y
    if sorted(actual, key=str) == sorted(expected, key=str):
        return np.asarray(y)[:, [actual.index(name) for name in expected]]
    if _are_positions(expected):
        return y
    raise ValueError(
        f"y has the columns {actual}, but those in training were {expected}. To match them by "
        "position, pass an array."
    )


def as_label_names(names: Array) -> Array:
    """The same names, in an array that scikit-learn does not take for two exclusive classes.

    Its scorers call a classifier binary if `classes_` has two distinct values, and then keep one
    column of its probabilities. They read those values from the dtype's metadata where it has
    them, so a repeated name there makes three and changes nothing else.
    """
    if len(names) != 2 or names.ndim != 1:
        return names
    return names.view(np.dtype(names.dtype, metadata={"unique": names[[0, 1, 1]]}))


def _are_positions(names: list[object]) -> bool:
    return names == list(range(len(names)))
