"""The default ensemble for each kind of item."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...data.collection import Items
from ...data.frames import pack_series
from ...data.symbols import Symbols
from ..members import Member
from .proteins import protein_members
from .request import Request
from .series import series_members
from .sets import descriptor_members, picture_members
from .symbols import symbol_members


class Recipe(NamedTuple):
    """`pack(items, n_channels, allow_nan)` checks the items once, for all the members."""

    members: Callable[[Request], list[Member]]
    n_members: int
    pack: Callable[[Items, Any, bool], Items] = lambda items, *_: items
    numeric: bool = False


def _series(items: Items, n_channels: int, allow_nan: bool) -> Items:
    return pack_series(items, n_channels, np.float64, allow_nan=allow_nan)


def _symbols(items: Items, *_: Any) -> Items:
    (packed := Symbols.of(items)).batch.refuse_empty()
    return packed


RECIPES = {
    "series": Recipe(series_members, 40, _series, numeric=True),
    "symbols": Recipe(symbol_members, 36, _symbols),
    "protein": Recipe(protein_members, 32, _symbols),
    "images": Recipe(picture_members, 1),
    "descriptors": Recipe(descriptor_members, 3),
}
