"""A member of an ensemble: views of the items, then an encoder."""

from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._utils.declared import Declared, declared
from .._utils.rules import Positive
from .._utils.types import Array
from ..data.collection import Items
from ..data.door import as_items
from ..data.estimator import Estimator


def steps_of(transformer: Any) -> list[Any]:
    """The steps of a transformer or a Pipeline. Those of a frozen Pipeline are each frozen."""
    if isinstance(transformer, FrozenEstimator):
        return list(map(FrozenEstimator, steps_of(transformer.estimator)))
    if isinstance(transformer, Pipeline):
        return [step for _, own in transformer.steps for step in steps_of(own)]
    return [] if transformer in (None, "passthrough") else [transformer]


@dataclass
class _Outsider:
    """Any scikit-learn transformer, under the contracts of a view and of an encoder."""

    transformer: Any

    @property
    def uses_labels(self) -> bool:
        """Only scikit-learn's own estimators can be relied on to say so in their tags."""
        parts = [self.transformer, *self.transformer.get_params().values()]
        return any(
            not type(part).__module__.startswith("sklearn.") or get_tags(part).target_tags.required
            for part in parts
            if hasattr(part, "fit")
        )

    def fit_transform(self, items: Any, y: Any) -> Any:
        given = items.plain() if isinstance(items, Items) else items
        if hasattr(self.transformer, "fit_transform"):
            return self.transformer.fit_transform(given, y)
        return self.transformer.fit(given, y).transform(given)

    def transform(self, items: Any) -> Any:
        return self.transformer.transform(items.plain() if isinstance(items, Items) else items)

    def column_layout(self) -> tuple[Any, int]:
        return type(self.transformer).__name__, 0

    def step_contributions(self, item: Items, weights: Array) -> None:
        return None

    def fold_steps(self, values: Array) -> Array:
        return values


def contract_of(step: Any) -> Any:
    """What answers for a step, whether it is ours, an outsider's or frozen."""
    if isinstance(step, FrozenEstimator):
        return contract_of(step.estimator)
    return step if isinstance(step, Estimator) else _Outsider(step)


@declared("Member")
class Member(Declared):
    """A member of an ensemble.

    Parameters
    ----------
    views : list of transformers
    encoder : transformer
    weight : float
        Its share of the ensemble's kernel.
    sparse : bool
        Whether a single feature may hold all that matters, so that a predictor looks for one.
    """

    views: list[Any]
    encoder: Any
    weight: Positive = 1.0
    sparse: bool = False

    @classmethod
    def of(cls, transformer: Any) -> "Member":
        *views, encoder = steps_of(transformer)
        return cls(views, encoder)

    @property
    def uses_labels(self) -> bool:
        trained = (s for s in [*self.views, self.encoder] if not isinstance(s, FrozenEstimator))
        return any(contract_of(step).uses_labels for step in trained)

    def fit_transform(self, items: Items, y: Any) -> Array:
        with config_context(transform_output="default"):
            for step in [*self.views, self.encoder]:
                own, frozen = contract_of(step), isinstance(step, FrozenEstimator)
                items = own.transform(items) if frozen else own.fit_transform(items, y)
        return np.asarray(items)

    def transform(self, items: Items) -> Array:
        with config_context(transform_output="default"):
            return np.asarray(contract_of(self.encoder).transform(self._viewed(items)))

    def column_layout(self, width: int) -> list[Array]:
        """Each column's block and state."""
        return [np.broadcast_to(own, width) for own in contract_of(self.encoder).column_layout()]

    def steps(self, item: Items, weights: Array, total: float) -> Array:
        """`total`, of which the part that is a sum over steps goes to them, and the rest evenly."""
        viewed = as_items([self._viewed(item)[0]])
        length, encoder = int(viewed.lengths[0]), contract_of(self.encoder)
        steps = encoder.step_contributions(viewed, weights) if length else None
        steps = np.zeros(max(length, 1)) if steps is None else steps
        steps = steps + (total - steps.sum()) / len(steps)
        for view in reversed(self.views):
            steps = contract_of(view).fold_steps(steps)
        return steps

    def _viewed(self, items: Items) -> Items:
        for view in self.views:
            items = contract_of(view).transform(items)
        return items


def in_turns(lists: list[list[Any]]) -> list[Any]:
    """One from each list in turn, so that any first few represent every list."""
    return [one for turn in zip_longest(*lists) for one in turn if one is not None]


def weighed(families: list[tuple[float, list[Member]]]) -> list[Member]:
    """The members of all families, in turns. Each family's members split its share."""
    return in_turns([[replace(m, weight=share / len(own)) for m in own] for share, own in families])
