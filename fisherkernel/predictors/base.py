"""The base of the classifier and the regressor: an ensemble's features, and ridge on top."""

from collections.abc import Callable
from dataclasses import KW_ONLY, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Count, Finite, Positives
from .._utils.types import Array, ItemsLike
from ..data.alphabet import Alphabet
from ..data.collection import Items, numbered
from ..kinds.base import Kind, Strands, kind_named
from ..kinds.members import Member
from ..validation import CheckedInput, InputSpec, check_input, settled_on
from .base_ensemble import BaseEnsembleEstimator
from .ensemble import FisherEnsemble
from .explanation import Explanation, LinearDecision
from .given_models import profile_companions
from .lengths import LengthEffect, length_effect
from .linear.ridge import RidgeFit
from .sequences.mutations import substitution_effects
from .sequences.strands import strands_of
from .solving import solve
from .training import TrainingSet


@declared()
class BaseLinearPredictor(BaseEnsembleEstimator):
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
    length_effect_: LengthEffect | None = learned(default=None)

    @property
    def input_spec(self) -> InputSpec:
        return replace(super().input_spec, wants_alphabet=True)

    def _keep_spec(self, spec: InputSpec) -> None:
        super()._keep_spec(spec)
        self.alphabet_ = spec.alphabet

    def _ensemble_settings(self) -> dict[str, object]:
        return super()._ensemble_settings() | {"strands": self.strands}

    def _check_state(self) -> None:
        width, effect = len(self.ensemble_.mean_), self.length_effect_
        require_match(self.coef_.shape[1] == width, "coef_ does not fit it")
        require_match(not effect or len(effect.slopes) == width, "length_effect_ does not fit it")

    def _training_set(
        self,
        checked: CheckedInput,
        y: Array,
        classes: Array | None,
        weights: Array,
        groups: ArrayLike | None,
        unlabeled: ItemsLike | None,
    ) -> TrainingSet:
        """Pack the items once, and find the near-duplicates among them."""
        if unlabeled is not None:
            unlabeled = check_input(unlabeled, self._fitted_spec()).items.local("unlabeled")
            unlabeled = self._cut(unlabeled)
        if np.count_nonzero(weights) < np.count_nonzero(checked.weights):
            # A class of weight 0 has no say either.
            self._keep_spec(settled_on(checked.items, self.input_spec, weights))
        data = TrainingSet.of(checked.items, y, classes, weights, unlabeled)
        with numbered(data.positions):
            data.items = self._packed(data.items)
            fingerprints = self._fingerprints(data.items)
        data = data.grouped(checked.groups(groups, classes), fingerprints)
        if self.alphabet_:
            lengths = data.items.reduce(lambda part: part.lengths, np.concatenate)
            self.length_ = max(int(np.median(lengths)), 1)
        if self.model is None and self.alphabet_ and self.alphabet_.name == "dna":
            self.strands_ = strands_of(data) if self.strands == "auto" else self.strands
        return data

    def _solve(self, data: TrainingSet) -> tuple[FisherEnsemble, RidgeFit]:
        kind, is_default = kind_named(self.kind_), self.model is None
        make = partial(self._new_ensemble, kind, strands=self.strands_ or self.strands)
        train_on_all = not is_default and not data.items.distributed
        seeded = is_default and kind.is_seeded(data.items)
        return solve(make, data, train_on_all=train_on_all, seeded=seeded)

    def _companions(self, kind: Kind, items: Items) -> list[Member]:
        return super()._companions(kind, items) + profile_companions(self.model, kind, items)

    def _fit_ridge(self, data: TrainingSet) -> RidgeFit:
        ensemble, fit = self._solve(data)
        self.ensemble_, self.kind_ = ensemble, ensemble.kind_ or self.kind_
        self.coef_, self.intercept_, self.alpha_ = fit.coef, fit.intercept, fit.alpha
        if self.model is None:
            # A given model need not take the part of an item that is left after a cut.
            self.length_effect_ = length_effect(ensemble, kind_named(self.kind_), data)
        return fit

    def _decisions(self, items: Items) -> Array:
        if self.ensemble_.kind_ is None:
            # A default ensemble does this itself.
            kind_named(self.kind_).refuse_lookalikes(items)
        unknown = vars(self).get("prior_", self.intercept_) - self.intercept_
        return self.ensemble_.project(items, self.coef_, unknown) + self.intercept_

    def _scored(self, X: ItemsLike, y: Any, sample_weight: Any) -> tuple[Items, Any, Any]:
        """The arguments of `score`. An index of ids says which item each value belongs to."""
        checked = check_input(X, self._fitted_spec())
        y, weights = checked.aligned("y", y), checked.aligned("sample_weight", sample_weight)
        checked.require_labels_in_order(y)
        return checked.items, y, weights

    def _mutagenesis(self, X: ItemsLike, pick: Callable[[Array, Array], Array]) -> list[Array]:
        """`pick(decisions, changes)` takes one output from an item's (length, letters, outputs)."""
        with self._applying_whole(X) as items:
            alphabet = self.alphabet_ or self.ensemble_.alphabet_
            if alphabet is None:
                raise ValueError("mutagenesis needs a model of DNA, RNA or proteins.")
            effects = []
            for index in range(len(items.local("mutagenesis"))):
                item = items.take(np.array([index]))
                with numbered([index]):
                    kept = pick(*substitution_effects(self._decisions, self._cut(item), alphabet))
                effects.append(np.pad(kept, [(0, item.lengths[0] - len(kept)), (0, 0)]))
            return effects

    def _explain(
        self, X: ItemsLike, pick: Callable[[Array, Array], LinearDecision]
    ) -> list[Explanation]:
        """`pick(decisions, baselines)` takes one output of an item."""

        def decision_of(item: Items, features: Array) -> LinearDecision:
            decisions = self._decisions(item)[0]
            decision = pick(decisions, decisions - self.coef_ @ features)
            if self.length_effect_ is None:
                return decision
            (length,) = kind_named(self.kind_).lengths(item)
            return decision._replace(from_length=self.length_effect_.features(length))

        return self._explain_each(X, decision_of)
