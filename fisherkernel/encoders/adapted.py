"""Two other measures of how an item stretches a model: adapted parameters, likelihood ratios."""

from typing import Any, Self

import numpy as np
from scipy.special import logsumexp
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._utils.threads import workers
from .._utils.types import Array, Seed, Theta, as_generator, require_number
from ..data.collection import Items, as_items, item_lengths
from ..data.sampling import sample_rows
from ..models.corpus import add_up
from ..models.fitting import HoldsModel, fit_model
from ..models.latent import LatentModel
from ..models.per_class import PerClass
from .vector import FisherVector

_PRIOR_ROWS = 1 << 15


class AdaptedVector(FisherVector):
    """The change in the parameters when the model is adapted to one item, in place of its score.

    An item's parameters are the M-step of its own statistics together with a prior: the mean
    statistics of `prior_steps` training observations. The model is an `HMM` or a `GMM`, and the
    other parameters are as in `FisherVector`.
    """

    def __init__(
        self,
        model: Any,
        *,
        prior_steps: float = 64.0,
        blocks: Any = None,
        information: str = "diagonal",
        shrinkage: float | str = "auto",
        power: float = 1.0,
        norm: str | None = "mean",
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            model, blocks=blocks, information=information, shrinkage=shrinkage, power=power,
            norm=norm, random_state=random_state, n_jobs=n_jobs, verbose=verbose,
        )  # fmt: skip
        self.prior_steps = prior_steps

    def _fit_model(self, X: Any, y: Any) -> Items:
        require_number("prior_steps", self.prior_steps, positive=True)
        if self.information == "analytic":
            raise ValueError("The closed-form information applies to scores only.")
        items = super()._fit_model(X, y)
        model = self._latent()
        rows = sample_rows(items, model._prepare, _PRIOR_ROWS, as_generator(self.random_state))
        model.emission_.learn_priors(rows)
        chunks = model._map(
            lambda c: model._totals(model.theta_, model._prepare(c)), items, "prior"
        )
        totals = add_up(part for _, part in chunks)
        self.prior_ = {n: v * self.prior_steps / totals["n_steps"] for n, v in totals.items()}
        self.origin_ = self._maximized(self.prior_)
        return items

    def _latent(self) -> LatentModel:
        if not isinstance(self.model_, LatentModel):
            raise TypeError(f"AdaptedVector needs an HMM or a GMM, not {self.model!r}.")
        return self.model_

    def _maximized(self, statistics: Theta) -> Array:
        return self.columns_.flatten(self._latent()._maximize(self.model_.theta_, statistics))

    def _measure(self, chunk: Items) -> Array:
        model = self._latent()
        statistics = model._expect(model.theta_, model._prepare(chunk))
        adapted = [
            self._maximized(
                {name: own[item] + self.prior_[name] for name, own in statistics.items()}
            )
            for item in range(len(chunk))
        ]
        return np.array(adapted) - self.origin_

    def _units(self) -> Theta:
        return {name: 1 / unit for name, unit in super()._units().items()}


class LikelihoodRatios(TransformerMixin, HoldsModel):
    """For each class, log P(x | class) − log mean_c P(x | c), divided by the item's length.

    `model` is a `PerClass`. The result is scaled so that the training rows' squared length
    averages 1. Training items get optimistic values, since their own class's model has seen them.
    """

    def __init__(
        self,
        model: Any,
        *,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> Array:
        with workers(self.n_jobs, self.verbose):
            model = fit_model(self.model, as_items(X, y), y, self.random_state)
        if not isinstance(model, PerClass):
            raise TypeError(f"LikelihoodRatios needs a PerClass model, not {self.model!r}.")
        self.model_, self.scale_ = model, 1.0
        ratios = self.transform(X)
        self.scale_ = float(np.sqrt((ratios**2).sum(axis=1).mean())) or 1.0
        return ratios / self.scale_

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        with workers(self.n_jobs, self.verbose):
            logs = self.model_.class_log_likelihood(X)
        ratios = logs - logsumexp(logs, axis=1, keepdims=True, b=1 / logs.shape[1])
        lengths = np.maximum(item_lengths(as_items(X)), 1)[:, None]
        return (ratios / (lengths * self.scale_)).astype(logs.dtype)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array([f"ratio[{label}]" for label in self.model_.classes_], dtype=object)
