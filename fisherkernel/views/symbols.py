"""Views of symbol sequences."""

from dataclasses import replace

import numpy as np

from .._utils.declared import declared
from .._utils.types import Array
from ..data.alphabet import Alphabet
from ..data.batch import Batch, ranges
from ..data.collection import Items
from ..data.symbols import Symbols
from .base import View

_COMPLEMENT = str.maketrans("ACGTURYKMBDHVacgturykmbdhv", "TGCAAYRMKVHDBtgcaayrmkvhdb")


@declared("BothStrands")
class BothStrands(View):
    """Pair each DNA sequence with its reverse complement, so that both give the same score.

    Examples
    --------
    >>> BothStrands().fit_transform(["AACGN"])[0]
    Recordings(['AACGN', 'NCGTT'])
    """

    def fold_steps(self, values: Array, length: int) -> Array:
        forward, backward = np.split(values, 2)
        return forward + backward[::-1]

    def _view(self, items: Items) -> Symbols:
        packed = Symbols.of(items)
        # This refuses what is not DNA.
        Alphabet.named("dna").pack(packed)
        batch = packed.batch
        # An item from row s up to row e moves to 2s, and row r to s + r and to 2e − 1 − (r − s).
        starts, stops = batch.bounds[:-1], batch.bounds[1:]
        forward = ranges(2 * starts, starts + stops)[0]
        backward = np.repeat(2 * (starts + stops) - 1, stops - starts) - forward
        values = np.empty(2 * len(forward), np.intp)
        values[forward], values[backward] = batch.values, batch.values + len(packed.symbols)
        joins = np.r_[forward[batch.offsets[:-1]], backward[batch.offsets[1:] - 1], len(values)]
        symbols = [*packed.symbols, *(s.translate(_COMPLEMENT) for s in packed.symbols)]
        both = Batch(values, np.sort(joins), 2 * batch.bounds)
        return replace(packed, batch=both, symbols=symbols, text=True)
