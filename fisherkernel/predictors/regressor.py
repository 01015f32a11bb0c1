"""Regression with no settings."""

from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from .._utils.types import Array
from ..data.collection import ItemError, as_items
from .base import FisherPredictor, checked_weights
from .explanation import Explanation


class FisherRegressor(MultiOutputMixin, RegressorMixin, FisherPredictor):
    """Predict one or several numbers from series, symbol sequences, proteins or pictures.

    The parameters and attributes are those of `FisherClassifier`, without `class_weight`. Each
    target gets its own penalty.
    """

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        unlabeled: Any = None,
    ) -> Self:
        """Fit to `y` of shape (n,) or (n, targets). The rest is as in `FisherClassifier.fit`."""
        items, y = as_items(X, y), np.asarray(y, dtype=np.float64)
        if y.ndim not in (1, 2):
            raise ValueError(f"y must have the shape (n,) or (n, targets), not {y.shape}.")
        targets, self.flat_ = y.reshape(len(y), -1), y.ndim == 1
        if not (finite := np.isfinite(targets).all(axis=1)).all():
            raise ItemError(int(finite.argmin()), f"has the target {y[finite.argmin()]}.")
        weights = checked_weights(sample_weight, len(items))
        self._fit_linear(items, y, targets, weights, groups, unlabeled, shared_penalty=False)
        return self

    def predict(self, X: Any) -> Array:
        predictions = self._decide(X)
        return predictions[:, 0] if self.flat_ else predictions

    def explain(self, X: Any, target: int = 0) -> list[Explanation]:
        """Split each item's prediction for one target over blocks, states and steps."""
        check_is_fitted(self)
        items = as_items(X)
        self.ensemble_._check_collection(items)
        if target not in range(len(self.coef_)):
            raise ValueError(f"target must be from 0 to {len(self.coef_) - 1}, not {target!r}.")
        line = self.coef_[target], float(self.intercept_[target]), target
        return self._explain(items, [line] * len(items))
