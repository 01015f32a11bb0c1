"""What the classifier and the regressor share: an ensemble's features, and ridge on top."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Count, Finite, Positives
from .._utils.types import Array, Seed, as_generator
from ..data.collection import Items, numbered
from ..data.door import as_items
from ..data.estimator import Threaded
from ..data.frames import require_channels
from ..encoders.vector import FisherVector
from ..models.fitting import refuse_fitted
from .ensemble import FisherEnsemble, ItemKind
from .explanation import Explanation, explain
from .linear.alignment import member_gains
from .linear.ridge import RidgeFit, fit_ridge
from .recipes.kinds import detect_kind, holds_pictures
from .recipes.sets import picture_views
from .training import TrainingSet

# Past this many items, a default ensemble keeps only so many features, and ridge is primal.
_MOST_IN_THE_DUAL = 6000
_SAMPLED_ITEMS = 2000


@declared()
class FisherPredictor(Threaded):
    """A linear function of an ensemble's features."""

    model: Any = None
    random_state: Seed = None
    _: KW_ONLY
    kind: ItemKind = "auto"
    n_members: Count | None = None
    allow_nan: bool = False

    kind_: ItemKind | None = learned()
    ensemble_: FisherEnsemble = learned()
    coef_: Finite = learned("outputs", "P")
    intercept_: Finite = learned("outputs")
    alpha_: Positives = learned()

    def make_ensemble(self, X: Any) -> FisherEnsemble:
        """Make the unfitted ensemble that `fit` would train.

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        FisherEnsemble
        """
        items, transformer, kind = as_items(X), self.model, self.kind
        if self._has_bare_model():
            pictures = kind == "images" or (kind == "auto" and holds_pictures(items))
            views = picture_views(items, None)[0] if pictures else []
            encoder = FisherVector(self.model, length_norm=True, power=0.5)
            transformer = make_pipeline(*views, encoder)
        settings: Any = {"kind": kind, "n_members": self.n_members, "allow_nan": self.allow_nan}
        if self.model is None and len(items) > _MOST_IN_THE_DUAL:
            settings["max_features"] = _MOST_IN_THE_DUAL
        return FisherEnsemble.around(transformer, as_generator(self.random_state), **settings)

    def encode(self, X: Any, *, out: Any = None) -> Array:
        """Give the features that the predictions are a linear function of.

        Parameters
        ----------
        X, out
            As in `FisherVector.transform`.

        Returns
        -------
        ndarray of shape (n, P)
        """
        with self._applying(X) as items:
            return self.ensemble_.encode(items, out=out)

    def __sklearn_clone__(self) -> Any:
        if self._has_bare_model():
            refuse_fitted(self.model)
        return super().__sklearn_clone__()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.allow_nan
        return tags

    def _has_bare_model(self) -> bool:
        return self.model is not None and not hasattr(self.model, "transform")

    def _check_state(self) -> None:
        require_match(self.coef_.shape[1] == len(self.ensemble_.mean_), "coef_ does not fit it")

    def _solve(self, data: TrainingSet, *, shared: bool) -> tuple[FisherEnsemble, RidgeFit]:
        """Train an ensemble and ridge, with one penalty for all targets if `shared`."""
        ensemble = self.make_ensemble(data.items)
        with numbered(data.numbers):
            unlabeled = None if data.unlabeled is None else self._entered(data.unlabeled)
            features = ensemble.fit_features(
                data.items, data.y, unlabeled=unlabeled, dtype=np.float32
            )
        # Regression targets in different units should count alike.
        balanced = data.targets / (1 if shared else data.targets.std(axis=0) + 1e-300)
        gains = member_gains(features, ensemble.columns, balanced, data.weights, data.groups)
        features *= ensemble.reweigh(gains).astype(np.float32)
        return ensemble, fit_ridge(features, data.targets, data.weights, data.groups, shared=shared)

    def _adopt(self, items: Items, ensemble: FisherEnsemble, fit: RidgeFit) -> None:
        self.ensemble_, self.kind_ = ensemble, ensemble.kind_ or self._kind_for_own_model(items)
        self.coef_, self.intercept_, self.alpha_ = fit.coef, fit.intercept, fit.alpha

    def _kind_for_own_model(self, items: Items) -> str | None:
        """A given model has settled how to read the items, so doubt is no error."""
        try:
            return detect_kind(items[:_SAMPLED_ITEMS])[0] if self.kind == "auto" else self.kind
        except ValueError:
            return None

    def _decide(self, X: Any) -> Array:
        with self._applying(X) as items:
            decisions = self.ensemble_.project(items, self.coef_) + self.intercept_
            return decisions.astype(items.result_dtype, copy=False)

    def _explain(
        self, X: Any, line: Callable[[Array], tuple[Array, float, Any]]
    ) -> list[Explanation]:
        """`line(decisions)` gives the coefficients, the intercept and the target to explain."""
        with self._applying(X) as items:
            require_channels(items, self.ensemble_.n_channels_)
            explanations = []
            for index in range(len(items)):
                item = items.take(np.array([index]))
                with numbered([index]):
                    features = self.ensemble_.encode(item, out=np.empty(self.coef_[:1].shape))[0]
                    chosen = line(self.coef_ @ features + self.intercept_)
                    explanations.append(explain(self.ensemble_, item, features, *chosen))
            return explanations
