"""Ragged items packed end to end, the form that compiled loops read."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._utils.types import Array
from .collection import Columnar, ItemError, Items, item_length

EMPTY = "is empty; a sequence needs at least one observation."


class Recordings:
    """One item made of several sequences, such as a subject's scanning sessions.

    A model starts afresh at each sequence, so no transition crosses a join. The item's length,
    log-likelihood and score are the sums over its sequences.

    Examples
    --------
    >>> len(Recordings([[0.1, 0.4, 0.2], [0.7, 0.5]]))
    5
    """

    def __init__(self, parts: Iterable[Any]) -> None:
        self.parts = list(parts)
        lengths = [item_length(part) for part in self.parts]
        if not lengths or 0 in lengths:
            raise ValueError(f"Recordings needs sequences that are not empty; lengths: {lengths}.")

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __repr__(self) -> str:
        return f"Recordings({self.parts!r})"

    @property
    def dtype(self) -> Any:
        dtypes = {getattr(part, "dtype", None) for part in self.parts}
        return dtypes.pop() if len(dtypes) == 1 else None


def parts_of(item: Any) -> list[Any]:
    """The sequences of an item; most items are one."""
    return item.parts if isinstance(item, Recordings) else [item]


def sequences_of(items: Items) -> tuple[Items, Array]:
    """All the sequences, and where each item's begin among them."""
    if isinstance(items, np.ndarray) or Recordings not in set(map(type, items)):
        return items, np.arange(len(items) + 1)
    parts = [parts_of(item) for item in items]
    return [part for group in parts for part in group], running_total([len(p) for p in parts])


def running_total(lengths: Any) -> Array:
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def span_of(offsets: Array, position: Any) -> Any:
    """Which of the spans that `offsets` delimit holds each position."""
    return np.searchsorted(offsets, position, side="right") - 1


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

    def pooled(self) -> "Batch":
        return replace(self, bounds=self.bounds[[0, -1]])

    def stepwise(self) -> "Batch":
        return replace(self, bounds=np.arange(len(self.values) + 1))

    def with_values(self, values: Array) -> "Batch":
        return replace(self, values=values)

    def spans(self, starts: Array, stops: Array) -> "Batch":
        """Runs of rows, each a sequence and an item of its own."""
        offsets = running_total(stops - starts)
        rows = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], stops - starts)
        return Batch(self.values.take(rows, axis=0), offsets, offsets)

    def shifted(self, lag: int) -> Array:
        """Each row's value `lag` steps earlier, or that at the nearer end of its sequence."""
        lengths = np.diff(self.offsets)
        edges = np.repeat(self.offsets[:-1] if lag > 0 else self.offsets[1:] - 1, lengths)
        rows = (np.maximum if lag > 0 else np.minimum)(np.arange(len(edges)) - lag, edges)
        return self.values.take(rows, axis=0)

    def positions(self) -> Array:
        """Each row's position in its own sequence."""
        return np.arange(len(self.values)) - np.repeat(self.offsets[:-1], np.diff(self.offsets))

    def error(self, row: int, problem: str, advice: str = "") -> ItemError:
        """An error that names the item and the position of a row."""
        index = span_of(self.bounds, row)
        where = f"at position {row - self.bounds[index]}"
        return ItemError(index, f"has {problem} {where}. {advice}".rstrip())

    def refuse_empty(self) -> None:
        empty = np.flatnonzero(self.bounds[1:] == self.bounds[:-1])
        if len(empty):
            raise ItemError(empty[0], EMPTY)


class Packed(Columnar):
    """A batch of numbers that reads as a list of (T, D) arrays. Views return these."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.dtype = batch.values.dtype

    def __len__(self) -> int:
        return self.batch.n_items

    def __getitem__(self, index: Any) -> Any:
        position = range(len(self))[index]
        if isinstance(position, range):
            return self.take(np.asarray(position, dtype=int))
        offsets = self.batch.offsets
        start, stop = self.batch.bounds[position : position + 2]
        joins = offsets[offsets.searchsorted(start, "right") : offsets.searchsorted(stop)]
        rows = self.batch.values[start:stop]
        return Recordings(np.split(rows, joins - start)) if len(joins) else rows

    def lengths(self) -> Array:
        return np.diff(self.batch.bounds)

    def take(self, indices: Array) -> "Packed":
        whole = self.batch
        if len(indices) == len(self) and (indices == np.arange(len(self))).all():
            return self
        chosen = whole.spans(whole.bounds[indices], whole.bounds[indices + 1])
        if len(whole.offsets) > len(whole.bounds):
            begins = whole.with_values(whole.positions() == 0)
            marks = begins.spans(whole.bounds[indices], whole.bounds[indices + 1]).values
            chosen = replace(chosen, offsets=np.append(np.flatnonzero(marks), len(marks)))
        return Packed(chosen)
