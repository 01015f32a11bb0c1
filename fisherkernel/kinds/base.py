"""The contract of a kind of item, and the register of kinds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from .._utils.errors import InputError, Setting
from .._utils.rules import check, one_of
from .._utils.types import Array, Item
from ..data.alphabet import Alphabet
from ..data.batch import first_steps
from ..data.chunks import runs
from ..data.collection import Items
from ..data.numeric import holds_integers
from ..data.scans import Scan
from ..duplicates.fingerprints import Fingerprints, of_anything, of_symbols
from ..encoders.summaries import Levels
from ..validation import InputKind
from .members import Member
from .plain import Baseline

Purpose = Literal["prediction", "novelty"]
Strands = Literal["auto", "both", "one"]


@dataclass(frozen=True)
class Supervision:
    """What a predictor knows of the first items. Only a predictor tries the members on trial."""

    # A column for each class, label or number.
    targets: Array
    # The items of one group are held out together.
    groups: Array
    # From a table with a row for each item, how far each column goes with the targets.
    z_squares: Callable[[Array], Array]


@dataclass(frozen=True)
class Request:
    """What members are wanted. `y` labels the first of the items, and they all share `seed`.

    What a predictor or a search may ignore is evidence of novelty. So for that purpose a poor fit
    gives a long vector, wild values stay, and summaries hold the training items' limits.
    """

    items: Items
    y: Any
    purpose: Purpose
    n_members: int
    allow_nan: bool
    strands: Strands
    seed: int
    rng: np.random.Generator
    supervision: Supervision | None = None

    @property
    def norm(self) -> Literal["mean", "l2"]:
        return "mean" if self.purpose == "novelty" else "l2"

    @property
    def labelled(self) -> Items:
        return self.items[: len(self.supervision.targets)] if self.supervision else self.items

    def levels(self, weight: float) -> Member:
        """Sizes, which vectors of unit length discard. For float targets they have no bound."""
        return Member([], Levels(linear=np.asarray(self.y).dtype.kind == "f"), weight, sparse=True)


class Kind(InputKind):
    """All that differs between kinds of item. As it stands, it serves items of no known kind."""

    # The default size of an ensemble.
    n_members = 1
    symbolic = False
    # Whether an item is itself a sequence, and not a file, a picture or a set.
    is_sequence = True
    takes_nan = False
    has_homologues = False
    # What `lengths` counts.
    unit = "steps"

    def matches(self, items: Items) -> bool:
        """Whether items are of this kind, if nobody says. It raises where that is uncertain."""
        return False

    def n_channels(self, items: Items) -> int | None:
        """The width that `pack` is to require of later items."""
        return None

    def held(self, items: Items) -> Items:
        """Lazy training items in memory, if the kind reads them often and they fit."""
        return items

    def blocks(self, items: Items, most_items: int) -> Iterator[Items]:
        """New items in order, as many at a time as the members are to share."""
        return map(items.select, runs(len(items), most_items))

    def pack(self, items: Items, n_channels: int | None, allow_nan: bool) -> Items:
        """The items, checked once for all the members."""
        return items

    def refuse_lookalikes(self, items: Items) -> None:
        """Refuse items of another kind, which a model of this one would take without an error."""

    def alphabet(self, items: Items) -> Alphabet | None:
        """The alphabet, if it is small enough for each symbol to have parameters."""
        return None

    def rows(self, items: Items) -> Items | None:
        """The items as rows of measurements, if they are such, and so may hold wild values."""
        return None

    def fingerprints(self, items: Items) -> Fingerprints:
        """What tells near-duplicates. Any integers overlap as tokens do; the rest must be equal."""
        if items.reduce(lambda part: all(map(holds_integers, part)), all):
            return of_symbols(items)
        return of_anything(items)

    def members(self, request: Request) -> list[Member]:
        """The default ensemble, of which any first few members should represent it.

        They are unfitted, except those that come with their `features`.
        """
        raise NotImplementedError

    def is_seeded(self, items: Items) -> bool:
        """Whether members are built from single training items, which they then fit too well."""
        return False

    def scan(self, items: Items) -> Scan | None:
        """The mutational scan that the items are, or a sample of them if they are not in memory."""
        return None

    def trace(self, item: Items) -> Item | None:
        """What an explanation is drawn along, for a collection of one; None if nothing suits."""
        return item[0] if self.is_sequence else None

    def limits(self, items: Items) -> list[Member]:
        """For novelty: the summaries that hold the training items' limits."""
        return []

    def companions(self, items: Items) -> list[Member]:
        """The members for the parts of the items that a user's model does not read."""
        return []

    def fields(self, items: Items) -> dict[str, str]:
        """By name, what the items have beside channels: times, events, a number or a category."""
        return {}

    def field_controls(self, items: Items) -> dict[str, Callable[[Items], Array]]:
        """By their titles, what gives features of those fields alone."""
        return {}

    def views(self, items: Items) -> list[Any]:
        """What turns the items into the sequences that a user's model reads."""
        return []

    def lengths(self, items: Items) -> Array:
        return items.lengths

    def filled_lengths(self, items: Items) -> Array:
        """The same for a few items in memory, without any padding at their ends."""
        return self.lengths(items)

    def can_cut(self, items: Items) -> bool:
        return False

    def require_cut(self, items: Items) -> None:
        if not self.can_cut(items):
            problem = " applies only to series, symbols, proteins, descriptor sets and sounds."
            raise InputError(Setting("max_length"), problem)

    def cut(self, items: Items, max_length: int) -> Items:
        """The beginning of each item, if `can_cut`."""
        shorten = partial(first_steps, count=max_length)
        if items.lazy or items.distributed:
            return items.lazily(shorten)
        return items.apply(shorten) if items.lengths.max() > max_length else items

    def missing(self, items: Items) -> Callable[[Items], Array] | None:
        """What gives the pattern of missing values, for these items and for others like them."""
        return None

    def baseline(self, items: Items) -> Baseline | None:
        """The plain features to compare with, for these items and for others like them."""
        return None


UNKNOWN = Kind()
# By the values of the setting `kind`. Of two kinds that match, the later is the more specific.
KINDS: dict[str, Kind] = {}


def register(kind: Kind) -> Kind:
    KINDS[str(kind.name)] = kind
    return kind


def kind_named(name: str | None) -> Kind:
    if name is None:
        return UNKNOWN
    if name not in KINDS:
        check("kind", name, one_of(KINDS))
    return KINDS[name]
