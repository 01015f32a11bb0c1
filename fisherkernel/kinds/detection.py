"""Tell what kind of item a collection holds."""

import os
from typing import Any

import numpy as np

from ..audio.sounds import is_sound_path
from ..data.alphabet import biological_kind
from ..data.batch import Batch, parts_of
from ..data.collection import ItemError, Items, numbered
from ..data.numeric import as_numbers, is_symbolic, pack_frames
from ..data.symbols import Symbols, count_symbols
from ..image.pictures import is_picture_path

_SAMPLED_ITEMS = 2000
_FEW_SYMBOLS = 20
_MOST_COLOURS = 4
# Fewer letters than this, in one item or in all, could be peptides that look like DNA.
_LONG_ITEM, _MANY_LETTERS = 30, 50


def holds_sounds(items: Items) -> bool:
    return is_sound_path(items[0])


def holds_pictures(items: Items) -> bool:
    item = items[0]
    is_file = isinstance(item, os.PathLike) or is_picture_path(item)
    return is_file or hasattr(item, "getbands") or getattr(item, "ndim", 0) == 3


def detect_kind(items: Items, setting: str = "auto") -> tuple[str, Items]:
    """Any kind but "descriptors", which look like series; and the items, packed if that told."""
    if setting != "auto":
        return setting, items
    if holds_sounds(items):
        return "sound", items
    if holds_pictures(items):
        if getattr(items[0], "ndim", 0) == 3 and items[0].shape[2] > _MOST_COLOURS:
            raise ValueError(
                f"Items of shape {items[0].shape} are no pictures, which have up to four colours "
                "last. For (H, W, C) feature maps, give kind='descriptors'."
            )
        return "images", items
    if items.peek(is_symbolic):
        items = Symbols.of(items)
        return "protein" if biological_kind(count_symbols(items)) == "protein" else "symbols", items
    if items.peek(_is_measured):
        return "series", items
    chosen = np.unique(np.linspace(0, len(items) - 1, _SAMPLED_ITEMS).astype(int))
    sample = items.take(chosen)
    with numbered(chosen):
        return _kind_of_integers(pack_frames(sample, 1, allow_nan=True)), items


def _is_measured(item: Any) -> bool:
    numbers = as_numbers(parts_of(item)[0])
    return numbers.dtype.kind == "f" or numbers.size > len(numbers)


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


def refuse_nucleotides(items: Symbols) -> None:
    """A, C, G and T are amino acids too, so a model of proteins would take DNA without a word."""
    letters, codes = items.used()
    upper, starts = np.char.upper(np.array(letters, str)), items.batch.bounds[:-1]
    bases = (np.isin(upper, [*own])[codes] for own in ("A", "C", "G", "TU", "N"))
    counts = np.array([np.add.reduceat(own, starts, dtype=int) for own in bases])
    alike = counts.sum(axis=0) >= 0.95 * items.lengths
    certain = alike & ((counts[:4] > 0).sum(axis=0) > 2) & (items.lengths >= _LONG_ITEM)
    together = alike.all() and counts[:4].any(axis=1).all() and items.lengths.sum() >= _MANY_LETTERS
    if certain.any() or together:
        raise ItemError(int(certain.argmax()), "holds nucleotides, but the model is for proteins.")
