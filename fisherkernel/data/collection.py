"""The one type of collection that checked input becomes, and faults in its items."""

import copy
import os
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .._utils.errors import InputError, Part
from .._utils.outputs import Output
from .._utils.threads import ordered_map, single_threaded_blas
from .._utils.types import Array, Item
from .chunks import ChunkSize, plan_chunks, runs
from .episode import Episode

Result = TypeVar("Result")

STACKED_HINT = (
    "Pass [X] if it is one item, or split_lengths(X, lengths) if it is several stacked end to end."
)
_LAZY_TASKS = 64
_SINGLE = np.float32, np.float16


class ItemError(InputError):
    """A fault in one item. `index` is its position, and `problem` follows the item's name."""

    def __init__(self, index: int, *problem: Part) -> None:
        super().__init__(f"item {index} ", *problem)
        self.index, self.problem = int(index), problem
        # Pickling, as from Dask's workers, calls the class with these.
        self.args = (index, *problem)


@contextmanager
def numbered(indices: Sequence[int] | Array) -> Iterator[None]:
    """Report faults in a selection of items under their positions in the whole collection."""
    try:
        yield
    except ItemError as error:
        raise ItemError(indices[error.index], *error.problem) from error.__cause__


def item_length(item: Item) -> int:
    """The number of observations; 0 for None, which OpenCV gives where it finds no keypoint."""
    try:
        return len(item)
    except TypeError:
        return 0


@dataclass
class Kept:
    """A value for each part of a collection, which stays where that part is."""

    values: list[Any]

    def each(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        return list(map(function, self.values, *arguments))

    def reduce(
        self, function: Callable[..., Any], combine: Callable[..., Any], *arguments: Any
    ) -> Any:
        return combine(self.each(function, *arguments))


class Items(Sequence[Item]):
    """Items in memory, read on demand, or spread over Dask's workers.

    The methods that take a function send it to the items, and all but `map` work on all three.
    """

    lazy = False
    distributed = False
    # The shape of the array that the user gave, if it was one.
    array_shape: tuple[int, ...] = ()
    # Kept by `Symbols.of`, so that telling the kind and packing cost one pass together.
    as_symbols: Any = None
    # For `check_input`, if the items are on their way from DataFrames to a later step.
    origin: Any = None
    # Set for a user's lazy collection and its views. Others are not read to find that out.
    may_hold_episodes = False

    @abstractmethod
    def _item(self, position: int) -> Item: ...

    @abstractmethod
    def select(self, indices: Array) -> "Items":
        """The chosen items, still unread if the collection is lazy."""

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        return self._item(chosen) if isinstance(chosen, int) else self.select(np.array(chosen, int))

    def __iter__(self) -> Iterator[Item]:
        return map(self._item, range(len(self)))

    def take(self, indices: Array) -> "Items":
        """The chosen items, in memory. One that cannot be read is named by its position here."""
        return Listed([self[i] for i in indices.tolist()]) if self.lazy else self.select(indices)

    def in_memory(self) -> "Items":
        return Listed(list(self)) if self.lazy else self

    def apply(self, function: Callable[[Item], Item]) -> "Items":
        """`function` of each item: now or, if the collection is lazy, when the item is read."""
        if self.lazy:
            return LazyItems(function, self, self.array_shape)
        results: list[Item] = []
        try:
            for item in self:
                results.append(function(item))
        except ItemError as error:
            raise ItemError(len(results), *error.problem) from error.__cause__
        return Listed(results)

    def lazily(self, function: Callable[[Item], Item]) -> "Items":
        """`function` of each item, when and where the item is read."""
        return LazyItems(function, self)

    def with_origin(self, origin: object) -> "Items":
        twin = copy.copy(self)
        twin.origin = origin
        return twin

    def local(self, user: str) -> "Items":
        """The collection, for a `user` that cannot work on Dask's workers."""
        return self

    def plain(self) -> Any:
        """The items as an outsider's transformer expects them."""
        return self

    @cached_property
    def holds_episodes(self) -> bool:
        """A lazy collection goes by its first item."""
        return self.may_hold_episodes and isinstance(self[0], Episode)

    @cached_property
    def lengths(self) -> Array:
        return np.fromiter(map(item_length, self), np.int64, len(self))

    @cached_property
    def result_dtype(self) -> type[np.floating]:
        """float32 if every item is that or float16, else float64. If lazy, by the first item."""
        single = False
        for item in self:
            if getattr(item, "dtype", None) in _SINGLE:
                single = True
                if self.lazy:
                    break
            elif item_length(item):
                return np.float64
        return np.float32 if single else np.float64

    def refuse_matrix(self, reason: str) -> None:
        """Refuse a 2-D array where reading its rows as one-channel sequences would be a mistake."""
        if len(self.array_shape) == 2:
            raise ValueError(
                f"X is a 2-D array of shape {self.array_shape}, which would mean {len(self)} "
                f"one-channel items, but {reason}. {STACKED_HINT}"
            )

    def _tasks(self, size: ChunkSize) -> list[Array]:
        return plan_chunks(self.lengths, size)

    def _chunks(self, task: Array, size: ChunkSize) -> Iterator[tuple[Array, "Items"]]:
        yield task, self.select(task)

    def map(
        self, function: Callable[["Items"], Result], size: ChunkSize, label: str | None = None
    ) -> Iterator[tuple[Array, Result]]:
        """Each chunk's indices, with `function(chunk)`. The cuts do not depend on the threads."""

        def run(task: Array) -> list[tuple[Array, Result]]:
            results = []
            for indices, chunk in self._chunks(task, size):
                with numbered(indices):
                    results.append((indices, function(chunk)))
            return results

        for results in ordered_map(run, self._tasks(size), label):
            yield from results

    def rows(
        self, function: Callable[["Items"], Array], size: ChunkSize, label: str, output: Output
    ) -> Array:
        """The rows that `function` gives for each chunk, in the order of the items."""
        if output.out is None and not self.lazy and size.holds(self.lengths):
            with single_threaded_blas:
                return np.array(function(self), output.dtype, order="C").reshape(output.shape)
        return output.fill(self.map(function, size, label))

    def by_part(self, function: Callable[["Items"], Array], output: Output) -> Array:
        """The rows that `function` gives for each part of the collection."""
        return function(self).astype(output.dtype, copy=False)

    def in_one_place(self, function: Callable[["Items"], Result]) -> Result:
        """`function` of all the items together. On Dask, one worker is sent them."""
        return function(self)

    def on_sample(self, function: Callable[["Items"], Result], size: int) -> Result:
        """`function` of at most `size` items, evenly spaced, in one place."""
        indices = np.unique(np.linspace(0, len(self) - 1, size).astype(int))
        with numbered(indices):
            return self.select(indices).in_one_place(function)

    def output(self, *row_shape: int, **settings: Any) -> Output:
        """Room for a row for each item."""
        settings.setdefault("dtype", self.result_dtype)
        return Output((len(self), *row_shape), **settings)

    def reduce(self, function: Callable[["Items"], Result], combine: Callable[..., Result]) -> Any:
        """`function` of each part of the collection, with lists of results joined by `combine`."""
        return function(self)

    def peek(self, function: Callable[[Item], Result]) -> Result:
        """`function` of the first item that holds an observation."""
        for index, item in enumerate(self):
            if item_length(item) or isinstance(item, os.PathLike):
                with numbered([index]):
                    return function(item)
        raise ItemError(0, "is empty, and so is every other item.")

    def keep(self, function: Callable[..., Any], rng: np.random.Generator) -> Kept:
        """`function(part, generator, its fraction of the observations)` for each part."""
        return Kept([function(self, rng, 1.0)])


class Listed(Items):
    """A list of items, or an array whose axis 0 counts them."""

    def __init__(self, values: list[Item] | Array) -> None:
        self.values = values
        if isinstance(values, np.ndarray):
            self.array_shape, self.lengths = values.shape, np.full(len(values), values.shape[1])
            self.result_dtype = np.float32 if values.dtype in _SINGLE else np.float64

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Item]:
        return iter(self.values)

    def _item(self, position: int) -> Item:
        return self.values[position]

    @cached_property
    def holds_episodes(self) -> bool:
        classes = () if self.array_shape else set(map(type, self.values))
        return any(issubclass(cls, Episode) for cls in classes)

    def select(self, indices: Array) -> "Listed":
        if self.array_shape:
            return Listed(self.values[indices])
        return Listed([self.values[index] for index in indices.tolist()])

    def plain(self) -> Any:
        return self.values


