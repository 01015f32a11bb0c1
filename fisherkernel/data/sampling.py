"""Bounded random samples of items and of their rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from .._utils.threads import ordered_map
from .._utils.types import Array, Item
from .batch import Batch
from .chunks import ChunkSize
from .collection import Items, Listed, item_length, numbered
from .numeric import as_frames, count_channels

# Reading stops once this many items have offered this many times the rows wanted.
_ENOUGH_ITEMS = 256
_ENOUGH_ROWS = 4
# The first items may be this many times as large as the average.
_UNEVENNESS = 4


def sample_rows(
    items: Items, pack: Callable[[Items], Batch], limit: int, rng: np.random.Generator
) -> Array:
    """At most `limit` rows, drawn evenly from a random selection of the items.

    Each row gets a random key and the smallest keys are kept, so memory follows `limit` and not
    the collection. A collection that has no more than `limit` rows comes back whole, in order.
    """
    order = rng.permutation(len(items))

    def read(indices: Array) -> Batch:
        chunk = items.take(indices)
        with numbered(indices):
            return pack(chunk)

    def blocks() -> Iterator[Array]:
        step = 1 if items.lazy else ChunkSize(4096, 64).count(items.lengths.max())
        for batch in ordered_map(read, np.split(order, range(step, len(order), step)), "sampling"):
            yield from np.split(batch.values, batch.bounds[1:-1])

    held: dict[int, tuple[Array, Array]] = {}
    n_rows = n_held = 0
    for index, rows in zip(order.tolist(), blocks(), strict=False):
        held[index] = rows, rng.random(len(rows))
        n_rows, n_held = n_rows + len(rows), n_held + len(rows)
        if len(held) >= _ENOUGH_ITEMS and n_rows >= _ENOUGH_ROWS * limit:
            break
        if n_held > 1.5 * limit:
            held, n_held = _smallest(held, limit), limit
    return np.concatenate([rows for _, (rows, _) in sorted(_smallest(held, limit).items())])


def _smallest(held: dict[int, tuple[Array, Array]], limit: int) -> dict[int, tuple[Array, Array]]:
    all_keys = np.concatenate([keys for _, keys in held.values()])
    if len(all_keys) <= limit:
        return held
    cut = np.partition(all_keys, limit)[limit]
    return {index: (rows[keys < cut], keys[keys < cut]) for index, (rows, keys) in held.items()}


def in_memory_within(items: Items, most_values: int) -> Items:
    """Lazy items in memory if they fit. Reading stops early if the first show that they cannot."""
    held, n_values = [], 0
    for item in ordered_map(items.__getitem__, range(len(items)), "reading"):
        held.append(item)
        n_values += count_values(item)
        expected = n_values / len(held) * len(items)
        if n_values > most_values or expected > _UNEVENNESS * most_values:
            return items
    return Listed(held)


def blocks_in_memory(items: Items, most_items: int, most_values: int) -> Iterator[Items]:
    """Lazy items in order. A block ends once it has `most_items` or `most_values`."""
    block, n_values = [], 0
    for count, item in enumerate(ordered_map(items.__getitem__, range(len(items))), 1):
        block.append(item)
        n_values += count_values(item)
        if len(block) == most_items or n_values >= most_values or count == len(items):
            yield Listed(block)
            block, n_values = [], 0


def count_values(item: Item) -> int:
    return item.size if isinstance(item, np.ndarray) else item_length(item)


def thinned(items: Items, most_rows: int, rng: np.random.Generator) -> Items:
    """Sets in memory, with a random choice of the rows of each that has more than `most_rows`."""
    n_channels, seeds = count_channels(items), rng.integers(2**63, size=len(items))

    def thin(index: int) -> Array:
        rows = as_frames(items[index], n_channels, index)
        chosen = np.random.default_rng(seeds[index]).permutation(len(rows))[:most_rows]
        return rows[np.sort(chosen)]

    return Listed(list(ordered_map(thin, range(len(items)), "sampling")))


def sample_items(items: Items, n_steps: int, fewest: int, rng: np.random.Generator) -> Array:
    """Indices of random items that hold about `n_steps` observations, and are at least `fewest`."""
    order, total = rng.permutation(len(items)), 0
    lengths = (item_length(items[i]) for i in order) if items.lazy else items.lengths[order]
    for count, length in enumerate(lengths, 1):
        total += length
        if total >= n_steps and count >= fewest:
            return np.sort(order[:count])
    return np.arange(len(items))


def windows(batch: Batch, longest: int, rng: np.random.Generator) -> Batch:
    """The sequences, with a random window in the place of each that is too long."""
    excess = np.maximum(batch.sequence_lengths - longest, 0)
    if not excess.any():
        return batch
    skipped = rng.integers(excess + 1)
    cut = batch.spans(batch.offsets[:-1] + skipped, batch.offsets[1:] - excess + skipped)
    return replace(cut, bounds=cut.offsets[batch.offsets.searchsorted(batch.bounds)])
