"""Groups of channels, each with a family of its own."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import partial, reduce
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._utils.declared import declared, learned, require_match
from .._utils.errors import InputError, Setting
from .._utils.rules import Rule, integer, several
from .._utils.types import Array, Item, Theta
from ..data.batch import Batch, Packed
from ..data.collection import ItemError, Items, Listed, Result
from ..data.numeric import pack_frames
from ..information import Information
from .base import AlphabetSetting, BatchEmission, Emission
from .clustering import cluster, mean_filled
from .families import new_emission


def _is_part(part: object) -> bool:
    if not isinstance(part, tuple | list) or len(part) != 3:
        return False
    name, family, channels = part
    named = isinstance(name, str) and isinstance(family, str | Emission)
    return named and "/" not in name and several(integer(0)).holds(channels)


_PARTS = Rule(
    "a list of (name without '/', emission, channels)",
    lambda parts: isinstance(parts, tuple | list) and parts and all(map(_is_part, parts)),
)


def _only(batch: Batch, channels: ArrayLike) -> Items:
    return Packed(batch.with_values(batch.values.take(np.ravel(channels), axis=1)))


@dataclass
class _Channels:
    """Some channels of a collection, for a family to learn their form wherever the items are."""

    items: Items
    n_channels: int
    channels: ArrayLike

    def _apply(self, function: Callable[[Items], Result], items: Items) -> Result:
        return function(_only(pack_frames(items, self.n_channels, allow_nan=True), self.channels))

    def reduce(self, function: Callable[[Items], Result], combine: Callable[..., Result]) -> Result:
        return self.items.reduce(partial(self._apply, function), combine)

    def peek(self, function: Callable[[Item], Result]) -> Result:
        return self.items.peek(lambda item: function(self._apply(list, Listed([item]))[0]))


@declared("Product")
class Product(BatchEmission):
    """Groups of channels that are independent given the state, each with its own family.

    Blocks are named "<part>/<block>". A categorical part is one channel of non-negative integers.

    Parameters
    ----------
    parts : list of (name, emission, channels)
        Each emission is an object or a name, as in `HMM`. Every channel is in exactly one part.
    allow_nan : bool
        Set `allow_nan` on the parts that have it, as every built-in family does.

    Examples
    --------
    >>> from fisherkernel import HMM
    >>> events = [[[0, 1.5], [2, 0.3], [1, 0.9]], [[2, 0.2], [0, 1.1]]]
    >>> family = Product([("type", "categorical", [0]), ("size", "gaussian", [1])])
    >>> list(HMM(2, family, random_state=0).fit(events).theta_)
    ['start', 'transitions', 'type/emissions', 'size/means', 'size/scales']
    """

    parts: Annotated[Any, _PARTS] = ()
    _: KW_ONLY
    allow_nan: bool = False

    parts_: dict[str, Emission] = learned()

    def _check_state(self) -> None:
        require_match(list(self.parts_) == [part[0] for part in self.parts], "its parts disagree")

    def learn_input(self, items: Items, alphabet: AlphabetSetting = "auto") -> None:
        super().learn_input(items, alphabet)
        listed = sorted(np.concatenate([np.ravel(part[2]) for part in self.parts]).tolist())
        if listed != list(range(self.n_channels_)):
            raise ValueError(
                f"Each of the {self.n_channels_} channels must be in one part of the Product, but "
                f"the parts list {listed}."
            )
        self.parts_ = {name: new_emission(family) for name, family, _ in self.parts}
        if len(self.parts_) < len(self.parts):
            raise ValueError("The parts of a Product must have different names.")
        for name, _, channels in self.parts:
            part = self.parts_[name]
            if self.allow_nan and "allow_nan" in part.get_params():
                part.set_params(allow_nan=True)
            part.learn_input(_Channels(items, self.n_channels_, channels))  # type: ignore[arg-type]
        if self.allow_nan and not any(part.allow_nan for part in self.parts_.values()):
            problem = " is set, but no part of the Product takes missing values."
            raise InputError(Setting("allow_nan"), problem)

    def pack(self, items: Items, dtype: DTypeLike = np.float64) -> Batch:
        # Each row is a record, with a field for each part's own packed row.
        batch = pack_frames(items, self.n_channels_, allow_nan=True)
        fields = {}
        for name, _, channels in self.parts:
            try:
                fields[name] = self.parts_[name].pack(_only(batch, channels)).values
            except ItemError as error:
                where = f"(This is in the part {name!r}, which counts its own channels from 0.)"
                raise ItemError(error.index, *error.problem, f" {where}") from None
        layout = [(name, field.dtype, field.shape[1:]) for name, field in fields.items()]
        records = np.empty(len(batch.values), layout)
        for name, field in fields.items():
            records[name] = field
        return batch.with_values(records)

    def _rows(self, records: Array) -> Iterator[tuple[Emission, Array]]:
        """Each part, with its field of the records."""
        return ((part, _portion(name, records)) for name, part in self.parts_.items())

    def _merged(
        self, method: Callable[..., Mapping[str, Result]], *wholes: Theta | Array
    ) -> dict[str, Result]:
        """`method(part, *its portion of each whole)`, for all the parts in one dict."""
        return {
            f"{name}/{key}": value
            for name, part in self.parts_.items()
            for key, value in method(part, *(_portion(name, whole) for whole in wholes)).items()
        }

    @property
    def may_be_incomplete(self) -> bool:
        return any(part.may_be_incomplete for part in self.parts_.values())

    def observed_fractions(self, values: Array) -> Array:
        fractions = [part.observed_fractions(rows) for part, rows in self._rows(values)]
        return np.average(fractions, axis=0, weights=[np.size(part[2]) for part in self.parts])

    def learn_priors(self, values: Array) -> None:
        for part, rows in self._rows(values):
            part.learn_priors(rows)

    def initial(self, n_states: int) -> Theta:
        return self._merged(lambda part: part.initial(n_states))

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        return self._merged(lambda part: part.shapes(n_states))

    def cluster_space(self, values: Array) -> Array:
        # Each part gets the same total variance.
        spaces = [mean_filled(part.cluster_space(rows)) for part, rows in self._rows(values)]
        return np.hstack([space / (np.sqrt(space.var(axis=0).sum()) or 1) for space in spaces])

    def start(
        self, values: Array, labels: Array | None, n_states: int, rng: np.random.Generator
    ) -> Theta:
        self.learn_priors(values)
        states = cluster(self.cluster_space(values), n_states, rng) if labels is None else labels
        return self._merged(lambda part, rows: part.start(rows, states, n_states, rng), values)

    def log_probability(self, theta: Theta, values: Array) -> Array:
        tables = (
            part.log_table(_portion(name, theta), _portion(name, values))
            for name, part in self.parts_.items()
        )
        return reduce(np.add, (table if rows is None else table[rows] for table, rows in tables))

    def batch_statistics(
        self, theta: Theta, values: Array, posteriors: Array, bounds: Array
    ) -> Theta:
        return self._merged(
            lambda part, *args: part.batch_statistics(*args, posteriors, bounds), theta, values
        )

    def batch_gradient(self, theta: Theta, statistics: Theta) -> Theta:
        return self._merged(lambda part, *args: part.batch_gradient(*args), theta, statistics)

    def maximize(self, theta: Theta, statistics: Theta) -> Theta:
        return self._merged(lambda part, *args: part.maximize(*args), theta, statistics)

    def sample(
        self, theta: Theta, states: Array, offsets: Array, rng: np.random.Generator
    ) -> list[Item]:
        values = np.empty((len(states), self.n_channels_))
        for name, _, channels in self.parts:
            drawn = self.parts_[name].sample(_portion(name, theta), states, offsets, rng)
            values[:, np.ravel(channels)] = np.concatenate(drawn).reshape(len(states), -1)
        return np.split(values, offsets[1:-1])

    def information(self, theta: Theta) -> dict[str, Array | Information] | None:
        known = self._merged(lambda part, blocks: part.information(blocks) or {}, theta)
        return known if len(known) == len(self.shapes(1)) else None

    def views(self, theta: Theta) -> Theta:
        return self._merged(lambda part, blocks: part.views(blocks), theta)

    def units(self, theta: Theta) -> Theta:
        return self._merged(lambda part, blocks: part.units(blocks), theta)

    @property
    def logit_blocks(self) -> tuple[str, ...]:
        return tuple(self._merged(lambda part: dict.fromkeys(part.logit_blocks)))

    def shared_blocks(self) -> tuple[str, ...]:
        return tuple(self._merged(lambda part: dict.fromkeys(part.shared_blocks())))

    def channels(self, theta: Theta) -> dict[str, tuple[Array, Array]]:
        merged: dict[str, tuple[Array, Array]] = {}
        for name, _, channels in self.parts:
            blocks = _portion(name, theta)
            if np.size(channels) == 1:
                # All of a part with one channel is that channel's.
                pairs = dict.fromkeys(blocks, (np.array(0), np.array(0)))
            else:
                pairs = self.parts_[name].channels(blocks)
            numbers = np.append(channels, -1)
            merged |= {f"{name}/{key}": (numbers[a], numbers[b]) for key, (a, b) in pairs.items()}
        return merged

    def axis_labels(self) -> dict[str, dict[int, list[str]]]:
        return self._merged(lambda part: part.axis_labels())


def _portion(name: str, whole: Theta | Array) -> Any:
    """A part's field of an array of records, or its entries in a dict of blocks."""
    if not isinstance(whole, dict):
        return np.ascontiguousarray(whole[name])
    prefix = f"{name}/"
    return {key.removeprefix(prefix): whole[key] for key in whole if key.startswith(prefix)}
