"""Tell what kind of item a collection holds."""

import os

import numpy as np

from ...data.alphabet import biological_kind, count_symbols
from ...data.batch import Batch
from ...data.collection import Items, numbered, take
from ...data.frames import as_numbers, first_filled, is_symbolic, pack_frames
from ...image.pictures import is_picture_path

KINDS = ("series", "symbols", "protein", "images", "descriptors")

_SAMPLED_ITEMS = 2000
_FEW_SYMBOLS = 20


def holds_pictures(items: Items) -> bool:
    item = items[0]
    is_file = isinstance(item, os.PathLike) or is_picture_path(item)
    return is_file or hasattr(item, "getbands") or getattr(item, "ndim", 0) == 3


def detect_kind(items: Items) -> str:
    """Any of `KINDS` but "descriptors", which look like series."""
    if holds_pictures(items):
        return "images"
    index, item = first_filled(items)
    if not is_symbolic(item):
        numbers = as_numbers(item, index)
        if numbers.dtype.kind == "f" or numbers.size > len(numbers):
            return "series"
    chosen = np.unique(np.linspace(index, len(items) - 1, _SAMPLED_ITEMS).astype(int))
    sample = take(items, chosen)
    with numbered(chosen):
        if is_symbolic(item):
            return "protein" if biological_kind(count_symbols(sample)) == "protein" else "symbols"
        return _kind_of_integers(pack_frames(sample, 1, allow_nan=True))


def _kind_of_integers(batch: Batch) -> str:
    values = batch.values.ravel()
    if values.min() < 0 or (values != np.floor(values)).any():
        return "series"
    if len(np.unique(values)) <= _FEW_SYMBOLS:
        return "symbols"
    # A sampled signal moves less from one step to the next than arbitrary codes do.
    changes = values - batch.shifted(1).ravel()
    if changes.any() and np.mean(changes[changes != 0] ** 2) < values.var():
        return "series"
    raise ValueError(
        "The items are integers that could be token ids or measurements. "
        "Say which with kind='symbols' or kind='series'."
    )
