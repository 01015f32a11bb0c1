"""Classification with no settings."""

from dataclasses import KW_ONLY
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from .._utils.declared import declared, learned, require_match
from .._utils.types import Array, ItemsLike
from ..data.collection import Items, numbered
from ..duplicates.folds import folds_of
from ..recursions.counts import softmax
from ..validation import CheckedInput
from .base import BaseLinearPredictor
from .explanation import Explanation, LinearDecision
from .linear.calibration import calibrate
from .linear.ridge import Predictions
from .multilabel import calibrate_each, checked_marks
from .sequences.motifs import Motif, find_motifs
from .targets import as_label_names, as_targets, in_fitted_order
from .training import TrainingSet

_CALIBRATION_FOLDS = 3


@declared("FisherClassifier")
class FisherClassifier(ClassifierMixin, BaseLinearPredictor):
    """Classifier for time series, DNA, proteins, text, images and sounds, with no tuning.

    `X` is a collection of items, which may differ in length: strings, arrays of shape
    (steps, channels), pictures, or paths of sound files. `fit` turns them into features with a
    `FisherEnsemble`, and fits ridge regression on top, not a support vector machine. The penalty
    and the calibration of probabilities come from held-out predictions on the training set.

    The default ensemble is mostly Fisher kernels, which describe an item by how it would change a
    small generative model. Depending on the kind of item, it also holds summary statistics, hashed
    k-mer counts and the length. For proteins, local alignment scores have about half the weight.

    Parameters
    ----------
    model : generative model, transformer, list of ProfileHMM or None, default=None
        Replaces the default ensemble. A model, such as `HMM(4)`, gives its Fisher vectors, with
        `length_norm=True` and `power=0.5`. An encoder, a Pipeline or a `FisherEnsemble` gives its
        features, and a list of profiles is a `ProfileLibrary`. None chooses an ensemble by `kind`.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the choice and the training of the members. Pass an int for repeatable results.
    kind : str, default="auto"
        What an item is: "series", "symbols" (DNA, text or tokens), "protein", "images",
        "descriptors" (a set of vectors), "sound" (a file) or "episodes". "auto" detects it, but
        takes descriptor sets and grey pictures in 2-D arrays for series.
    n_members : int or None, default=None
        The most members in the default ensemble; fewer is faster. None is 100 for series and
        sounds, 38 for symbols, 32 for proteins, 5 for descriptors and 2 for images, and for
        episodes those of their parts together.
    allow_nan : bool, default=False
        Whether NaN in a series is a missing value, which is marginalised, and not an error.
    max_length : int or None, default=None
        Read only the first so many steps, symbols or descriptors of each item, or milliseconds of a
        sound. At the shortest item's length, the length gives nothing away. None reads all.
    time_axis : {"auto", "first", "last"}, default="auto"
        Whether a series is (steps, channels), "first", or (channels, steps), "last", as in aeon and
        sktime. "auto" is "first", but raises an error if the data looks transposed.
    n_jobs : int or None, default=None
        The number of threads; -1 uses all cores. None is one thread, or the setting of the
        estimator that holds this one.
    verbose : bool, default=False
        Whether to show progress bars.
    strands : {"auto", "both", "one"}, default="auto"
        For DNA. "both" gives a sequence and its reverse complement the same prediction, and "one"
        reads it as written. "auto" is "both" unless direction lowers the held-out error.
    class_weight : dict, "balanced" or None, default=None
        Weighs each class's errors in the ridge and the calibration. "balanced" weighs them
        inversely to the classes' sizes, and None weighs all items alike. Not for multilabel `y`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    kind_ : str or None
        The kind of item; None if a given model reads items of no known kind.
    ensemble_ : FisherEnsemble
        The fitted ensemble, which gives the features.
    coef_ : ndarray of shape (n_classes, n_features)
        The log-odds as a linear function of the features of `encode`; one row for two classes.
    intercept_ : ndarray of shape (n_classes,)
        The constant of that function; one entry for two classes.
    alpha_ : ndarray
        The ridge penalty that was chosen.
    strands_ : str or None
        How the default ensemble reads DNA: "both" or "one". Otherwise None.

    References
    ----------
    Jaakkola and Haussler (1998), "Exploiting generative models in discriminative classifiers".

    Examples
    --------
    >>> from fisherkernel import FisherClassifier
    >>> reads = ["ACGTACGTAC", "ACGTTCGTAC", "ACGAACGTAC", "GGGCCCGGGC", "GGCCCCGGGC", "GGGCCGGGGC"]
    >>> classifier = FisherClassifier(random_state=0).fit(reads, list("aaabbb"))
    >>> classifier.kind_, classifier.predict(["ACGTACGTTC"]).tolist()
    ('symbols', ['a'])
    """

    _: KW_ONLY
    class_weight: Any = None

    classes_: Array = learned("classes")
    motifs_: list[Motif] | None = learned(default=None)
    multilabel_: bool = learned(default=False)

    def fit(
        self,
        X: ItemsLike,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        unlabeled: ItemsLike | None = None,
    ) -> Self:
        """Fit to labelled items.

        Parameters
        ----------
        X : collection of items
        y : array of shape (n,), or (n, labels)
            A matrix of 0 and 1, dense or sparse, gives each item any number of labels. A
            DataFrame names them.
        sample_weight : array of shape (n,), optional
            Weighs each item's error in the linear model. The generative models take no weights,
            so this does not equal repeating items. An item of weight 0 takes no part at all.
        groups : array of shape (n,), optional
            Items with one value, such as a subject's, are left out together. By default they
            are those of a DataFrame's column of subjects.
        unlabeled : collection of items, optional
            More items for training the generative models.

        Returns
        -------
        self
        """
        y = as_targets(y)
        with self._fitting(X, y, sample_weight) as checked:
            shape = np.asarray(y).shape
            if len(shape) == 2 and shape[1] > 1:
                self._fit_labels(checked, y, groups, unlabeled)
                return self
            y = column_or_1d(y, warn=True)
            assert_all_finite(y, input_name="y")
            check_classification_targets(y)
            weights = checked.weights * compute_sample_weight(self.class_weight, y)
            self.classes_, classes = np.unique(y, return_inverse=True)
            if len(np.unique(classes[weights > 0])) < 2:
                raise ValueError(f"There is only one class, {y.tolist()[weights.argmax()]!r}.")
            # To a kind, floats are the targets of a regression.
            labels = y.astype(np.int64) if y.dtype.kind == "f" else y
            data = self._training_set(checked, labels, classes, weights, groups, unlabeled)
            self._calibrate(data, self._fit_linear_model(data))
            if self.alphabet_:
                names, both_strands = self.classes_.tolist(), self.strands_ == "both"
                self.motifs_ = find_motifs(
                    self._against_the_rest, data, names, self.alphabet_, both_strands
                )
        return self

    def _fit_labels(
        self, checked: CheckedInput, y: Any, groups: ArrayLike | None, unlabeled: ItemsLike | None
    ) -> None:
        """Several labels for an item: one ridge has a target, and a calibration, for each."""
        if self.class_weight is not None:
            raise ValueError("class_weight does not apply to several labels for an item.")
        self.classes_, marks = checked_marks(y, checked.weights)
        data = self._training_set(checked, marks, None, checked.weights, groups, unlabeled)
        slopes, offsets, self.prior_ = calibrate_each(data, self._fit_linear_model(data))
        self.coef_ = slopes[:, None] * self.coef_
        self.intercept_ = slopes * self.intercept_ + offsets
        self.multilabel_ = True

    def _fit_linear_model(self, data: TrainingSet) -> Predictions:
        """Fit the ensemble and the ridge, and give their decisions for some training items."""
        predictions = self._fit_ridge(data).predictions
        return self._refitted(data, predictions) if predictions.flattered else predictions

    def _calibrate(self, data: TrainingSet, decisions: Predictions) -> None:
        """Turn the decisions into log-odds."""
        slopes, offsets, prior = calibrate(
            decisions, data.classes, data.weights, data.groups, data.n_independent()
        )
        parts = [slopes[:, None] * self.coef_, slopes * self.intercept_ + offsets, np.log(prior)]
        if len(self.classes_) == 2:
            parts = [np.diff(part, axis=0) for part in parts]
        self.coef_, self.intercept_, self.prior_ = parts

    def _refitted(self, data: TrainingSet, decisions: Predictions) -> Predictions:
        """Leaving an item out of the ridge alone flatters a model that has seen its label."""
        held_out = np.zeros(data.targets.shape)
        for train, test in folds_of(data.classes, data.groups, _CALIBRATION_FOLDS, 0):
            if len(np.unique(data.groups[train])) > 1:
                ensemble, fit = self._solve(data.select(train))
                held, project = data.items.select(test), partial(ensemble.project, coef=fit.coef)
                with numbered(data.positions[test]):
                    held_out[test] = held.reduce(project, np.concatenate) + fit.intercept
        return decisions._replace(held_out=held_out[decisions.rows])

    def _check_state(self) -> None:
        super()._check_state()
        count = 1 if self._is_binary else len(self.classes_)
        require_match(len(self.coef_) == count, "coef_ does not fit its classes")
        if self.multilabel_:
            # A saved array has lost the metadata of its dtype.
            self.classes_ = as_label_names(self.classes_)

    @property
    def _is_binary(self) -> bool:
        return len(self.classes_) == 2 and not self.multilabel_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def decision_function(self, X: ItemsLike) -> Array:
        """Give the log-odds of each class.

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        ndarray of shape (n, classes)
            For two classes (n,), in favour of `classes_[1]`.
        """
        with self._applying(X) as items:
            output = items.output(len(self.coef_))
            decisions = items.by_part(self._decisions, output)
        return decisions[:, 0] if self._is_binary else decisions

    def predict_proba(self, X: ItemsLike) -> Array:
        """Give the probability of each class.

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        ndarray of shape (n, classes)
        """
        with self._applying(X) as items:
            return items.by_part(self._probabilities, items.output(len(self.classes_)))

    def predict(self, X: ItemsLike) -> Array:
        """Give the most probable class.

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        ndarray of shape (n,)
            With several labels for an item, (n, labels) of 0 and 1.
        """
        with self._applying(X) as items:
            if self.multilabel_:
                return (self.decision_function(items) > 0).astype(np.int64)
            return items.by_part(self._labels, items.output(dtype=self.classes_.dtype))

    def score(self, X: ItemsLike, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Give the accuracy: with several labels, the fraction of items that have all right.

        Parameters
        ----------
        X : collection of items
        y : array of shape (n,), or (n, labels)
            Named columns are matched to the labels by name, and an index of ids to the items
            of a DataFrame.
        sample_weight : array of shape (n,), optional

        Returns
        -------
        float
        """
        items, y, weights = self._scored(X, as_targets(y), sample_weight)
        if self.multilabel_:
            y = in_fitted_order(y, self.classes_)
        return super().score(items, y, weights)

    def explain(self, X: ItemsLike, target: object = None) -> list[Explanation]:
        """Split each item's decision over blocks, states, steps and channels.

        Parameters
        ----------
        X : collection of items
        target : label, optional
            The class to explain. By default it is `classes_[1]` of two, or else the predicted one.

        Returns
        -------
        list of Explanation
        """
        self._require_target(target)

        def pick(decisions: Array, baselines: Array) -> LinearDecision:
            row, sign, label = self._output_for(target, decisions)
            return LinearDecision(sign * self.coef_[row], sign * float(baselines[row]), label)

        return self._explain(X, pick)

    def motifs(self) -> list[Motif]:
        """Give the motifs that drive a classifier of DNA, RNA or proteins, strongest first.

        Returns
        -------
        list of Motif
            Empty if no class has a k-mer more often than chance allows.
        """
        check_is_fitted(self)
        if self.motifs_ is None:
            raise ValueError(
                "This classifier has no motifs. They are found when it is fitted to DNA, RNA or "
                "proteins with one label each, in their usual alphabet; one saved in format 1 must "
                "be fitted again."
            )
        return list(self.motifs_)

    def mutagenesis(self, X: ItemsLike, target: object = None) -> list[Array]:
        """Give the exact change in the decision for every substitution in each sequence.

        Parameters
        ----------
        X : collection of sequences
        target : label, optional
            As in `explain`.

        Returns
        -------
        list of ndarray of shape (length, letters)
            The letters are in the order of `alphabet_.symbols`. A sequence's own letter has 0.
        """
        self._require_target(target)

        def pick(decisions: Array, changes: Array) -> Array:
            row, sign, _ = self._output_for(target, decisions)
            return sign * changes[..., row]

        return self._mutagenesis(X, pick)

    def _require_target(self, target: object) -> None:
        check_is_fitted(self)
        labels = self.classes_.tolist()
        if target is not None and target not in labels:
            raise ValueError(f"target must be one of {labels}, not {target!r}.")

    def _output_for(self, target: object, decisions: Array) -> tuple[int, int, object]:
        """The row of `coef_` that speaks for a class, its sign, and the class."""
        labels = self.classes_.tolist()
        if self._is_binary:
            return (0, -1, labels[0]) if target == labels[0] else (0, 1, labels[1])
        row = int(decisions.argmax()) if target is None else labels.index(target)
        return row, 1, labels[row]

    def _against_the_rest(self, items: Items) -> Array:
        """Each class's log-odds against all the others."""
        probabilities = np.clip(self._probabilities(items), 1e-15, 1 - 1e-15)
        return np.log(probabilities) - np.log1p(-probabilities)

    def _probabilities(self, items: Items) -> Array:
        logits = self._decisions(items)
        if self.multilabel_:
            return expit(logits)
        return softmax(np.pad(logits, [(0, 0), (1, 0)]) if len(self.classes_) == 2 else logits)

    def _labels(self, items: Items) -> Array:
        return self.classes_[self._probabilities(items).argmax(axis=1)]
