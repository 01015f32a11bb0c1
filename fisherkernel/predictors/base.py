"""What the classifier and the regressor share: an ensemble's features, and ridge on top."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Count, Finite, Positives
from .._utils.types import Array
from ..data.alphabet import Alphabet
from ..data.collection import Items, numbered
from ..kinds import RECIPES, residues_of
from .base_ensemble import OnEnsemble
from .ensemble import FisherEnsemble, Strands
from .explanation import Explanation
from .linear.ridge import RidgeFit
from .sequences.mutations import substitution_effects
from .sequences.strands import strands_of
from .solving import solve
from .training import TrainingSet


@declared()
class FisherPredictor(OnEnsemble):
    """A linear function of an ensemble's features."""

    _: KW_ONLY
    strands: Strands = "auto"

    # For DNA, RNA and proteins: their letters, their median length, and how DNA is read.
    alphabet_: Alphabet | None = learned(default=None)
    length_: Count | None = learned(default=None)
    strands_: Strands | None = learned(default=None)
    coef_: Finite = learned("outputs", "P")
    intercept_: Finite = learned("outputs")
    alpha_: Positives = learned()
    # The decisions for an item of which nothing is known, if they are not the intercepts.
    prior_: Finite = learned("outputs", optional=True)

    def _ensemble_settings(self) -> dict[str, Any]:
        return super()._ensemble_settings() | {"strands": self.strands}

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
            self.alphabet_ = residues_of(data.items, self.kind_)
        data = data.grouped(groups, self.kind_)
        if self.alphabet_:
            lengths = data.items.reduce(lambda part: part.lengths, np.concatenate)
            self.length_ = max(int(np.median(lengths)), 1)
        if self.model is None and self.alphabet_ and self.alphabet_.name == "dna":
            self.strands_ = strands_of(data) if self.strands == "auto" else self.strands
        return data

    def _solve(self, data: TrainingSet) -> tuple[FisherEnsemble, RidgeFit]:
        make = self._settled_ensemble(strands=self.strands_ or self.strands)
        whole = self.model is not None and not data.items.distributed
        seeded = self.model is None and RECIPES[str(self.kind_)].seeded
        return solve(make, data, train_on_all=whole, seeded=seeded)

    def _adopt(self, ensemble: FisherEnsemble, fit: RidgeFit) -> None:
        self.ensemble_, self.kind_ = ensemble, ensemble.kind_ or self.kind_
        self.coef_, self.intercept_, self.alpha_ = fit.coef, fit.intercept, fit.alpha

    def _decisions(self, items: Items) -> Array:
        if self.kind_ == "protein" and self.ensemble_.kind_ is None:
            RECIPES["protein"].pack(items, None, False)
        unknown = vars(self).get("prior_", self.intercept_) - self.intercept_
        return self.ensemble_.project(items, self.coef_, unknown) + self.intercept_

    def _mutagenesis(self, X: Any, pick: Callable[[Array, Array], Array]) -> list[Array]:
        """`pick(decisions, changes)` takes one output from an item's (length, letters, outputs)."""
        with self._applying(X) as items:
            if (alphabet := self.alphabet_ or self.ensemble_.alphabet_) is None:
                raise ValueError("mutagenesis needs a model of DNA, RNA or proteins.")
            effects = []
            for index in range(len(items.local("mutagenesis"))):
                item = items.take(np.array([index]))
                with numbered([index]):
                    effects.append(pick(*substitution_effects(self._decisions, item, alphabet)))
            return effects

    def _explain(
        self, X: Any, line: Callable[[Array, Array], tuple[Array, float, Any]]
    ) -> list[Explanation]:
        """`line(decisions, baselines)` gives the coefficients, baseline and target to explain."""

        def line_for(item: Items, features: Array) -> tuple[Array, float, Any]:
            decisions = self._decisions(item)[0]
            return line(decisions, decisions - self.coef_ @ features)

        return self._explain_each(X, line_for)
