"""What counts as a collection of items, and how a faulty item is reported."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Number
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._utils.types import Array

# A list, an array whose axis 0 counts items, or a lazy sequence.
Items = Any

STACKED_HINT = (
    "Pass [X] if it is one item, or split_lengths(X, lengths) if it is several stacked end to end."
)


class ItemError(ValueError):
    """A fault in one item; `index` is its position in the collection."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(index, problem)
        self.index = int(index)
        self.problem = problem

    def __str__(self) -> str:
        return f"item {self.index} {self.problem}"


@contextmanager
def numbered(indices: Sequence[int] | Array) -> Iterator[None]:
    """Report faults in a selection of items under their positions in the whole collection."""
    try:
        yield
    except ItemError as error:
        raise ItemError(indices[error.index], error.problem) from error.__cause__


class LazyItems(Sequence[Any]):
    """`function(item)` for each item of a collection, computed when it is read."""

    def __init__(self, function: Callable[[Any], Any], source: Items) -> None:
        self.function = function
        self.source = source

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, index: Any) -> Any:
        positions = range(len(self))[index]
        if isinstance(positions, range):
            return LazyItems(self.function, select(self.source, np.asarray(positions, dtype=int)))
        item = self.source[positions]
        try:
            return self.function(item)
        except ItemError as error:
            raise ItemError(positions, error.problem) from error.__cause__


class Columnar(Sequence[Any]):
    """Items in one block of memory, which can be measured and selected without a loop."""

    dtype: Any

    @abstractmethod
    def lengths(self) -> Array: ...

    @abstractmethod
    def take(self, indices: Array) -> "Columnar": ...


def in_memory(items: Items) -> bool:
    return isinstance(items, list | np.ndarray | Columnar)


def take(items: Items, indices: Array) -> Items:
    """The chosen items, in memory."""
    if isinstance(items, np.ndarray):
        return items[indices]
    if isinstance(items, Columnar):
        return items.take(indices)
    return [items[index] for index in indices.tolist()]


def select(items: Items, indices: Array) -> Items:
    """The chosen items, still unread if the collection is lazy."""
    if in_memory(items):
        return take(items, indices)
    return LazyItems(items.__getitem__, indices.tolist())


def concatenate(first: Items, second: Items) -> Items:
    """One collection after the other, still unread if either is lazy."""
    if in_memory(first) and in_memory(second):
        return [*first, *second]
    cut = len(first)
    return LazyItems(lambda i: first[i] if i < cut else second[i - cut], range(cut + len(second)))


def load(items: Items) -> Items:
    """The whole collection, in memory."""
    return items if in_memory(items) else take(items, np.arange(len(items)))


def as_items(X: Any, y: Any = None) -> Items:
    """Check that `X` is a collection with one label an item, and index it by position."""
    if isinstance(X, str | bytes):
        raise ValueError("X is one string, but it must be a collection of items: pass [X].")
    if hasattr(X, "npartitions"):
        raise TypeError(
            "X is a Dask collection; only models, FisherVector and FisherKernel take a bag."
        )
    if issparse(X):
        raise TypeError("X is a sparse matrix; pass a collection of dense items.")
    if isinstance(X, Mapping) or not (hasattr(X, "__len__") and hasattr(X, "__getitem__")):
        raise TypeError(
            "X must be a list, array or other sequence of items, with __len__ and __getitem__, "
            f"not {type(X).__name__}."
        )
    if hasattr(X, "iloc"):
        X = X.to_numpy()
    if isinstance(X, tuple) or (isinstance(X, np.ndarray) and X.ndim == 1):
        X = list(X)
    if len(X) == 0:
        raise ValueError("X holds no items.")
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] == 1:
        raise ValueError(f"X has shape {X.shape}, but axis 0 must count items. {STACKED_HINT}")
    if isinstance(X, list) and all(isinstance(item, Number) for item in X):
        raise ValueError(f"X holds single numbers, but each item is a sequence. {STACKED_HINT}")
    if y is not None:
        _check_labels(X, y)
    # Iterating over anything else would stop only if its __getitem__ raised IndexError.
    iterable = isinstance(X, Sequence) or hasattr(X, "ndim")
    return X if iterable else LazyItems(X.__getitem__, range(len(X)))


def _check_labels(items: Items, y: Any) -> None:
    if not hasattr(y, "__len__"):
        raise ValueError(f"y must hold one label for each item, not {y!r}.")
    if len(y) != len(items):
        raise ValueError(
            f"X has {len(items)} items but y has {len(y)} labels. If X is stacked and y holds "
            "its lengths, as in hmmlearn, pass split_lengths(X, lengths) instead."
        )


def refuse_matrix(items: Items, reason: str) -> None:
    """Refuse a 2-D array where reading its rows as one-channel sequences would be a mistake."""
    if getattr(items, "ndim", None) == 2:
        raise ValueError(
            f"X is a 2-D array of shape {items.shape}, which would mean {len(items)} one-channel "
            f"items, but {reason}. {STACKED_HINT}"
        )


def item_length(item: Any) -> int:
    """The number of observations; 0 for None, which OpenCV gives where it finds no keypoint."""
    try:
        return len(item)
    except TypeError:
        return 0


def item_lengths(items: Items) -> Array:
    if isinstance(items, np.ndarray):
        return np.full(len(items), items.shape[1])
    if isinstance(items, Columnar):
        return items.lengths()
    return np.fromiter(map(item_length, load(items)), dtype=np.int64, count=len(items))


def result_dtype(items: Items) -> type[np.floating[Any]]:
    """float32 if every item is, else float64. A lazy collection goes by its first item."""
    if isinstance(items, np.ndarray | Columnar):
        return np.float32 if items.dtype == np.float32 else np.float64
    single = False
    for index in range(len(items)):
        item = items[index]
        if getattr(item, "dtype", None) == np.float32:
            single = True
            if not in_memory(items):
                break
        elif item_length(item):
            return np.float64
    return np.float32 if single else np.float64


def split_lengths(X: Any, lengths: Any) -> list[Array]:
    """Cut hmmlearn's stacked observations into a list of items, without copying.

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
