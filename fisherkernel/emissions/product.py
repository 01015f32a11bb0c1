"""Groups of channels, each with a family of its own."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial, reduce
from typing import Annotated, Any

import numpy as np

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Rule, integer, several
from .._utils.types import Array, Theta
from ..data.batch import Batch, Packed
from ..data.collection import ItemError, Items, Listed
from ..data.numeric import pack_frames
from .base import BatchEmission, Emission
from .clustering import cluster, mean_filled
from .families import new_emission


def _is_part(part: Any) -> bool:
    if not isinstance(part, tuple | list) or len(part) != 3:
        return False
    name, family, channels = part
    named = isinstance(name, str) and isinstance(family, str | Emission)
    return named and "/" not in name and several(integer(0)).holds(channels)


_PARTS = Rule(
    "a list of (name without '/', emission, channels)",
    lambda parts: isinstance(parts, tuple | list) and parts and all(map(_is_part, parts)),
)


def _only(batch: Batch, channels: Any) -> Items:
    return Packed(batch.with_values(batch.values.take(np.ravel(channels), axis=1)))


@dataclass
class _Channels:
    """Some channels of a collection, for a family to learn their form wherever the items are."""

    items: Items
    n_channels: int
    channels: Any

    def _apply(self, function: Callable[[Items], Any], items: Items) -> Any:
        return function(_only(pack_frames(items, self.n_channels, allow_nan=True), self.channels))

    def reduce(self, function: Callable[[Items], Any], combine: Any) -> Any:
        return self.items.reduce(partial(self._apply, function), combine)

    def peek(self, function: Callable[[Any], Any]) -> Any:
        return self.items.peek(
            lambda item: self._apply(lambda own: function(own[0]), Listed([item]))
        )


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

    def learn_input(self, items: Items, alphabet: Any = "auto") -> None:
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
            part, own = self.parts_[name], _Channels(items, self.n_channels_, channels)
            if self.allow_nan and "allow_nan" in part.get_params():
                part.set_params(allow_nan=True)
            part.learn_input(own)  # type: ignore[arg-type]
        if self.allow_nan and not any(part.allow_nan for part in self.parts_.values()):
            raise ValueError("allow_nan is set, but no part of the Product takes missing values.")

    def pack(self, items: Items, dtype: Any = np.float64) -> Batch:
        # Each row is a record, with a field for each part's own packed row.
        batch = pack_frames(items, self.n_channels_, allow_nan=True)
        fields = {}
        for name, _, channels in self.parts:
            try:
                fields[name] = self.parts_[name].pack(_only(batch, channels)).values
            except ItemError as error:
                where = f"(This is in the part {name!r}, which counts its own channels from 0.)"
                raise ItemError(error.index, *error.problem, f" {where}") from None
        records = np.empty(
            len(batch.values), [(n, f.dtype, f.shape[1:]) for n, f in fields.items()]
        )
        for name, field in fields.items():
            records[name] = field
        return batch.with_values(records)

    def _split(self, *given: Any) -> Iterator[tuple[str, Emission, list[Any]]]:
        """Each part, with its share of each dict of blocks and of each array of records."""
        for name, part in self.parts_.items():
            yield name, part, [_share(name, own) for own in given]

    def _merged(self, method: Callable[..., Any], *given: Any) -> dict[str, Any]:
        """`method(part, *its share of what is given)`, for all the parts in one dict."""
        results = ((name, method(part, *own)) for name, part, own in self._split(*given))
        return {f"{name}/{key}": value for name, own in results for key, value in own.items()}

    @property
    def may_be_incomplete(self) -> bool:
        return any(part.may_be_incomplete for part in self.parts_.values())

    def observed_fractions(self, values: Array) -> Array:
        fractions = [part.observed_fractions(rows) for _, part, (rows,) in self._split(values)]
        return np.average(fractions, axis=0, weights=[np.size(part[2]) for part in self.parts])

    def learn_priors(self, values: Array) -> None:
        for _, part, own in self._split(values):
            part.learn_priors(*own)

    def initial(self, n_states: int) -> Theta:
        return self._merged(lambda part: part.initial(n_states))

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        return self._merged(lambda part: part.shapes(n_states))

    def cluster_space(self, values: Array) -> Array:
        # Each part gets the same total variance.
        spaces = [mean_filled(part.cluster_space(*own)) for _, part, own in self._split(values)]
        return np.hstack([space / (np.sqrt(space.var(axis=0).sum()) or 1) for space in spaces])

    def start(
        self, values: Array, labels: Array | None, n_states: int, rng: np.random.Generator
    ) -> Theta:
        self.learn_priors(values)
        states = cluster(self.cluster_space(values), n_states, rng) if labels is None else labels
        return self._merged(lambda part, own: part.start(own, states, n_states, rng), values)

    def log_probability(self, theta: Theta, values: Array) -> Array:
        tables = (part.log_table(*own) for _, part, own in self._split(theta, values))
        return reduce(np.add, (table if rows is None else table[rows] for table, rows in tables))

    def batch_statistics(
        self, theta: Theta, values: Array, posteriors: Array, bounds: Array
    ) -> Theta:
        return self._merged(
            lambda p, *own: p.batch_statistics(*own, posteriors, bounds), theta, values
        )

    def batch_gradient(self, theta: Theta, statistics: Theta) -> Theta:
        return self._merged(lambda part, *own: part.batch_gradient(*own), theta, statistics)

    def maximize(self, theta: Theta, statistics: Theta) -> Theta:
        return self._merged(lambda part, *own: part.maximize(*own), theta, statistics)

    def sample(
        self, theta: Theta, states: Array, offsets: Array, rng: np.random.Generator
    ) -> list[Any]:
        values = np.empty((len(states), self.n_channels_))
        for name, _, channels in self.parts:
            drawn = self.parts_[name].sample(_share(name, theta), states, offsets, rng)
            values[:, np.ravel(channels)] = np.concatenate(drawn).reshape(len(states), -1)
        return np.split(values, offsets[1:-1])

    def information(self, theta: Theta) -> dict[str, Any] | None:
        blocks = self._merged(lambda part, own: part.information(own) or {}, theta)
        return blocks if len(blocks) == len(self.shapes(1)) else None

    def views(self, theta: Theta) -> Theta:
        return self._merged(lambda part, own: part.views(own), theta)

    def units(self, theta: Theta) -> Theta:
        return self._merged(lambda part, own: part.units(own), theta)

    @property
    def logit_blocks(self) -> tuple[str, ...]:
        return tuple(self._merged(lambda part: dict.fromkeys(part.logit_blocks)))

    def shared_blocks(self) -> tuple[str, ...]:
        return tuple(self._merged(lambda part: dict.fromkeys(part.shared_blocks())))

    def channels(self, theta: Theta) -> dict[str, tuple[Array, Array]]:
        found: dict[str, tuple[Array, Array]] = {}
        for name, _, channels in self.parts:
            own, blocks = np.ravel(channels), _share(name, theta)
            # All of a part with one channel is that channel's.
            pairs: Any = dict.fromkeys(blocks, (0, 0))
            pairs = pairs if len(own) == 1 else self.parts_[name].channels(blocks)
            whole = np.r_[own, -1]
            found |= {f"{name}/{key}": (whole[a], whole[b]) for key, (a, b) in pairs.items()}
        return found

    def axis_labels(self) -> dict[str, dict[int, list[str]]]:
        return self._merged(lambda part: part.axis_labels())


def _share(name: str, given: Any) -> Any:
    if not isinstance(given, dict):
        return np.ascontiguousarray(given[name])
    prefix = f"{name}/"
    return {key.removeprefix(prefix): own for key, own in given.items() if key.startswith(prefix)}
