"""Ragged items packed end to end, the form that compiled loops read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._utils.errors import Part
from .._utils.types import Array, Item
from .collection import ItemError, Items, item_length
from .episode import Episode, some_steps, values_of

EMPTY = "is empty; a sequence needs at least one observation."


class Recordings:
    """One item made of several sequences, such as a subject's scanning sessions.

    A model starts afresh at each sequence, so no transition crosses a join. The item's length,
    log-likelihood and score are the sums over its sequences.

    Parameters
    ----------
    parts : iterable of sequences
        None may be empty.

    Examples
    --------
    >>> len(Recordings([[0.1, 0.4, 0.2], [0.7, 0.5]]))
    5
    """

    def __init__(self, parts: Iterable[Item]) -> None:
        self.parts = list(parts)
        lengths = [item_length(part) for part in self.parts]
        if not lengths or 0 in lengths:
            raise ValueError(f"Recordings needs sequences that are not empty; lengths: {lengths}.")

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __repr__(self) -> str:
        return f"Recordings({self.parts!r})"

    @property
    def dtype(self) -> np.dtype | None:
        """The parts' type of number, or None if they have no common one."""
        dtypes = {getattr(part, "dtype", None) for part in self.parts}
        return dtypes.pop() if len(dtypes) == 1 else None


def parts_of(item: Item) -> list[Item]:
    """The sequences of an item; most items are one. That of an episode is its values."""
    item = values_of(item)
    return item.parts if isinstance(item, Recordings) else [item]


def are_bare(items: Iterable[Item]) -> bool:
    """Whether each item is itself its one sequence."""
    return not any(issubclass(cls, Recordings | Episode) for cls in set(map(type, items)))


def first_steps(item: Item, count: int) -> Item:
    if item_length(item) <= count:
        return item
    if not isinstance(item, Recordings):
        return some_steps(item, slice(count))
    starts = running_total([len(part) for part in item.parts]).tolist()
    pairs = zip(item.parts, starts, strict=False)
    return Recordings(part[: count - start] for part, start in pairs if start < count)


def sequences_of(items: Items) -> tuple[Any, Array]:
    """All the sequences, and where each item's begin among them."""
    plain = items.plain()
    if isinstance(plain, np.ndarray) or are_bare(plain):
        return plain, np.arange(len(plain) + 1)
    parts = [parts_of(item) for item in plain]
    return [part for group in parts for part in group], running_total([len(p) for p in parts])


def running_total(lengths: Sequence[int] | Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.add.accumulate(np.asarray(lengths, np.int64), out=offsets[1:])
    return offsets


def ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """The integers from each start up to its stop, end to end, and where each run begins."""
    offsets = running_total(stops - starts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], stops - starts), offsets


def span_of(offsets: Array, position: Any) -> Any:
    """Which of the spans that `offsets` delimit holds each position."""
    return offsets.searchsorted(position, side="right") - 1


@dataclass(frozen=True)
class Batch:
    """Observations in rows. `offsets` delimit the sequences, and `bounds` the items.

    Statistics are summed between bounds, so moving them gives totals or single steps.
    """

    values: Array
    offsets: Array
    bounds: Array

    @classmethod
    def of(cls, values: Array) -> "Batch":
        """One item that holds all the rows."""
        ends = np.array([0, len(values)])
        return cls(values, ends, ends)

    @property
    def n_items(self) -> int:
        return len(self.bounds) - 1

    @property
    def sequence_lengths(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    def pooled(self) -> "Batch":
        return Batch(self.values, self.offsets, self.bounds[[0, -1]])

    def stepwise(self) -> "Batch":
        return replace(self, bounds=np.arange(len(self.values) + 1))

    def with_values(self, values: Array) -> "Batch":
        return Batch(values, self.offsets, self.bounds)

    def spans(self, starts: Array, stops: Array) -> "Batch":
        """Runs of rows, each a sequence and an item of its own."""
        rows, offsets = ranges(starts, stops)
        return Batch(self.values.take(rows, axis=0), offsets, offsets)

    def select(self, indices: Array) -> "Batch":
        """The chosen items of a batch that has no empty one."""
        sequences, firsts = ranges(*self.offsets.searchsorted(self.bounds[[indices, indices + 1],]))
        chosen = self.spans(self.offsets[sequences], self.offsets[sequences + 1])
        return replace(chosen, bounds=chosen.offsets[firsts])

    def shifted(self, lag: int) -> Array:
        """Each row's value `lag` steps earlier, or that at the nearer end of its sequence."""
        lengths = self.sequence_lengths
        edges = np.repeat(self.offsets[:-1] if lag > 0 else self.offsets[1:] - 1, lengths)
        rows = (np.maximum if lag > 0 else np.minimum)(np.arange(len(edges)) - lag, edges)
        return self.values.take(rows, axis=0)

    def positions(self) -> Array:
        """Each row's position in its own sequence."""
        return np.arange(len(self.values)) - self.offsets[:-1].repeat(self.sequence_lengths)

    def error(self, row: int, problem: str, *advice: Part) -> ItemError:
        """An error that names the item and the position of a row."""
        index = span_of(self.bounds, row)
        fault = f"has {problem} at position {row - self.bounds[index]}."
        return ItemError(index, fault, " ", *advice) if any(advice) else ItemError(index, fault)

    def refuse_empty(self) -> None:
        (empty,) = (self.bounds[1:] == self.bounds[:-1]).nonzero()
        if len(empty):
            raise ItemError(empty[0], EMPTY)


@dataclass(eq=False, repr=False)
class Packed(Items):
    """A checked batch that reads as a list of (T, D) arrays. `complete` vouches for no NaN."""

    batch: Batch
    complete: bool = False

    def __post_init__(self) -> None:
        self.lengths = self.batch.bounds[1:] - self.batch.bounds[:-1]
        self.result_dtype = np.float32 if self.batch.values.dtype == np.float32 else np.float64

    def __len__(self) -> int:
        return self.batch.n_items

    def _sequence(self, rows: Array) -> Item:
        return rows

    def _item(self, position: int) -> Item:
        offsets = self.batch.offsets
        start, stop = self.batch.bounds[position : position + 2]
        joins = offsets[offsets.searchsorted(start, "right") : offsets.searchsorted(stop)]
        parts = list(map(self._sequence, np.split(self.batch.values[start:stop], joins - start)))
        return Recordings(parts) if len(joins) else parts[0]

    def select(self, indices: Array) -> Self:
        whole = len(indices) == len(self) and (indices == np.arange(len(self))).all()
        return self if whole else replace(self, batch=self.batch.select(indices))
