"""Bounded random samples of items and of their rows."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..parallel import ordered_map
from .batch import Batch, running_total, span_of
from .collection import Items, in_memory, item_length, item_lengths, numbered, take

# Reading stops once this many items have offered this many times the rows wanted.
_ENOUGH_ITEMS = 256
_ENOUGH_ROWS = 4


def sample_rows(
    items: Items, pack: Callable[[Items], Batch], limit: int, rng: np.random.Generator
) -> Array:
    """At most `limit` rows, drawn evenly from a random selection of the items.

    Each row gets a random key and the smallest keys are kept, so memory follows `limit` and not
    the collection. A collection that has no more than `limit` rows comes back whole.
    """
    order = rng.permutation(len(items))

    def read(indices: Array) -> Batch:
        chunk = take(items, indices)
        with numbered(indices):
            return pack(chunk)

    step = 16 if in_memory(items) else 1
    rows: list[Array] = []
    keys: list[Array] = []
    n_items = n_rows = n_held = 0
    for batch in ordered_map(read, np.split(order, range(step, len(order), step)), "sampling"):
        for start, stop in zip(batch.bounds[:-1], batch.bounds[1:], strict=True):
            if n_items >= _ENOUGH_ITEMS and n_rows >= _ENOUGH_ROWS * limit:
                return _smallest(rows, keys, limit)[0]
            rows.append(batch.values[start:stop])
            keys.append(rng.random(stop - start))
            n_items, n_rows, n_held = n_items + 1, n_rows + stop - start, n_held + stop - start
            if n_held > 1.5 * limit:
                kept_rows, kept_keys = _smallest(rows, keys, limit)
                rows, keys, n_held = [kept_rows], [kept_keys], limit
    return _smallest(rows, keys, limit)[0]


def _smallest(rows: list[Array], keys: list[Array], limit: int) -> tuple[Array, Array]:
    all_keys = np.concatenate(keys)
    cut = np.partition(all_keys, limit)[limit] if len(all_keys) > limit else np.inf
    kept = [block[key < cut] for block, key in zip(rows, keys, strict=True)]
    return np.concatenate(kept), all_keys[all_keys < cut]


def sample_steps(
    batches: list[Batch], limit: int, rng: np.random.Generator
) -> tuple[Array, Array, float]:
    """Random rows, how far through its sequence each is, and the mean length of a sequence."""
    firsts = running_total([len(batch.values) for batch in batches])
    chosen = np.sort(rng.choice(firsts[-1], min(firsts[-1], limit), replace=False))
    values, times = [], []
    parts = np.split(chosen, np.searchsorted(chosen, firsts[1:-1]))
    for batch, first, part in zip(batches, firsts, parts, strict=False):
        rows = part - first
        sequences = span_of(batch.offsets, rows)
        values.append(batch.values[rows])
        times.append((rows - batch.offsets[sequences] + 0.5) / np.diff(batch.offsets)[sequences])
    n_sequences = sum(len(batch.offsets) - 1 for batch in batches)
    return np.concatenate(values), np.concatenate(times), firsts[-1] / n_sequences


def sample_items(items: Items, n_steps: int, fewest: int, rng: np.random.Generator) -> Array:
    """Indices of random items that hold about `n_steps` observations, and are at least `fewest`."""
    order, total = rng.permutation(len(items)), 0
    lengths = (
        item_lengths(items)[order]
        if in_memory(items)
        else (item_length(items[i]) for i in order.tolist())
    )
    for count, length in enumerate(lengths, 1):
        total += length
        if total >= n_steps and count >= fewest:
            return np.sort(order[:count])
    return np.arange(len(items))


def windows(batch: Batch, longest: int, rng: np.random.Generator) -> Batch:
    """The sequences, with a random window in the place of each that is too long."""
    excess = np.maximum(np.diff(batch.offsets) - longest, 0)
    if not excess.any():
        return batch
    skipped = rng.integers(excess + 1)
    return batch.spans(batch.offsets[:-1] + skipped, batch.offsets[1:] - excess + skipped)
