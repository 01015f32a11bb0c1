"""Packed training data, in this process or on Dask's workers, behind one interface.

Rows are numbered in the order of the items, however those are chunked or partitioned, so one seed
gives one start everywhere.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._utils.threads import ordered_map
from .._utils.types import Array, Theta
from ..data.batch import Batch, ranges, running_total, span_of
from ..data.collection import Kept


def add_up(parts: Iterable[Theta]) -> Theta:
    total: Theta = {}
    for part in filter(None, parts):
        total = {name: total[name] + value for name, value in part.items()} if total else part
    return total


@dataclass
class Shard:
    """Batches, each with the positions of its items in one part of the collection."""

    positions: list[Array]
    batches: list[Batch]

    def count(self) -> Array:
        """Rows and sequences."""
        counts = [(len(batch.values), len(batch.offsets) - 1) for batch in self.batches]
        return np.sum(counts, axis=0)

    def rows(self, chosen: Array) -> tuple[Array, Array]:
        """The rows with these rising numbers, and how far through its sequence each is."""
        lengths = np.zeros(sum(map(len, self.positions)), np.int64)
        for positions, batch in zip(self.positions, self.batches, strict=True):
            lengths[positions] = np.diff(batch.bounds)
        firsts = running_total(lengths)
        places = chosen.searchsorted(firsts)
        dtype = np.result_type(*(batch.values for batch in self.batches))
        values = np.empty((len(chosen), *self.batches[0].values.shape[1:]), dtype)
        times = np.empty(len(chosen))
        for positions, batch in zip(self.positions, self.batches, strict=True):
            slots, runs = ranges(places[positions], places[positions + 1])
            rows = chosen[slots] + np.repeat(batch.bounds[:-1] - firsts[positions], np.diff(runs))
            spans = span_of(batch.offsets, rows)
            values[slots] = batch.values[rows]
            times[slots] = (rows - batch.offsets[spans] + 0.5) / batch.sequence_lengths[spans]
        return values, times

    def totals(self, statistics: Callable[[Batch], Theta]) -> Theta:
        return add_up(ordered_map(statistics, [b for b in self.batches if len(b.values)]))


class Corpus:
    """A `Shard` for each part of a collection, kept where that part is."""

    def __init__(self, shards: Kept) -> None:
        self.shards = shards
        counts = np.array(shards.each(Shard.count))
        self.firsts = running_total(counts[:, 0])
        self.n_rows, self.n_sequences = counts.sum(axis=0).tolist()

    def random_rows(self, limit: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """At most `limit` rows in their order, and how far through its sequence each is."""
        size = self.n_rows
        chosen = np.arange(size) if size <= limit else np.sort(rng.choice(size, limit, False))
        parts = np.split(chosen, chosen.searchsorted(self.firsts[1:-1]))
        pairs = self.shards.each(Shard.rows, list(map(np.subtract, parts, self.firsts)))
        values, times = zip(*(pair for pair in pairs if len(pair[0])), strict=True)
        return np.concatenate(values), np.concatenate(times)

    def totals(self, statistics: Callable[[Batch], Theta]) -> Theta:
        return self.shards.reduce(partial(Shard.totals, statistics=statistics), add_up)
