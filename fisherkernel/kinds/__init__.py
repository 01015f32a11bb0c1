"""The default ensemble for each kind of item."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..data.alphabet import Alphabet
from ..data.collection import Items, numbered
from ..data.numeric import count_channels, pack_series
from ..data.symbols import Symbols
from ..duplicates import fingerprints as prints
from .detection import detect_kind, refuse_nucleotides
from .members import Member
from .proteins import protein_members
from .request import Request
from .series import despiked_series_members, series_limits
from .sets import (
    descriptor_fingerprints,
    descriptor_limits,
    descriptor_members,
    descriptor_rows,
    picture_limits,
    picture_members,
)
from .sounds import sound_fingerprints, sound_limits, sound_members
from .symbols import MOST_TOKENS, symbol_limits, symbol_members


class Recipe(NamedTuple):
    """`pack(items, n_channels, allow_nan)` checks the items once, for all the members."""

    members: Callable[[Request], list[Member]]
    n_members: int
    fingerprints: Callable[[Items], prints.Fingerprints]
    pack: Callable[[Items, Any, bool], Items] = lambda items, *_: items
    alphabet: Callable[[Items], Alphabet | None] = lambda items: None
    numeric: bool = False
    # Whether members are built from single training items, which they then fit too well.
    seeded: bool = False
    # For novelty: the members that hold the training items' limits.
    limits: Callable[[Items], list[Member]] = lambda items: []
    # The items as rows of measurements, if they are such, and so may hold wild values.
    rows: Callable[[Items], Items] | None = None


def _series(items: Items, n_channels: int | None, allow_nan: bool) -> Items:
    n_channels = n_channels or count_channels(items)
    return pack_series(items, n_channels, np.float64, allow_nan=allow_nan)


def _symbols(items: Items, *_: Any) -> Items:
    (packed := Symbols.of(items)).batch.refuse_empty()
    return packed


def _proteins(items: Items, n_channels: Any, allow_nan: bool) -> Items:
    refuse_nucleotides(packed := Symbols.of(_symbols(items)))
    return packed


def _small_alphabet(items: Items) -> Alphabet | None:
    alphabet = Alphabet.resolve("auto", items)
    return alphabet if len(alphabet.symbols) <= MOST_TOKENS else None


RECIPES = {
    "series": Recipe(
        despiked_series_members,
        100,
        prints.of_series,
        _series,
        numeric=True,
        limits=series_limits,
        rows=lambda items: items,
    ),
    "symbols": Recipe(
        symbol_members, 38, prints.of_symbols, _symbols, _small_alphabet, limits=symbol_limits
    ),
    "protein": Recipe(
        protein_members,
        32,
        prints.of_symbols,
        _proteins,
        lambda _: Alphabet.named("protein"),
        seeded=True,
        limits=symbol_limits,
    ),
    "images": Recipe(picture_members, 2, prints.of_pictures, limits=picture_limits),
    "descriptors": Recipe(
        descriptor_members,
        5,
        descriptor_fingerprints,
        limits=descriptor_limits,
        rows=descriptor_rows,
    ),
    "sound": Recipe(sound_members, 100, sound_fingerprints, limits=sound_limits),
}
_INSPECTED_ITEMS = 2000


def kind_of(items: Items) -> str:
    """The kind of item, from a sample that never leaves Dask's workers."""
    chosen = np.unique(np.linspace(0, len(items) - 1, _INSPECTED_ITEMS).astype(int))
    with numbered(chosen):
        return items.select(chosen).in_one_place(lambda sample: detect_kind(sample)[0])


def kind_if_clear(items: Items, setting: str) -> str | None:
    """For a given model, which has settled how to read the items, so that doubt is no error."""
    with suppress(ValueError, TypeError):
        return kind_of(items) if setting == "auto" else setting
    return None


def residues_of(items: Items, kind: str | None) -> Alphabet | None:
    """The alphabet of DNA, RNA or proteins, if the items are such."""
    if kind == "protein":
        return Alphabet.named(kind)
    with suppress(ValueError, TypeError):
        if kind == "symbols" and (alphabet := Alphabet.resolve("auto", items)).name:
            return alphabet
    return None


def fingerprints(items: Items, kind: str | None) -> prints.Fingerprints:
    """Items that the kind cannot read are left for the model to take or refuse."""
    if kind is not None:
        with suppress(ValueError, TypeError):
            return RECIPES[kind].fingerprints(items)
    return prints.of_anything(items)
