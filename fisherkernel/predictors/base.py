"""What the classifier and the regressor share: an ensemble's features, and ridge on top."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

from .._utils.threads import workers
from .._utils.types import Array, Seed, as_generator
from ..data.collection import Items, as_items, numbered, result_dtype, select
from ..encoders.vector import FisherVector
from ..models.fitting import refuse_fitted, seeded
from .ensemble import FisherEnsemble
from .explanation import Explanation, explain
from .linear.alignment import member_gains
from .linear.ridge import RidgeFit, fit_ridge
from .recipes.kinds import detect_kind, holds_pictures
from .recipes.sets import picture_views

# Past this many items, a default ensemble keeps only so many features, and ridge is primal.
_MOST_IN_THE_DUAL = 6000


class FisherPredictor(BaseEstimator):
    def __init__(
        self,
        model: Any = None,
        random_state: Seed = None,
        *,
        kind: str = "auto",
        n_members: int | None = None,
        allow_nan: bool = False,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.random_state = random_state
        self.kind = kind
        self.n_members = n_members
        self.allow_nan = allow_nan
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_clone__(self) -> Any:
        if self.model is not None and not self._has_encoder():
            refuse_fitted(self.model)
        return super().__sklearn_clone__()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.string = True
        tags.input_tags.allow_nan = self.allow_nan
        return tags

    def _has_encoder(self) -> bool:
        model = self.model.estimator if isinstance(self.model, FrozenEstimator) else self.model
        return hasattr(model, "transform")

    def _ensemble(self, items: Items) -> FisherEnsemble:
        rng = as_generator(self.random_state)
        if isinstance(self.model, FisherEnsemble):
            return seeded(self.model, rng).set_params(output="features")
        members = None
        if self.model is not None and self._has_encoder():
            members = [self.model]
        elif self.model is not None:
            pictures = self.kind == "images" or (self.kind == "auto" and holds_pictures(items))
            encoder = FisherVector(self.model, length_norm=True, power=0.5)
            members = [make_pipeline(*picture_views(items, None)[0] if pictures else [], encoder)]
        return FisherEnsemble(
            members,
            kind=self.kind,
            n_members=self.n_members,
            max_features=_MOST_IN_THE_DUAL if len(items) > _MOST_IN_THE_DUAL else None,
            allow_nan=self.allow_nan,
            random_state=int(rng.integers(2**31)),
        )

    def _fit_linear(
        self, items: Items, y: Array, targets: Array, weights: Array, groups: Any, unlabeled: Any,
        *, shared_penalty: bool,
    ) -> RidgeFit:  # fmt: skip
        """Set `coef_` and `intercept_`. Items of weight 0 take no part at all."""
        self.__dict__.pop("coef_", None)
        weights = weights if groups is not None else _merge_copies(items, targets, weights)
        kept = np.flatnonzero(weights)
        if len(kept) < 2:
            raise ValueError(f"Fitting needs at least two items, but there is {len(kept)}.")
        if groups is not None:
            groups = _one_for_each("groups", groups, len(items))[kept]
            if len(np.unique(groups)) < 2:
                raise ValueError("groups must hold at least two groups.")
        self.ensemble_ = self._ensemble(items)
        numbers = np.r_[kept, len(items) + np.arange(0 if unlabeled is None else len(unlabeled))]
        with workers(self.n_jobs, self.verbose), numbered(numbers):
            chosen = items if len(kept) == len(items) else select(items, kept)
            features = self.ensemble_._fit(chosen, y[kept], unlabeled, np.float32)
        self.kind_ = self.ensemble_.kind_ or self._kind_for_own_model(items)
        columns = self.ensemble_._columns()
        # Regression targets in different units should count alike.
        balanced = targets[kept] / (1 if shared_penalty else targets[kept].std(axis=0) + 1e-300)
        gains = member_gains(features, columns, balanced, weights[kept], groups)
        for own, gain in zip(columns, np.sqrt(gains).tolist(), strict=True):
            features[:, own] *= gain
            self.ensemble_.scale_[own] *= gain
        fit = fit_ridge(features, targets[kept], weights[kept], groups, shared=shared_penalty)
        self.coef_, self.intercept_, self.alpha_ = fit.coef, fit.intercept, fit.alpha
        fit.rows, fit.weights = kept[fit.rows], weights[kept[fit.rows]]
        return fit

    def _kind_for_own_model(self, items: Items) -> str | None:
        """A given model has settled how to read the items, so doubt is no error."""
        try:
            return detect_kind(items) if self.kind == "auto" else self.kind
        except ValueError:
            return None

    def _decide(self, X: Any) -> Array:
        check_is_fitted(self)
        items, ensemble = as_items(X), self.ensemble_
        weights = self.coef_ * ensemble.scale_
        decisions = np.tile(self.intercept_ - weights @ ensemble.mean_, (len(items), 1))
        with workers(self.n_jobs, self.verbose):
            for rows, columns, features in ensemble._parts(items):
                decisions[rows] += features @ weights[:, columns].T
        return decisions.astype(result_dtype(items), copy=False)

    def _explain(self, X: Any, lines: list[tuple[Array, float, Any]]) -> list[Explanation]:
        """One explanation for each item, given its coefficients, intercept and target."""
        items, explanations = as_items(X), []
        for index, line in enumerate(lines):
            item = items[index]
            with numbered([index]):
                explanations.append(explain(self.ensemble_, item, *line))
        return explanations


def _merge_copies(items: Items, targets: Array, weights: Array) -> Array:
    """Give the weight of repeated sequences to the first, so that all are left out together."""
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        return weights
    firsts: dict[tuple[str, bytes], int] = {}
    keys = zip(items, map(np.ndarray.tobytes, targets), strict=True)
    owners = [firsts.setdefault(key, index) for index, key in enumerate(keys)]
    return np.bincount(owners, weights, len(items))


def _one_for_each(name: str, values: Any, n_items: int) -> Array:
    values = np.asarray(values)
    if values.shape != (n_items,):
        raise ValueError(f"{name} has shape {values.shape}, but there are {n_items} items.")
    return values


def checked_weights(sample_weight: Any, n_items: int) -> Array:
    if sample_weight is None:
        return np.ones(n_items)
    weights = _one_for_each("sample_weight", sample_weight, n_items).astype(np.float64)
    if not (valid := (weights >= 0) & (weights < np.inf)).all():
        raise ValueError(f"item {valid.argmin()} has the sample_weight {weights[valid.argmin()]}.")
    return weights
