"""Alignment gaps and stops in DNA, RNA and proteins."""

from collections import Counter
from dataclasses import replace

from ...data.alphabet import biological_kind
from ...tables.layout import Layout
from .dataset import Dataset

# A stop inside a protein keeps its place, as an unknown residue.
_CLEANED = str.maketrans({"-": None, ".": None, "~": None, "*": "X"})
_SAMPLED_ITEMS, _SAMPLED_LETTERS = 500, 5000


def without_gaps(data: Dataset, trained: Layout) -> Dataset:
    """Drop the gaps of biological sequences. In other strings, "-" is a symbol like any other."""
    if not isinstance(data.items[0], str):
        return data
    residues = trained.residues
    if residues is None:
        sample = data.items[:: max(len(data.items) // _SAMPLED_ITEMS, 1)]
        letters = "".join(item.translate(_CLEANED)[:_SAMPLED_LETTERS] for item in sample)
        residues = biological_kind(Counter(letters)) is not None
    items = data.items
    if residues:
        items = [item.rstrip("*-.~").translate(_CLEANED) for item in items]
        if "" in items:
            raise ValueError(f"the sequence {data.ids[items.index('')]!r} holds only gaps.")
    return replace(data, items=items, layout=replace(data.layout, residues=residues))
