"""Packed training data, in this process or on Dask's workers, behind one interface.

Rows are numbered in the order of the items, however those are chunked or partitioned, so one seed
gives one start everywhere.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.threads import ordered_map
from .._utils.types import Array, Theta
from ..data.bags import Partitions, combined, shared
from ..data.batch import Batch, running_total, span_of


def add_up(parts: Iterable[Theta]) -> Theta:
    total: Theta = {}
    for part in parts:
        total = {name: total[name] + value for name, value in part.items()} if total else part
    return total


@dataclass
class Corpus:
    """Batches, each with the positions of its items in the collection."""

    positions: list[Array]
    batches: list[Batch]

    def count(self) -> tuple[int, int]:
        """Rows and sequences."""
        return sum(len(b.values) for b in self.batches), sum(
            len(b.offsets) - 1 for b in self.batches
        )

    def rows(self, chosen: Array) -> tuple[Array, Array]:
        """The rows with these rising numbers, and how far through its sequence each is."""
        lengths = np.zeros(sum(map(len, self.positions)), np.int64)
        for positions, batch in zip(self.positions, self.batches, strict=True):
            lengths[positions] = np.diff(batch.bounds)
        firsts = running_total(lengths)
        places = chosen.searchsorted(firsts)
        values = np.empty(
            (len(chosen), *self.batches[0].values.shape[1:]),
            np.result_type(*(b.values for b in self.batches)),
        )
        times = np.empty(len(chosen))
        for positions, batch in zip(self.positions, self.batches, strict=True):
            counts = places[positions + 1] - places[positions]
            slots = np.arange(counts.sum()) + np.repeat(
                places[positions] - running_total(counts)[:-1], counts
            )
            rows = chosen[slots] + np.repeat(batch.bounds[:-1] - firsts[positions], counts)
            own = span_of(batch.offsets, rows)
            values[slots] = batch.values[rows]
            times[slots] = (rows - batch.offsets[own] + 0.5) / np.diff(batch.offsets)[own]
        return values, times

    def totals(self, statistics: Callable[[Batch], Theta]) -> Theta:
        return add_up(ordered_map(statistics, self.batches))


class RemoteCorpus:
    """A `Corpus` for each partition, kept by the workers. Dask rebuilds those that it loses."""

    def __init__(self, partitions: Partitions, tasks: list[Any]) -> None:
        self.dask = partitions.dask
        self.shards = self.dask.persist(*tasks)
        self.counts = np.array(
            self.dask.compute(*map(self.dask.delayed(Corpus.count), self.shards))
        )

    def count(self) -> tuple[int, int]:
        return int(self.counts[:, 0].sum()), int(self.counts[:, 1].sum())

    def rows(self, chosen: Array) -> tuple[Array, Array]:
        firsts = running_total(self.counts[:, 0])
        parts = zip(
            self.shards, np.split(chosen, chosen.searchsorted(firsts[1:-1])), firsts, strict=False
        )
        tasks = [
            self.dask.delayed(Corpus.rows)(s, own - first) for s, own, first in parts if len(own)
        ]
        values, times = zip(*self.dask.compute(*tasks), strict=True)
        return np.concatenate(values), np.concatenate(times)

    def totals(self, statistics: Callable[[Batch], Theta]) -> Theta:
        function, totals = shared(statistics), self.dask.delayed(Corpus.totals)
        shards = zip(self.shards, self.counts[:, 0], strict=True)
        return combined([totals(shard, function) for shard, n_rows in shards if n_rows], add_up)


def random_rows(
    corpus: Corpus | RemoteCorpus, limit: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    n_rows = corpus.count()[0]
    chosen = (
        np.arange(n_rows) if n_rows <= limit else np.sort(rng.choice(n_rows, limit, replace=False))
    )
    return corpus.rows(chosen)
