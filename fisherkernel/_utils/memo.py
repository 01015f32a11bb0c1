"""What is worked out from a model's parameters, kept for the next call."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from .types import Array

Result = TypeVar("Result")


def remembered(function: Callable[..., Result]) -> Callable[..., Result]:
    """Keep a pure function's last result for as long as its first argument, an array, lives.

    Arrays are compared by content, so one that was edited in place is noticed. The result must
    not be edited, nor be a view of the first argument, which would then live for ever.
    """
    results: dict[int, tuple[object, Result, object]] = {}

    @wraps(function)
    def recall(first: Array, *others: Any) -> Result:
        content: list[object] = [first.shape, first.tobytes()]
        for value in others:
            content.append((value.shape, value.tobytes()) if type(value) is np.ndarray else value)
        key = id(first)
        entry = results.get(key)
        if entry is None or entry[0] != content:
            watcher = weakref.ref(first, lambda _: results.pop(key, None))
            entry = results[key] = content, function(first, *others), watcher
        return entry[1]

    return recall
