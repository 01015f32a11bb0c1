"""Bounded random samples of the rows of a collection."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..parallel import ordered_map
from .batch import Batch
from .collection import Items, in_memory, numbered, take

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
