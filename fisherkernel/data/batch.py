"""Ragged items packed end to end, the form that compiled loops read."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array
from .collection import ItemError, Items, item_length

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