class LazyItems(Items):
    """`function(item)` for each item of a sequence, computed when it is read."""

    lazy = True

    def __init__(
        self,
        function: Callable[[Any], Item],
        source: Sequence[Any],
        array_shape: tuple[int, ...] = (),
    ) -> None:
        self.function, self.source, self.array_shape = function, source, array_shape

    def __len__(self) -> int:
        return len(self.source)

    def _item(self, position: int) -> Item:
        item = self.source[position]
        try:
            return self.function(item)
        except ItemError as error:
            raise ItemError(position, *error.problem) from error.__cause__

    def select(self, indices: Array) -> "LazyItems":
        chosen = LazyItems(self._item, indices.tolist())
        chosen.may_hold_episodes = self.may_hold_episodes
        return chosen

    def _tasks(self, size: ChunkSize) -> list[Array]:
        count = size.group * -(-len(self) // (_LAZY_TASKS * size.group))
        return runs(len(self), min(size.items, count))

    def _chunks(self, task: Array, size: ChunkSize) -> Iterator[tuple[Array, Items]]:
        chunk: list[Item] = []
        longest = 0
        for stop, index in enumerate(task.tolist(), 1):
            chunk.append(self._item(index))
            longest = max(longest, item_length(chunk[-1]))
            if len(chunk) >= size.count(longest) or stop == len(task):
                yield task[stop - len(chunk) : stop], Listed(chunk)
                chunk, longest = [], 0


def concatenate(first: Items, second: Items) -> Items:
    """One collection after the other, still unread if either is lazy."""
    cut = len(first)
    both = LazyItems(lambda i: first[i] if i < cut else second[i - cut], range(cut + len(second)))
    return both if first.lazy or second.lazy else both.in_memory()


def split_lengths(X: ArrayLike, lengths: ArrayLike) -> list[Array]:
    """Cut hmmlearn's stacked observations into a list of items, without copying.

    Parameters
    ----------
    X : array
        The observations of all the items, end to end.
    lengths : list of int
        The number of observations in each item.

    Returns
    -------
    list of ndarray

    Examples
    --------
    >>> split_lengths([1, 2, 3, 4, 5], [2, 3])
    [array([1, 2]), array([3, 4, 5])]
    """
    X, lengths = np.asarray(X), np.asarray(lengths)
    if lengths.ndim != 1 or lengths.dtype.kind not in "iu" or (lengths < 0).any():
        raise ValueError("lengths must be a list of non-negative integers.")
    if lengths.sum() != len(X):
        raise ValueError(f"The lengths add up to {lengths.sum()}, but X has {len(X)} rows.")
    return np.split(X, np.cumsum(lengths[:-1], dtype=np.int64))
