"""Masked and missing steps, which say nothing and so must not sway a prediction."""

import numpy as np

from .._utils.types import Array
from ..data.alphabet import Alphabet
from ..data.batch import Packed
from ..data.collection import Items

# The pull of the gaps is taken out in full once this fraction of an item is missing.
_IN_FULL = 0.1


def known_fractions(items: Items, alphabet: Alphabet | None) -> Array:
    """The fraction of each item that is neither NaN nor a symbol that could stand for several."""
    assert isinstance(items, Packed)
    if items.complete:
        return np.ones(len(items))
    if alphabet is None:
        known = 1 - np.isnan(items.batch.values).mean(axis=1)
    else:
        known = alphabet.pack(items).values < len(alphabet.symbols)
    return np.add.reduceat(known, items.batch.bounds[:-1], dtype=np.float64) / items.lengths


def discount(centred: Array, mean: Array, fractions: Array) -> Array:
    """Move one member's centred features toward 0, in place, by what their items lack.

    Gaps draw a vector toward the origin, which is not the mean item and can look like any class.
    So the component along the mean goes first, and the rest is scaled.
    """
    rows = np.flatnonzero(fractions < 1)
    gappy, known = centred[rows], fractions[rows, None]
    along = (gappy @ mean / (mean @ mean + 1e-6))[:, None] * np.minimum((1 - known) / _IN_FULL, 1)
    centred[rows] = known * (gappy - along * mean)
    return centred
