"""How far a model's parameters move when it is adapted to an item."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any, Protocol, runtime_checkable

import numpy as np

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Finite, Positive, rule_of
from .._utils.types import Array, Labels, Theta, as_generator
from ..data.collection import Items, Listed
from ..models.scorer import Scorer
from .vector import BaseFisherEncoder


@runtime_checkable
class Adaptable(Protocol):
    def learn_prior(self, items: Items, rng: np.random.Generator) -> Theta: ...
    def expected_statistics(self, chunk: Items) -> Theta: ...
    def maximized(self, totals: Theta) -> Theta: ...


@dataclass(frozen=True, kw_only=True)
class _Adapter(Scorer):
    """A scorer that measures the change in each parameter."""

    model: Any = field(kw_only=False)
    prior: Theta
    origin: Array

    def scores(self, chunk: Items) -> Array:
        statistics = self.model.expected_statistics(chunk)
        adapted = np.empty((len(chunk), len(self.origin)))
        for index in range(len(chunk)):
            totals = {name: sums[index] + self.prior[name] for name, sums in statistics.items()}
            adapted[index] = self.columns.flatten(self.model.maximized(totals))
        return adapted - self.origin

    def units(self) -> Array:
        return 1 / super().units()


@declared("AdaptedVector")
class AdaptedVector(BaseFisherEncoder):
    """The change in the parameters when the model is adapted to one item, in place of its score.

    An item's parameters are the M-step of its statistics together with a prior.

    Parameters
    ----------
    model : HMM or GMM
    prior_steps : float
        The prior is the mean statistics of this many training observations.
    blocks, information, shrinkage, power, norm, random_state, time_axis, n_jobs, verbose
        As in `FisherVector`, without the closed-form information.
    """

    _: KW_ONLY
    prior_steps: Positive = 64.0

    model_: Annotated[Any, rule_of(Adaptable)] = learned()
    prior_: dict[str, Finite] = learned()
    origin_: Finite = learned("P")

    def _check_state(self) -> None:
        super()._check_state()
        sample = self.model_.expected_statistics(Listed(self.model_.sample([1], 0)))
        fits = all(sums.shape[1:] == self.prior_[name].shape for name, sums in sample.items())
        require_match(fits and len(self.origin_) == len(self.columns_), "its prior does not fit it")

    def _learn_model(self, items: Items, y: Labels) -> None:
        if self.information == "analytic":
            raise ValueError("The closed-form information applies to scores only.")
        super()._learn_model(items, y)
        if not isinstance(self.model_, Adaptable):
            raise TypeError(f"AdaptedVector needs an HMM or a GMM, not {self.model!r}.")
        rng = as_generator(self.random_state)
        totals = self.model_.learn_prior(items.local("AdaptedVector"), rng)
        self.prior_ = {n: v * self.prior_steps / totals["n_steps"] for n, v in totals.items()}
        self.origin_ = self.columns_.flatten(self.model_.maximized(self.prior_))

    def _scorer(self) -> Scorer:
        return _Adapter(self.model_, self.columns_, prior=self.prior_, origin=self.origin_)
