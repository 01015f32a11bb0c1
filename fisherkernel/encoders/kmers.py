"""k-mers of tokens from a vocabulary of any size."""

from typing import Annotated, Any

import numpy as np

from .._utils.declared import declared
from .._utils.rules import Count, integer, several
from .._utils.types import Array, Labels, Out
from ..data.batch import span_of
from ..data.chunks import ChunkSize
from ..data.collection import Items
from ..data.hashing import hash_stretches, hash_tokens, scrambled
from ..data.symbols import Symbols
from .base import Encoder, signed_power, unit_rows


@declared("HashedWords")
class HashedKmers(Encoder):
    """Root counts of the k-mers at these lags, hashed with signs into a unit vector of `size`.

    With `n_places` above 1, a k-mer counts separately in each of that many segments of the item.
    """

    lags: Annotated[Any, several(integer(0))] = (0,)
    size: Count = 4096
    n_places: Count = 1

    def step_contributions(self, item: Items, weights: Array) -> Array:
        rows, columns, signs = self._occurrences(item)
        counts = np.bincount(columns, signs, self.size)
        gains = np.divide(self._rows(item)[0], counts, out=np.zeros(self.size), where=counts != 0)
        parts = (weights * gains)[columns] * signs / len(self.lags)
        return np.sum([np.bincount(rows - lag, parts, item.lengths[0]) for lag in self.lags], 0)

    def _learn(self, items: Items, y: Labels) -> None:
        """There is nothing to learn."""

    def _vectors(self, items: Items, out: Out) -> Array:
        size = ChunkSize(1 << 18, max((1 << 21) // self.size, 1))
        return items.rows(self._rows, size, "k-mers", items.output(self.size, out=out))

    def _occurrences(self, chunk: Items) -> tuple[Array, Array, Array]:
        """The row at which each k-mer ends, its column and its sign."""
        packed = Symbols.of(chunk)
        tokens, codes = packed.used()
        places, lengths = packed.batch.positions(), packed.batch.sequence_lengths
        segments = places * self.n_places // np.repeat(lengths, lengths)
        hashes = hash_stretches(hash_tokens(tokens)[codes], self.lags) + segments.astype(np.uint64)
        rows = np.flatnonzero(places >= max(self.lags))
        hashes = scrambled(hashes[rows])
        return rows, (hashes % self.size).astype(np.intp), 1 - 2.0 * (hashes >> 63)

    def _rows(self, chunk: Items) -> Array:
        chunk = Symbols.of(chunk)
        rows, columns, signs = self._occurrences(chunk)
        cells = span_of(chunk.batch.bounds, rows) * self.size + columns
        counts = np.bincount(cells, signs, len(chunk) * self.size).reshape(len(chunk), -1)
        return unit_rows(signed_power(counts.astype(np.float64, copy=False), 0.5))

    def _names(self) -> list[str]:
        return [f"words[{index}]" for index in range(self.size)]
