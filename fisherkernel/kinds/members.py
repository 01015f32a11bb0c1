"""A member of an ensemble: views of the items, then an encoder."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import takewhile, zip_longest
from operator import call
from typing import Any, TypeVar

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._utils.declared import Declared, declared, is_fitted
from .._utils.rules import Natural, NonNegative, Positive
from .._utils.threads import ordered_map
from .._utils.types import Array, ItemsLike
from ..base import BaseFisherEstimator
from ..data.chunks import ChunkSize
from ..data.collection import Items, Listed, item_length
from ..views.base import View

Element = TypeVar("Element")
# The weight of a member that leaves those of the others as they are, until its trial sets it.
UNTRIED = 1e-6


def steps_of(transformer: Any) -> list[Any]:
    """The steps of a transformer or a Pipeline. Those of a frozen Pipeline are each frozen."""
    if isinstance(transformer, FrozenEstimator):
        return list(map(FrozenEstimator, steps_of(transformer.estimator)))
    if isinstance(transformer, Pipeline):
        return [step for _, part in transformer.steps for step in steps_of(part)]
    return [] if transformer in (None, "passthrough") else [transformer]


@dataclass
class _Outsider:
    """Any scikit-learn transformer, under the contracts of a view and of an encoder."""

    transformer: Any
    mixes_channels = False
    sole_channel = -1

    @property
    def uses_labels(self) -> bool:
        """Only scikit-learn's own estimators can be relied on to say so in their tags."""
        parts = [self.transformer, *self.transformer.get_params().values()]
        return any(
            not type(part).__module__.startswith("sklearn.") or get_tags(part).target_tags.required
            for part in parts
            if hasattr(part, "fit")
        )

    def fit_transform(self, items: ItemsLike, y: Any) -> Any:
        X = items.plain() if isinstance(items, Items) else items
        if hasattr(self.transformer, "fit_transform"):
            return self.transformer.fit_transform(X, y)
        return self.transformer.fit(X, y).transform(X)

    def transform(self, items: ItemsLike) -> Any:
        return self.transformer.transform(items.plain() if isinstance(items, Items) else items)

    features_of = transform

    def column_layout(self) -> tuple[str, int]:
        return type(self.transformer).__name__, 0

    def step_contributions(self, item: Items, weights: Array) -> None:
        return None

    def fold_steps(self, values: Array, length: int) -> Array:
        return values

    def column_channels(self) -> int:
        return -1

    def fold_channels(self, channels: Array) -> Array:
        return np.full_like(channels, -1)


def contract_of(step: Any) -> Any:
    """What answers for a step, whether it is ours, an outsider's or frozen."""
    if isinstance(step, FrozenEstimator):
        return contract_of(step.estimator)
    return step if isinstance(step, BaseFisherEstimator) else _Outsider(step)


@declared("Trial")
class Trial(Declared):
    """A predictor keeps the members of one `name` only as far as they lower its held-out error.

    The fall must be so many `standard_errors`. If `alone`, they may also all but replace the rest.
    """

    name: str
    standard_errors: NonNegative = 2.5
    alone: bool = False


