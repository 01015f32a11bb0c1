"""Likelihood ratios between the classes' models."""

from typing import Annotated, Any, Protocol, runtime_checkable

import numpy as np
from scipy.special import logsumexp

from .._utils.declared import declared, learned
from .._utils.rules import Positive, rule_of
from .._utils.types import Array, ItemsLike, Labels, Out
from ..data.collection import Items
from ..models.fitting import fit_model
from ..models.scorer import Scorer
from .base import BaseModelEncoder


@runtime_checkable
class ByClass(Protocol):
    def class_log_likelihood(self, X: ItemsLike) -> Array: ...


@declared("LikelihoodRatios")
class LikelihoodRatios(BaseModelEncoder):
    """For each class, log P(x | class) − log mean_c P(x | c), divided as by `length_norm`.

    The result is scaled so that the training rows' squared length averages 1. Training items get
    optimistic values, since their own class's model has seen them.

    Parameters
    ----------
    model : PerClass
    random_state, time_axis, n_jobs, verbose
        As in `FisherVector`.
    """

    model_: Annotated[Any, rule_of(ByClass)] = learned()
    scale_: Positive = learned()

    def _learn_in_memory(self, items: Items, y: Labels) -> Array:
        self.model_ = fit_model(self.model, items, y, self.random_state)
        if not isinstance(self.model_, ByClass):
            raise TypeError(f"LikelihoodRatios needs a PerClass model, not {self.model!r}.")
        self.scale_ = 1.0
        ratios = self._vectors(items, None)
        self.scale_ = float(np.sqrt((ratios**2).sum(axis=1).mean())) or 1.0
        ratios /= self.scale_
        return ratios

    def _vectors(self, items: Items, out: Out) -> Array:
        output = items.output(len(self.model_.classes_), out=out)
        return Scorer.of(self.model_).rows(self._rows, items, "likelihoods", output)

    def _rows(self, chunk: Items) -> Array:
        logs = self.model_.class_log_likelihood(chunk)
        ratios = logs - logsumexp(logs, axis=1, keepdims=True, b=1 / logs.shape[1])
        return ratios / (Scorer.of(self.model_).divisors(chunk)[:, None] * self.scale_)

    def _names(self) -> list[str]:
        return [f"ratio[{label}]" for label in self.model_.classes_]
