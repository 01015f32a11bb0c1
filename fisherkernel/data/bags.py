"""Dask bags of items: work goes to the partitions, and only summaries come back."""

import copy
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._utils.extras import require
from .._utils.types import Array
from .batch import running_total
from .collection import Items, as_items, item_lengths, numbered, result_dtype

_FAN_IN = 8


def is_bag(X: Any) -> bool:
    bags = sys.modules.get("dask.bag")
    return isinstance(X, Partitions) or (bags is not None and isinstance(X, bags.Bag))


def _measure(part: Any) -> tuple[int, int, bool]:
    items = list(part)
    return len(items), int(item_lengths(items).sum()), result_dtype(items) is np.float32


def _numbered_call(function: Callable[..., Any], part: Any, first: int, *arguments: Any) -> Any:
    items = list(part)
    with numbered(range(first, first + len(items))):
        return function(as_items(items), *arguments)


def _rows_as(function: Callable[[Items], Array], dtype: Any, items: Items) -> Array:
    return function(items).astype(dtype, copy=False)


def shared(value: Any) -> Any:
    """A value that stands once in the graph, however many tasks use it."""
    return require("dask", "dask").delayed(value, traverse=False)


def combined(tasks: list[Any], combine: Callable[[list[Any]], Any]) -> Any:
    """Compute `combine` over the tasks' results, in a tree whose shape fixes the rounding."""
    delayed = require("dask", "dask").delayed
    while len(tasks) > 1:
        tasks = [delayed(combine)(tasks[at : at + _FAN_IN]) for at in range(0, len(tasks), _FAN_IN)]
    return tasks[0].compute()


class Partitions:
    """The partitions of a bag that hold items. Making this reads the bag once, to count them."""

    def __init__(self, bag: Any) -> None:
        self.dask = require("dask", "dask")
        parts = bag.to_delayed()
        measured = np.array(self.dask.compute(*map(self.dask.delayed(_measure), parts)))
        self.parts = [part for part, size in zip(parts, measured[:, 0], strict=True) if size]
        self.sizes, self.steps, single = measured[measured[:, 0] > 0].T
        if not self.parts:
            raise ValueError("X holds no items.")
        self.dtype = np.float32 if single[self.steps > 0].all() else np.float64

    @classmethod
    def of(cls, X: Any) -> "Partitions":
        return X if isinstance(X, cls) else cls(X)

    def __len__(self) -> int:
        return int(self.sizes.sum())

    def map(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """A task `function(items, ...)` for each partition; each argument is a list over them."""
        call, function = self.dask.delayed(_numbered_call), shared(function)
        rows = zip(self.parts, running_total(self.sizes).tolist(), *arguments, strict=False)
        return [call(function, *row) for row in rows]

    def array(self, method: Any, *row_shape: int) -> Any:
        """A lazy array of an estimator's `method` over all the items."""
        arrays = require("dask.array", "dask")
        # A copy, so that fitting again does not change a result that is yet to be computed.
        function = getattr(copy.copy(method.__self__), method.__name__)
        tasks = zip(
            self.map(partial(_rows_as, function, self.dtype)), self.sizes.tolist(), strict=True
        )
        return arrays.concatenate(
            [arrays.from_delayed(t, (n, *row_shape), self.dtype) for t, n in tasks]
        )