@declared("Member")
class Member(Declared):
    """A member of an ensemble.

    Parameters
    ----------
    views : list of transformers
    encoder : transformer
    weight : float
        Its weight in the ensemble's kernel.
    sparse : bool
        Whether a single feature may hold all that matters, so that a predictor looks for one.
    shared : int
        This many of the first views depend on their settings alone, so that members with equal
        ones can share the result.
    least_gain, most_gain : float, optional
        Bounds on the factor by which a predictor changes its weight.
    trial : Trial, optional
        If it fails, its factor is `least_gain`, and at 0 it is dropped.
    cross_fitted : bool
        Whether the features that it gives in training come from fits without the item's label.
    features : ndarray, optional
        If its kind has trained it: those of the training items, until `fit_transform` takes them.
    """

    views: list[Any]
    encoder: Any
    weight: Positive = 1.0
    sparse: bool = False
    shared: Natural = 0
    least_gain: NonNegative = 0.0
    most_gain: Positive | None = None
    trial: Trial | None = None
    cross_fitted: bool = False
    features: Array | None = None

    @classmethod
    def of(cls, transformer: Any) -> "Member":
        *views, encoder = steps_of(transformer)
        if not all(isinstance(step, BaseFisherEstimator) for step in [*views, encoder]):
            # Another library's transformer may overwrite its input.
            return cls(views, encoder)
        shared = takewhile(lambda view: isinstance(view, View) and view.shareable, views)
        return cls(views, encoder, shared=len(list(shared)))

    @property
    def uses_labels(self) -> bool:
        trained = (s for s in [*self.views, self.encoder] if not isinstance(s, FrozenEstimator))
        return any(contract_of(step).uses_labels for step in trained)

    @property
    def mixes_channels(self) -> bool:
        return contract_of(self.encoder).mixes_channels

    @cached_property
    def shared_settings(self) -> tuple[Any, ...]:
        views = self.views[: self.shared]
        return tuple((type(view), *view.get_params().values()) for view in views)

    def fit_transform(self, items: ItemsLike, y: Any) -> Array:
        """`items` are behind the shared views, here and in `transform`."""
        if self.features is not None:
            features, self.features = self.features, None
            return features
        for step in [*self.views[self.shared :], self.encoder]:
            if isinstance(step, FrozenEstimator):
                items = contract_of(step).transform(items)
            else:
                items = contract_of(step).fit_transform(items, y)
        return np.asarray(items)

    def transform(self, items: ItemsLike) -> Array:
        for view in self.views[self.shared :]:
            items = contract_of(view).transform(items)
        return np.asarray(contract_of(self.encoder).features_of(items))

    def column_layout(self, width: int) -> list[Array]:
        """Each column's block and state."""
        return [np.broadcast_to(part, width) for part in contract_of(self.encoder).column_layout()]

    def column_channels(self, width: int) -> Array:
        """(2, width): the item's own channels that each column describes, or −1."""
        pairs = np.broadcast_to(contract_of(self.encoder).column_channels(), (2, width)).copy()
        pairs = self._folded(pairs)
        return np.where(pairs < 0, pairs[::-1], pairs)

    def channel_contributions(self, item: Items, weights: Array) -> tuple[Array, Array]:
        """Channels of the item, with what they add through columns that describe several."""
        if not self.mixes_channels:
            return np.empty(0, int), np.empty(0)
        for view in self.views:
            item = contract_of(view).transform(item)
        amounts = contract_of(self.encoder).channel_contributions(item, weights)
        return self._folded(np.arange(len(amounts))), amounts

    def _folded(self, channels: Array) -> Array:
        """The encoder's channels as the item's, in place."""
        for view in map(contract_of, self.views[::-1]):
            channels[channels >= 0] = view.fold_channels(channels[channels >= 0])
            channels[channels < 0] = view.sole_channel
        return channels

    def steps(self, item: Items, weights: Array, total: float) -> Array:
        """`total`, of which the part that is a sum over steps goes to them, and the rest evenly."""
        lengths = []
        for view in self.views:
            lengths.append(item_length(item[0]))
            item = contract_of(view).transform(item)
        viewed = Listed([item[0]])
        length, encoder = int(viewed.lengths[0]), contract_of(self.encoder)
        steps = encoder.step_contributions(viewed, weights) if length else None
        steps = np.zeros(max(length, 1)) if steps is None else steps
        steps = steps + (total - steps.sum()) / len(steps)
        for view, length in zip(self.views[::-1], lengths[::-1], strict=True):
            steps = contract_of(view).fold_steps(steps, length)
        return steps


def behind_shared_views(members: list[Member], items: Items, *, fitting: bool) -> list[Items]:
    """The items behind each member's shared views. Equal ones are applied once, on threads."""
    viewed: dict[Hashable, Items] = {(): items}
    for depth in range(max(member.shared for member in members)):
        tasks = {}
        for member in (member for member in members if member.shared > depth):
            view, settings = member.views[depth], member.shared_settings
            if fitting and not is_fitted(view):
                view.fit(viewed[settings[:depth]])
            tasks[settings[: depth + 1]] = partial(view.transform, viewed[settings[:depth]])
        viewed.update(zip(tasks, ordered_map(call, list(tasks.values())), strict=True))
    return [viewed[member.shared_settings] for member in members]


def features_in_one_pass(members: list[Member], items: Items, size: ChunkSize) -> list[Array]:
    """Each trained member's features. A lazy item is read once for all of them."""

    def encode(chunk: Items) -> list[Array]:
        viewed = behind_shared_views(members, chunk, fitting=False)
        return list(map(Member.transform, members, viewed))

    widths = [len(member.encoder.column_layout()[0]) for member in members]
    tables = [items.output(width).fill([]) for width in widths]
    for indices, parts in items.map(encode, size, "encoding") if members else ():
        for table, part in zip(tables, parts, strict=True):
            table[indices] = part
    return tables


def behind(views: list[Any], member: Member) -> Member:
    """The member with these shared views ahead of its own."""
    return replace(member, views=[*views, *member.views], shared=member.shared + len(views))


def in_turns(lists: list[list[Element]]) -> list[Element]:
    """One from each list in turn, so that any first few represent every list."""
    return [element for turn in zip_longest(*lists) for element in turn if element is not None]


def weighed(families: list[tuple[float, list[Member]]]) -> list[Member]:
    """The members of all families, in turns. Each family's members split its weight."""
    return in_turns(
        [[replace(m, weight=weight / len(family)) for m in family] for weight, family in families]
    )


def with_summaries(members: list[Member], summaries: list[Member]) -> list[Member]:
    """The summaries come early, so that a small ensemble keeps them."""
    return [members[0], *summaries, *members[1:]]
