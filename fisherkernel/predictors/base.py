"""What the classifier and the regressor share: an ensemble's features, and ridge on top."""

from collections.abc import Callable
from typing import Any

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Finite, Positives
from .._utils.types import Array
from ..data.collection import Items, numbered
from .ensemble import FisherEnsemble
from .explanation import Explanation
from .linear.ridge import RidgeFit
from .on_ensemble import OnEnsemble
from .recipes import RECIPES
from .solving import solve
from .training import TrainingSet


@declared()
class FisherPredictor(OnEnsemble):
    """A linear function of an ensemble's features."""

    coef_: Finite = learned("outputs", "P")
    intercept_: Finite = learned("outputs")
    alpha_: Positives = learned()
    # The decisions for an item of which nothing is known, if they are not the intercepts.
    prior_: Finite = learned("outputs", optional=True)

    def _check_state(self) -> None:
        require_match(self.coef_.shape[1] == len(self.ensemble_.mean_), "coef_ does not fit it")

    def _training_set(
        self, items: Items, y: Array, classes: Any, weights: Array, groups: Any, unlabeled: Any
    ) -> TrainingSet:
        """Settle the kind of item, pack the items once, and find the copies among them."""
        unlabeled = None if unlabeled is None else self._entered(unlabeled).local("unlabeled")
        data = TrainingSet.of(items, y, classes, weights, unlabeled)
        with numbered(data.positions):
            data.items = self._settle_kind(data.items)
        return data.grouped(groups, self.kind_)

    def _solve(self, data: TrainingSet) -> tuple[FisherEnsemble, RidgeFit]:
        whole = self.model is not None and not data.items.distributed
        return solve(self._settled_ensemble(), data, train_on_all=whole)

    def _adopt(self, ensemble: FisherEnsemble, fit: RidgeFit) -> None:
        self.ensemble_, self.kind_ = ensemble, ensemble.kind_ or self.kind_
        self.coef_, self.intercept_, self.alpha_ = fit.coef, fit.intercept, fit.alpha

    def _decisions(self, items: Items) -> Array:
        if self.kind_ == "protein" and self.ensemble_.kind_ is None:
            RECIPES["protein"].pack(items, None, False)
        unknown = vars(self).get("prior_", self.intercept_) - self.intercept_
        return self.ensemble_.project(items, self.coef_, unknown) + self.intercept_

    def _explain(
        self, X: Any, line: Callable[[Array, Array], tuple[Array, float, Any]]
    ) -> list[Explanation]:
        """`line(decisions, baselines)` gives the coefficients, baseline and target to explain."""

        def line_for(item: Items, features: Array) -> tuple[Array, float, Any]:
            decisions = self._decisions(item)[0]
            return line(decisions, decisions - self.coef_ @ features)

        return self._explain_each(X, line_for)
