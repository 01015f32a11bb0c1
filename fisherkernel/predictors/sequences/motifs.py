"""The motifs that drive a classifier: sites that a class has, weighed by the decisions."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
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
from .sites import SiteFinder, Sites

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
    log_odds: Callable[[Items], Array], data: TrainingSet, labels: list[Any], alphabet: Alphabet,
    both_strands: bool,
) -> list[Motif] | None:  # fmt: skip
    """`log_odds(items)` has a column for each label, as `data.targets` has."""
    # Copies would make any of their words look like a motif.
    distinct = data.select(np.sort(np.unique(data.cells, return_index=True)[1]))
    sample = (data if data.cut else distinct).sample(_MOST_ITEMS)
    find = partial(_find, log_odds, sample.targets > 0, labels, alphabet, both_strands)
    # A model that was given may read letters that are no residues, or not read all that are.
    with suppress(ItemError):
        return sorted(sample.items.in_one_place(find), key=lambda motif: -motif.weight)
    return None


def _find(
    log_odds: Callable[[Items], Array], members: Array, labels: list[Any], alphabet: Alphabet,
    both_strands: bool, items: Items,
) -> list[Motif]:  # fmt: skip
    rng, size = np.random.default_rng(0), len(alphabet.symbols)
    order = rng.permutation(len(items))
    rows = np.sort(order[: np.searchsorted(np.cumsum(items.lengths[order]), _MOST_RESIDUES) + 1])
    packed, members = Symbols.of(items).select(rows), members[rows]
    finder = SiteFinder(alphabet.pack(packed), members, size, both_strands)

    def loss(sites: Sites) -> float:
        chosen = rng.permutation(len(sites.owners))[:_SCRAMBLED_SITES]
        places, values = sites.rows[chosen][sites.rows[chosen] >= 0], packed.batch.values.copy()
        values[places] = len(packed.symbols) + rng.choice(size, len(places), p=finder.background)
        symbols = [*packed.symbols, *alphabet.symbols]
        scrambled = replace(packed, batch=packed.batch.with_values(values), symbols=symbols)
        before, after = (log_odds(own.select(sites.owners[chosen])) for own in (packed, scrambled))
        return float((before - after)[:, sites.label].mean())

    motifs, letters = [], "".join(alphabet.symbols)
    for sites in islice(finder, int(np.clip(len(labels), _MOTIFS, _MOST_MOTIFS))):
        count, label = len(sites.owners), labels[sites.label]
        weight = loss(sites) * count / int(members[:, sites.label].sum())
        if weight > _LEAST_WEIGHT:
            motifs.append(Motif(letters, label, weight, count, sites.matrix, finder.background))
    return motifs
