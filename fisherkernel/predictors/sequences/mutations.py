"""The exact effect on a decision of every substitution in a sequence."""

from collections.abc import Callable

import numpy as np

from ..._utils.types import Array
from ...data.alphabet import Alphabet
from ...data.batch import Batch
from ...data.chunks import runs
from ...data.collection import ItemError, Items
from ...data.symbols import Symbols

# Mutants are made this many residues at a time.
_BLOCK_RESIDUES = 1 << 18


def substitution_effects(
    decide: Callable[[Items], Array], item: Items, alphabet: Alphabet
) -> tuple[Array, Array]:
    """The decisions for the one item, and their changes as (length, letters, outputs)."""
    packed = Symbols.of(item)
    if len(packed.batch.offsets) > 2:
        raise ItemError(0, "is Recordings, but mutagenesis takes one sequence an item.")
    codes = alphabet.pack(packed).values
    length, size = len(codes), len(alphabet.symbols)
    reference = decide(packed)[0]
    places, letters = np.nonzero(codes[:, None] != np.arange(size))
    effects = np.zeros((length, size, len(reference)))
    used, original = packed.used()
    symbols = [*alphabet.symbols, *used]
    for rows in runs(len(places), max(_BLOCK_RESIDUES // length, 1)):
        values = np.tile(original + size, (len(rows), 1))
        values[np.arange(len(rows)), places[rows]] = letters[rows]
        bounds = np.arange(len(rows) + 1) * length
        mutants = Symbols(Batch(values.ravel(), bounds, bounds), symbols=symbols, text=packed.text)
        try:
            effects[places[rows], letters[rows]] = decide(mutants) - reference
        except ItemError as error:
            raise ItemError(0, "has a mutant that ", *error.problem) from error
    return reference, effects
