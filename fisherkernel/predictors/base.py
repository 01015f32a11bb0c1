"""What the classifier and the regressor share: an ensemble's features, and ridge on top."""

import copy
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Count, Finite, Positives
from .._utils.types import Array, Seed, as_generator
from ..data.alphabet import Alphabet
from ..data.collection import Items, numbered
from ..data.door import as_items
from ..data.estimator import Threaded
from ..data.frames import require_channels
from ..encoders.library import ProfileLibrary
from ..encoders.vector import FisherVector
from ..models.fitting import refuse_fitted
from .ensemble import FisherEnsemble, ItemKind, Strands
from .explanation import Explanation, explain
from .linear.ridge import RidgeFit
from .recipes import RECIPES, kind_if_clear, kind_of, residues_of
from .recipes.kinds import detect_kind, holds_pictures
from .recipes.sets import picture_views
from .sequences.mutations import substitution_effects
from .sequences.strands import strands_of
from .solving import solve
from .training import TrainingSet


@declared()
class FisherPredictor(Threaded):
    """A linear function of an ensemble's features."""

    model: Any = None
    random_state: Seed = None
    _: KW_ONLY
    kind: ItemKind = "auto"
    n_members: Count | None = None
    allow_nan: bool = False
    strands: Strands = "auto"

    kind_: ItemKind | None = learned()
    # For DNA, RNA and proteins: their letters, their median length, and how DNA is read.
    alphabet_: Alphabet | None = learned(default=None)
    length_: Count | None = learned(default=None)
    strands_: Strands | None = learned(default=None)
    ensemble_: FisherEnsemble = learned()
    coef_: Finite = learned("outputs", "P")
    intercept_: Finite = learned("outputs")
    alpha_: Positives = learned()
    # The decisions for an item of which nothing is known, if they are not the intercepts.
    prior_: Finite = learned("outputs", optional=True)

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
        if isinstance(transformer, list):
            transformer = ProfileLibrary(transformer)
        elif self._has_bare_model():
            pictures = kind == "images" or (
                kind == "auto" and not self.takes_raw_items and holds_pictures(items)
            )
            views = picture_views(items, None)[0] if pictures else []
            encoder = FisherVector(self.model, length_norm=True, power=0.5)
            transformer = make_pipeline(*views, encoder)
        settings: Any = {"kind": kind, "n_members": self.n_members, "allow_nan": self.allow_nan}
        settings["strands"] = self.strands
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
        bare = self.model is not None and not hasattr(self.model, "transform")
        return bare and not isinstance(self.model, list)

    def _check_state(self) -> None:
        require_match(self.coef_.shape[1] == len(self.ensemble_.mean_), "coef_ does not fit it")

    def _training_set(
        self, items: Items, y: Array, classes: Any, weights: Array, groups: Any, unlabeled: Any
    ) -> TrainingSet:
        """Settle the kind of item, pack the items once, and find the copies among them."""
        unlabeled = None if unlabeled is None else self._entered(unlabeled).local("unlabeled")
        data = TrainingSet.of(items, y, classes, weights, unlabeled)
        with numbered(data.positions):
            if self.takes_raw_items and self.kind == "auto":
                self.kind_ = None
            elif self.model is not None:
                self.kind_ = kind_if_clear(data.items, self.kind)
            elif items.lazy or items.distributed:
                self.kind_ = kind_of(data.items) if self.kind == "auto" else self.kind
            else:
                kind, data.items = detect_kind(data.items, self.kind)
                self.kind_, data.items = kind, RECIPES[kind].pack(data.items, None, self.allow_nan)
            self.alphabet_ = residues_of(data.items, self.kind_)
        data = data.grouped(groups, self.kind_)
        if self.alphabet_:
            lengths = data.items.reduce(lambda part: part.lengths, np.concatenate)
            self.length_ = max(int(np.median(lengths)), 1)
        if self.model is None and self.alphabet_ and self.alphabet_.name == "dna":
            self.strands_ = strands_of(data) if self.strands == "auto" else self.strands
        return data

    def _solve(self, data: TrainingSet) -> tuple[FisherEnsemble, RidgeFit]:
        maker = copy.copy(self)
        if self.model is None:
            maker.kind, maker.strands = str(self.kind_), self.strands_ or self.strands
        whole = self.model is not None and not data.items.distributed
        seeded = self.model is None and RECIPES[maker.kind].seeded
        return solve(maker.make_ensemble, data, train_on_all=whole, seeded=seeded)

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
        with self._applying(X) as items:
            require_channels(items, self.ensemble_.n_channels_)
            explanations = []
            for index in range(len(items)):
                item = items.take(np.array([index]))
                with numbered([index]):
                    features = self.ensemble_.encode(item, out=np.empty(self.coef_[:1].shape))[0]
                    decisions = self._decisions(item)[0]
                    chosen = line(decisions, decisions - self.coef_ @ features)
                    explanations.append(explain(self.ensemble_, item, features, *chosen))
            return explanations
