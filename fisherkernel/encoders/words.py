"""Words of tokens from a vocabulary of any size."""

from typing import Annotated, Any

import numpy as np

from .._utils.declared import declared
from .._utils.rules import Count, integer, several
from .._utils.types import Array
from ..data.batch import span_of
from ..data.chunks import ChunkSize
from ..data.collection import Items
from ..data.hashing import hash_stretches, hash_tokens, scrambled
from ..data.symbols import Symbols
from .base import Encoder, signed_power, unit_rows


@declared("HashedWords")
class HashedWords(Encoder):
    """Root counts of the words at these lags, hashed with signs into a unit vector of `size`.

    With `n_places` above 1, a word counts separately in each of that many stretches of the item.
    """

    lags: Annotated[Any, several(integer(0))] = (0,)
    size: Count = 4096
    n_places: Count = 1

    def step_contributions(self, item: Items, weights: Array) -> Array:
        rows, columns, signs = self._occurrences(item)
        counts = np.bincount(columns, signs, self.size)
        gains = np.divide(self._rows(item)[0], counts, out=np.zeros(self.size), where=counts != 0)
        shares = (weights * gains)[columns] * signs / len(self.lags)
        return np.sum([np.bincount(rows - lag, shares, item.lengths[0]) for lag in self.lags], 0)

    def _learn(self, items: Items, y: Any) -> None:
        """There is nothing to learn."""

    def _vectors(self, items: Items, out: Any) -> Array:
        size = ChunkSize(1 << 18, max((1 << 21) // self.size, 1))
        return items.rows(self._rows, size, "words", items.output(self.size, out=out))

    def _occurrences(self, chunk: Items) -> tuple[Array, Array, Array]:
        """The row at which each word ends, its column and its sign."""
        packed = Symbols.of(chunk)
        batch, (tokens, codes) = packed.batch, packed.used()
        places, lengths = batch.positions(), np.diff(batch.offsets)
        stretches = places * self.n_places // np.repeat(lengths, lengths)
        words = hash_stretches(hash_tokens(tokens)[codes], self.lags) + stretches.astype(np.uint64)
        words = scrambled(words[rows := np.flatnonzero(places >= max(self.lags))])
        return rows, (words % self.size).astype(np.intp), 1 - 2.0 * (words >> 63)

    def _rows(self, chunk: Items) -> Array:
        rows, columns, signs = self._occurrences(chunk := Symbols.of(chunk))
        cells = span_of(chunk.batch.bounds, rows) * self.size + columns
        counts = np.bincount(cells, signs, len(chunk) * self.size).reshape(len(chunk), -1)
        return unit_rows(signed_power(counts.astype(np.float64, copy=False), 0.5))

    def _names(self) -> list[str]:
        return [f"words[{index}]" for index in range(self.size)]
