"""Dask bags of items: work goes to the partitions, and only summaries come back."""

import copy
import operator
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._utils.extras import require
from .._utils.outputs import Output
from .._utils.types import Array, Item
from .batch import running_total
from .chunks import ChunkSize
from .collection import ItemError, Items, Kept, Listed, Result, numbered

_FAN_IN = 8


def is_bag(X: object) -> bool:
    return "dask.bag" in sys.modules and isinstance(X, sys.modules["dask.bag"].Bag)


def _dask() -> Any:
    return require("dask", "dask")


def _listed(part: Iterable[Item]) -> Items:
    return Listed(list(part))


def _measure(read: Callable[[Items], Items], items: Items) -> tuple[int, int, bool] | ItemError:
    """A fault is returned, since only the sizes of the earlier partitions give its number."""
    try:
        items = read(items)
    except ItemError as error:
        return error
    return len(items), int(items.lengths.sum()), items.result_dtype is np.float32


def _unless_empty(function: Callable[[Items], Result], part: Iterable[Item]) -> Result | None:
    items = _listed(part)
    return function(items) if len(items) else None


def on_first_partition(bag: Any, function: Callable[[Items], Result]) -> Result:
    """`function` of the first partition that holds items, on a worker."""
    for task in _OnWorkers(bag.to_delayed()).tasks(partial(_unless_empty, function)):
        if (result := task.compute()) is not None:
            return result
    raise ValueError("X holds no items.")


def _numbered(function: Callable[..., Any], items: Items, first: int, *arguments: Any) -> Any:
    with numbered(range(first, first + len(items))):
        return function(items, *arguments)


def _rows(
    function: Callable[[Items], Array], size: ChunkSize, output: Output, items: Items
) -> Array:
    return items.rows(function, size, "", items.output(*output.shape[1:], dtype=output.dtype))


def _gathered(function: Callable[[Items], Any], *parts: Items) -> Any:
    return function(Listed([item for part in parts for item in part]))


class _OnWorkers(Kept):
    """The values are Dask's tasks. Dask computes again those that it loses."""

    def tasks(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        # The function stands once in the graph, however many tasks use it.
        call, function = _dask().delayed(operator.call), _dask().delayed(function, traverse=False)
        return [call(function, *row) for row in zip(self.values, *arguments, strict=False)]

    def each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return list(_dask().compute(*self.tasks(function, *arguments)))

    def reduce(
        self, function: Callable[..., Any], combine: Callable[..., Any], *arguments: Any
    ) -> Any:
        """In a tree whose shape fixes the rounding."""
        tasks, combine = self.tasks(function, *arguments), _dask().delayed(combine)
        while len(tasks) > 1:
            tasks = [combine(tasks[at : at + _FAN_IN]) for at in range(0, len(tasks), _FAN_IN)]
        return tasks[0].compute()


class _Unallocated(Output):
    def __post_init__(self) -> None:
        if self.out is not None:
            raise ValueError("A bag gives a lazy array; store it with its own to_zarr.")


@dataclass(eq=False)
class Bag(Items):
    """The partitions that hold items, with their numbers of items and of observations."""

    parts: _OnWorkers
    sizes: Array
    steps: Array
    result_dtype: type[np.floating]
    distributed = True

    @classmethod
    def of(cls, bag: Any, read: Callable[[Items], Items] = Items.in_memory) -> "Bag":
        """`read` is applied to each partition. The bag is read once, to count its items."""
        parts = _OnWorkers(_OnWorkers(bag.to_delayed()).tasks(_listed))
        measures, n_items = parts.each(partial(_measure, read)), 0
        for measure in measures:
            if isinstance(measure, ItemError):
                raise ItemError(n_items + measure.index, *measure.problem)
            n_items += measure[0]
        if not n_items:
            raise ValueError("X holds no items.")
        sizes, steps, single = np.array(measures).T
        tasks = parts.tasks(read)
        filled = _OnWorkers([tasks[index] for index in np.flatnonzero(sizes)])
        dtype = np.float32 if single[steps > 0].all() else np.float64
        return cls(filled, sizes[sizes > 0], steps[sizes > 0], dtype)

    def __len__(self) -> int:
        return int(self.sizes.sum())

    def local(self, user: str) -> Items:
        raise TypeError(
            f"{user} cannot work on a Dask bag. Fit it to a sample, such as bag.take(1000); a "
            "model wrapped in FrozenEstimator then scores the bag."
        )

    def _item(self, position: int) -> Item:
        return self.local("This step")

    def select(self, indices: Array) -> "Bag":
        """`indices` must rise. A partition's observations are estimated from the items it keeps."""
        firsts = running_total(self.sizes)
        by_part = np.split(indices, indices.searchsorted(firsts[1:-1]))
        tasks = self.parts.tasks(Listed.select, map(np.subtract, by_part, firsts))
        sizes = np.array([len(chosen) for chosen in by_part])
        steps, kept = self.steps * sizes / self.sizes, np.flatnonzero(sizes)
        parts = _OnWorkers([tasks[index] for index in kept])
        return Bag(parts, sizes[kept], steps[kept], self.result_dtype)

    def lazily(self, function: Callable[[Item], Item]) -> "Bag":
        tasks = self._tasks_for(partial(Items.apply, function=function))
        return replace(self, parts=_OnWorkers(tasks))

    def in_one_place(self, function: Callable[[Items], Any]) -> Any:
        task = _dask().delayed(_gathered)(
            _dask().delayed(function, traverse=False), *self.parts.values
        )
        return task.compute()

    def _tasks_for(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        firsts = running_total(self.sizes).tolist()
        return self.parts.tasks(partial(_numbered, function), firsts, *arguments)

    def output(self, *row_shape: int, **settings: Any) -> Output:
        settings.setdefault("dtype", self.result_dtype)
        return _Unallocated((len(self), *row_shape), **settings)

    def rows(
        self, function: Callable[[Items], Array], size: ChunkSize, label: str, output: Output
    ) -> Any:
        return self.by_part(partial(_rows, function, size, output), output)

    def by_part(self, function: Callable[[Items], Array], output: Output) -> Any:
        arrays, (_, *row_shape) = require("dask.array", "dask"), output.shape
        # A copy, so that fitting again does not change a result that is yet to be computed.
        tasks = self._tasks_for(
            partial(Items.by_part, function=copy.deepcopy(function), output=output)
        )
        shapes = [(count, *row_shape) for count in self.sizes.tolist()]
        from_task = partial(arrays.from_delayed, dtype=output.dtype)
        return arrays.concatenate(list(map(from_task, tasks, shapes)))

    def reduce(self, function: Callable[[Items], Any], combine: Callable[..., Any]) -> Any:
        firsts = running_total(self.sizes).tolist()
        return self.parts.reduce(partial(_numbered, function), combine, firsts)

    def peek(self, function: Callable[[Any], Any]) -> Any:
        tasks = self._tasks_for(partial(Items.peek, function=function))
        return tasks[np.argmax(self.steps > 0)].compute()

    def keep(self, function: Callable[..., Any], rng: np.random.Generator) -> Kept:
        fractions = (self.steps / self.steps.sum()).tolist()
        tasks = self._tasks_for(function, rng.spawn(len(fractions)), fractions)
        return _OnWorkers(list(_dask().persist(*tasks)))
