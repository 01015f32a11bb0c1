"""The motifs that drive a classifier: sites that a class has, weighed by the decisions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from ..._utils.declared import Declared, declared, require_match, shaped
from ..._utils.rules import Count, NonNegatives, Positive
from ..._utils.types import Array
from ...data.alphabet import Alphabet
from ...data.collection import ItemError, Items
from ...data.symbols import Symbols
from ..training import TrainingSet
from .sites import SiteFinder

_MOST_ITEMS, _MOST_RESIDUES = 2000, 400_000
# So many motifs are sought, or one for each class, up to a limit.
_MOTIFS, _MOST_MOTIFS = 6, 32
_SCRAMBLED_SITES = 48
# In log-odds. A motif that counts for less does not drive the classifier.
_LEAST_WEIGHT = 0.02


@declared("Motif")
class Motif(Declared):
    """A pattern that a classifier relies on.

    Parameters
    ----------
    letters : str
    label : label
        The class that it speaks for.
    weight : float
        The log-odds that a training item of that class loses, on average, when its site is
        replaced by random letters. An item without a site counts as 0.
    n_sites : int
        The number of sites that the matrix was counted from.
    matrix : ndarray of shape (width, letters)
        The probability of each letter in each column.
    background : ndarray of shape (letters,)
        The letters' frequencies in the training items.
    """

    letters: str
    label: Any
    weight: Positive
    n_sites: Count
    matrix: NonNegatives = shaped("width", "size")
    background: NonNegatives = shaped("size")

    @property
    def consensus(self) -> str:
        """The most probable letter of each column."""
        return "".join(self.letters[code] for code in self.matrix.argmax(axis=1))

    def __repr__(self) -> str:
        return f"Motif({self.consensus}, label={self.label!r}, weight={self.weight:.3g})"

    def _check_state(self) -> None:
        require_match(len(self.letters) == len(self.background), "its letters do not fit it")


def find_motifs(
    log_odds: Callable[[Items], Array],
    data: TrainingSet,
    labels: Sequence[object],
    alphabet: Alphabet,
    both_strands: bool,
) -> list[Motif] | None:
    """`log_odds(items)` has a column for each label, as `data.targets` has.

    The result is None if the user's model has an alphabet that makes the search impossible.
    """
    # Near-duplicates would make any of their k-mers look like a motif.
    distinct = data.select(np.sort(np.unique(data.cells, return_index=True)[1]))
    sample = (data if data.cut else distinct).sample(_MOST_ITEMS)
    membership = sample.targets > 0

    def search(items: Items) -> list[Motif] | None:
        rng = np.random.default_rng(0)
        order = rng.permutation(len(items))
        n_fitting = np.searchsorted(np.cumsum(items.lengths[order]), _MOST_RESIDUES)
        rows = np.sort(order[: n_fitting + 1])
        packed = Symbols.of(items).select(rows)
        try:
            codes = alphabet.pack(packed)
        except ItemError:
            # The model reads a symbol that is no residue, such as a gap.
            return None
        finder = SiteFinder(codes, membership[rows], len(alphabet.symbols), both_strands)
        letters = "".join(alphabet.symbols)
        motifs = []
        for sites in islice(finder, int(np.clip(len(labels), _MOTIFS, _MOST_MOTIFS))):
            chosen = rng.permutation(len(sites.owners))[:_SCRAMBLED_SITES]
            scrambled = _scrambled(packed, sites.rows[chosen], letters, finder.background, rng)
            before = log_odds(packed.select(sites.owners[chosen]))
            try:
                after = log_odds(scrambled.select(sites.owners[chosen]))
            except ItemError:
                # The model's alphabet lacks a residue that was drawn.
                return None
            count, label = len(sites.owners), labels[sites.label]
            loss = float((before - after)[:, sites.label].mean())
            weight = loss * count / int(membership[rows, sites.label].sum())
            if weight > _LEAST_WEIGHT:
                motifs.append(Motif(letters, label, weight, count, sites.matrix, finder.background))
        return sorted(motifs, key=lambda motif: -motif.weight)

    return sample.items.in_one_place(search)


def _scrambled(
    packed: Symbols, rows: Array, letters: str, background: Array, rng: np.random.Generator
) -> Symbols:
    """The sequences with random letters at these rows, of which −1 lies beyond an end."""
    rows = rows[rows >= 0]
    values = packed.batch.values.copy()
    values[rows] = len(packed.symbols) + rng.choice(len(letters), len(rows), p=background)
    symbols = [*packed.symbols, *letters]
    return replace(packed, batch=packed.batch.with_values(values), symbols=symbols)
