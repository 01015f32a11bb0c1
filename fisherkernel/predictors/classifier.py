"""Classification with no settings."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, clone
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from .._utils.types import Array, Seed
from ..data.collection import Items, as_items, select
from ..models.per_class import PerClass
from ..recursions.counts import softmax
from .base import FisherPredictor, checked_weights
from .explanation import Explanation
from .linear.calibration import fit_temperature

_CALIBRATION_FOLDS = 3


class FisherClassifier(ClassifierMixin, FisherPredictor):
    """Classify series, symbol sequences, proteins or pictures.

    It fits an ensemble of Fisher kernels and ridge regression on top. The penalty and the
    calibration of probabilities come from leave-one-out predictions on the training set.

    Parameters
    ----------
    model : model or transformer, optional
        Use this model, or this encoder, Pipeline or `FisherEnsemble`, in place of the default
        ensemble for the kind of item.
    random_state : int, optional
    kind : {"auto", "series", "symbols", "protein", "images", "descriptors"}
    class_weight : dict or "balanced", optional
    n_members, allow_nan, n_jobs, verbose
        As in `FisherEnsemble`.

    Attributes
    ----------
    kind_ : str
    ensemble_ : FisherEnsemble
    coef_, intercept_ : ndarray
        Log-odds as a linear function of the ensemble's features; one row for two classes.
    alpha_ : ndarray
        The ridge penalty.

    Examples
    --------
    >>> reads = ["ACGTACGTAC", "ACGTTCGTAC", "ACGAACGTAC", "GGGCCCGGGC", "GGCCCCGGGC", "GGGCCGGGGC"]
    >>> classifier = FisherClassifier(random_state=0).fit(reads, list("aaabbb"))
    >>> classifier.kind_, classifier.predict(["ACGTACGTTC"]).tolist()
    ('symbols', ['a'])
    """

    def __init__(
        self,
        model: Any = None,
        random_state: Seed = None,
        *,
        kind: str = "auto",
        class_weight: Any = None,
        n_members: int | None = None,
        allow_nan: bool = False,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            model, random_state, kind=kind, n_members=n_members, allow_nan=allow_nan,
            n_jobs=n_jobs, verbose=verbose,
        )  # fmt: skip
        self.class_weight = class_weight

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        unlabeled: Any = None,
    ) -> Self:
        """Fit to labelled items.

        Items with the same value in `groups`, such as a subject's, are left out together when the
        penalty is chosen. `unlabeled` items help to train the generative models.
        """
        items, y = as_items(X, y), column_or_1d(y, warn=True)
        check_classification_targets(y)
        weights = checked_weights(sample_weight, len(items))
        weights = weights * compute_sample_weight(self.class_weight, y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        if len(np.unique(classes[weights > 0])) < 2:
            raise ValueError(
                f"There is only one class, {y.tolist()[weights.argmax()]!r}, to learn."
            )
        targets = np.eye(len(self.classes_))[classes]
        fit = self._fit_linear(items, y, targets, weights, groups, unlabeled, shared_penalty=True)
        rows, held_out, own_weights = fit.rows, fit.held_out, fit.weights
        groups = np.arange(len(y)) if groups is None else np.asarray(groups)
        if (
            self._models_saw_labels()
            and np.bincount(classes[weights > 0]).min() >= _CALIBRATION_FOLDS
        ):
            rows, own_weights = np.flatnonzero(weights), weights[weights > 0]
            held_out = self._refit_decisions(
                select(items, rows), y[rows], targets[rows], weights[rows], groups[rows]
            )
        n_groups = len(np.unique(groups[rows]))
        slope, offsets = fit_temperature(held_out, classes[rows], own_weights, n_groups)
        self.coef_, self.intercept_ = slope * self.coef_, slope * self.intercept_ + offsets
        if len(self.classes_) == 2:
            self.coef_, self.intercept_ = np.diff(self.coef_, axis=0), np.diff(self.intercept_)
        return self

    def _models_saw_labels(self) -> bool:
        models = (getattr(member.encoder, "model", None) for member in self.ensemble_.members_)
        return any(isinstance(model, PerClass) for model in models)

    def _refit_decisions(
        self, items: Items, y: Array, targets: Array, weights: Array, groups: Array
    ) -> Array:
        """Leaving an item out of the ridge alone flatters a model that has seen its label."""
        decisions = np.empty(targets.shape)
        folds = StratifiedGroupKFold(min(_CALIBRATION_FOLDS, len(np.unique(groups))))
        for train, test in folds.split(y, y, groups):
            fold = clone(self)
            given = select(items, train), y[train], targets[train], weights[train]
            fold._fit_linear(*given, None, None, shared_penalty=True)
            decisions[test] = fold._decide(select(items, test))
        return decisions

    def decision_function(self, X: Any) -> Array:
        """Log-odds: (n,) in favour of `classes_[1]` for two classes, else (n, classes)."""
        decisions = self._decide(X)
        return decisions[:, 0] if len(self.classes_) == 2 else decisions

    def predict_proba(self, X: Any) -> Array:
        return softmax(self._logits(X))

    def predict(self, X: Any) -> Array:
        best = self._logits(X).argmax(axis=1)
        return self.classes_[best]

    def explain(self, X: Any, target: Any = None) -> list[Explanation]:
        """Split each item's decision for the class `target` over blocks, states and steps.

        By default the decision is that of `decision_function` for two classes, and that for the
        predicted class otherwise.
        """
        best = self._logits(X).argmax(axis=1)
        labels, binary = self.classes_.tolist(), len(self.classes_) == 2
        if target is not None and target not in labels:
            raise ValueError(f"target must be one of {labels}, not {target!r}.")
        if target is not None or binary:
            best[:] = 1 if target is None else labels.index(target)
        coef, intercept = self.coef_, self.intercept_
        if binary:
            coef, intercept = np.r_[-coef, coef], np.r_[-intercept, intercept]
        return self._explain(X, [(coef[c], float(intercept[c]), labels[c]) for c in best])

    def _logits(self, X: Any) -> Array:
        decisions = self._decide(X)
        return np.pad(decisions, [(0, 0), (1, 0)]) if len(self.classes_) == 2 else decisions
