"""Alignment gaps and stops in DNA, RNA and proteins."""

from collections import Counter
from dataclasses import replace

from ...data.alphabet import biological_kind
from ...data.episode import values_of, with_values
from ...tables.layout import Layout
from .dataset import Dataset

# A stop inside a protein keeps its place, as an unknown residue.
_CLEANED = str.maketrans({"-": None, ".": None, "~": None, "*": "X"})
_SAMPLED_ITEMS, _SAMPLED_LETTERS = 500, 5000


def without_gaps(data: Dataset, trained: Layout) -> Dataset:
    """Drop the gaps of biological sequences. In other strings, "-" is a symbol like any other."""
    if not isinstance(values_of(data.items[0]), str):
        return data
    residues, items = trained.residues, list(map(values_of, data.items))
    if residues is None:
        sample = items[:: max(len(items) // _SAMPLED_ITEMS, 1)]
        letters = "".join(item.translate(_CLEANED)[:_SAMPLED_LETTERS] for item in sample)
        residues = biological_kind(Counter(letters)) is not None
    if residues:
        items = [item.rstrip("*-.~").translate(_CLEANED) for item in items]
        if "" in items:
            raise ValueError(f"the sequence {data.ids[items.index('')]!r} holds only gaps.")
    items = list(map(with_values, data.items, items))
    return replace(data, items=items, layout=replace(data.layout, residues=residues))
