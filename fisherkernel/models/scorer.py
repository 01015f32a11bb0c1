"""Everything that is done with a fitted model's hooks: chunks, threads, columns, information."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .. import information
from .._utils.declared import is_fitted
from .._utils.outputs import Output
from .._utils.types import Array, Item, Seed, as_generator
from ..data.chunks import ChunkSize
from ..data.collection import ItemError, Items, Listed, Result
from ..information import Information, Shrinkage, Summary, free_entries
from . import hooks
from .columns import Columns

if TYPE_CHECKING:
    from .base import GenerativeModel

# The most values in one chunk's scores.
_CHUNK_SCORES = 1 << 20


@dataclass(frozen=True)
class Scorer:
    """A fitted model's scores in some of its columns, divided by the length if `length_norm`."""

    model: "GenerativeModel"
    columns: Columns
    length_norm: bool = False

    @classmethod
    def of(cls, model: "GenerativeModel") -> "Scorer":
        """With a column for every free parameter."""
        if not is_fitted(model):
            check_is_fitted(model)
        rows = model._logit_blocks()
        masks = {n: free_entries(block, rows=n in rows) for n, block in model.theta_.items()}
        return cls(model, Columns(masks))

    def names(self) -> Array:
        return self.columns.names(self.model._axis_labels())

    def groups(self) -> Array:
        """Each column's state or component; negative where all share it."""
        return self.columns.flatten(self.model._groups())

    def channels(self) -> Array:
        """(2, P): the two channels that each column describes, or −1."""
        none = dict.fromkeys(self.model.theta_, (np.array(-1), np.array(-1)))
        pairs = none | self.model._channels()
        sides = ({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
        return np.array(list(map(self.columns.flatten, sides)))

    def units(self) -> Array:
        """What makes each column free of units. A block that does not say has a negative mark."""
        unknown = {name: np.array(-1.0 - index) for index, name in enumerate(self.model.theta_)}
        return self.columns.flatten(unknown | self.model._units())

    def chunk_size(self, items: Items, width: int = 0) -> ChunkSize:
        """Chunks of these items that suit the model, and results of this `width`."""
        self.model._check_collection(items)
        size = self.model._chunk_size()
        n_parameters = sum(map(np.size, self.model.theta_.values()))
        most = max(_CHUNK_SCORES // max(n_parameters, width // 16, 1) // size.group, 1) * size.group
        return replace(size, items=min(size.items, most))

    def map(
        self, function: Callable[[Items], Result], items: Items, label: str
    ) -> Iterator[tuple[Array, Result]]:
        return items.map(function, self.chunk_size(items), label)

    def rows(
        self, function: Callable[[Items], Array], items: Items, label: str, output: Output
    ) -> Array:
        return items.rows(function, self.chunk_size(items, sum(output.shape[1:])), label, output)

    def log_likelihoods(self, chunk: Items) -> Array:
        values = hooks.log_likelihoods(self.model, chunk)
        if np.isnan(values).any():
            raise ItemError(int(np.isnan(values).argmax()), "has a log-likelihood of NaN.")
        return values

    def scores(self, chunk: Items) -> Array:
        model = self.model
        if len(self.columns.masks) < len(model.theta_):
            model = copy.copy(model)
            model.needed_blocks = set(self.columns.masks)
        scores = self.columns.gather(hooks.scores(model, chunk), len(chunk))
        if not np.isfinite(scores).all():
            row, column = np.argwhere(~np.isfinite(scores))[0]
            name = self.names()[column]
            raise ItemError(row, f"has a score of {scores[row, column]} for {name}.")
        if self.length_norm:
            scores /= self.divisors(chunk)[:, None]
        return scores

    def divisors(self, chunk: Items) -> Array:
        """Each item's number of observations, or 1 if it has none."""
        lengths = hooks.lengths(self.model, chunk)
        valid = (lengths >= 0) & (lengths < np.inf)
        if not valid.all():
            raise ItemError(int(valid.argmin()), f"has the length {lengths[valid.argmin()]}.")
        return np.where(lengths > 0, lengths, 1)

    def step_contributions(self, item: Item, direction: Array) -> Array | None:
        """direction · score for each of the item's steps, if the model can split it."""
        length = self.divisors(Listed([item]))[0] if self.length_norm else 1
        blocks = self.columns.unflatten(direction / length)
        return hooks.step_contributions(self.model, item, blocks)

    def known_information(
        self, kind: str, n_draws: int | None, items: Items | None
    ) -> Information | None:
        """The kinds of information that need no scores."""
        if kind not in ("identity", "analytic"):
            return None
        if n_draws is not None:
            raise ValueError(f"n_draws has no use with information={kind!r}.")
        if kind == "identity":
            return information.Diagonal(np.ones(len(self.columns)))
        blocks = self.model._information_for(items)
        if blocks is None:
            raise ValueError(
                f"{self.model!r} has no closed-form information; use 'diagonal', 'block' or 'full'."
            )
        columns = np.split(np.arange(len(self.columns)), np.cumsum(self.columns.sizes)[:-1])
        return information.BlockDiagonal(columns, [blocks[name] for name in self.columns.masks])

    def draws_like(self, items: Items, n_draws: int | None, random_state: Seed) -> Items:
        """Draws from the model at the items' lengths, or the items if none are wanted."""
        if n_draws is None:
            return items
        model_seed = self.model.get_params(deep=False).get("random_state")
        rng = as_generator(model_seed if random_state is None else random_state)
        lengths = items.reduce(attrgetter("lengths"), np.concatenate)
        lengths = np.resize(rng.permutation(lengths[lengths > 0]), n_draws)
        try:
            return Listed(self.model.sample(lengths, rng))
        except NotImplementedError as error:
            raise ValueError(f"n_draws needs draws from the model, but {error}") from None

    def summary(self, kind: str, items: Items) -> Summary:
        return items.reduce(partial(self._summarise, kind), partial(information.merge, kind))

    def _summarise(self, kind: str, items: Items) -> Summary:
        return information.summarise(kind, (u for _, u in self.map(self.scores, items, "scores")))

    def estimate_information(
        self, kind: str, summary: Summary, shrinkage: Shrinkage
    ) -> Information:
        return information.estimate(kind, summary, self.units(), self.groups(), shrinkage)
