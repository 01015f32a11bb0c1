"""Tell what kind of item a collection holds."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from .._utils.errors import InputError
from .._utils.types import Item
from ..data.collection import Items, Result, item_length
from .base import KINDS, UNKNOWN, Kind

_INSPECTED_ITEMS = 2000


def first_item(items: Items) -> Item:
    """The first that holds an observation, if any does."""
    return next(filter(item_length, items), items[0])


def has_suffix(item: Item, suffixes: tuple[str, ...]) -> bool:
    return isinstance(item, str | os.PathLike) and os.fspath(item).lower().endswith(suffixes)


def inspected(items: Items, function: Callable[[Items], Result]) -> Result:
    """`function` of the items or, if they are not in memory, of a sample where it lies."""
    if items.lazy or items.distributed:
        return items.on_sample(function, _INSPECTED_ITEMS)
    return function(items)


@dataclass
class Undecided(Kind):
    """The setting "auto": the kind that matches the items, or else `otherwise`."""

    name = "auto"

    otherwise: Kind = UNKNOWN
    # A given model decides how items are read, so uncertainty about their kind is no error.
    for_given_model: bool = False

    def settled(self, items: Items) -> Kind:
        try:
            return inspected(items, self._first_match)
        except InputError:
            if not self.for_given_model:
                raise
            return UNKNOWN

    def _first_match(self, items: Items) -> Kind:
        matching = (kind for kind in reversed(KINDS.values()) if kind.matches(items))
        return next(matching, self.otherwise)
