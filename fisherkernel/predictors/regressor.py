"""Regression with no settings."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from .._utils.declared import declared, learned
from .._utils.types import Array, ItemsLike
from ..data.collection import ItemError
from .base import BaseLinearPredictor
from .explanation import Explanation, LinearDecision
from .targets import as_targets, column_names, in_fitted_order


@declared("FisherRegressor")
class FisherRegressor(MultiOutputMixin, RegressorMixin, BaseLinearPredictor):
    """Regressor for time series, DNA, proteins, text, images and sounds, with no tuning.

    It predicts one or several numbers for each item, and items may differ in length. `fit` turns
    them into features with a `FisherEnsemble`, and fits ridge regression on top. Each target gets
    its own penalty, from held-out predictions on the training set.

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

    Attributes
    ----------
    kind_ : str or None
        The kind of item; None if a given model reads items of no known kind.
    ensemble_ : FisherEnsemble
        The fitted ensemble, which gives the features.
    coef_ : ndarray of shape (n_targets, n_features)
        The prediction as a linear function of the features of `encode`.
    intercept_ : ndarray of shape (n_targets,)
        The constant of that function.
    alpha_ : ndarray of shape (n_targets,)
        The ridge penalty that was chosen for each target.
    target_names_ : ndarray or None
        The names of the columns of `y`, if it has any.
    strands_ : str or None
        How the default ensemble reads DNA: "both" or "one". Otherwise None.

    References
    ----------
    Jaakkola and Haussler (1998), "Exploiting generative models in discriminative classifiers".

    Examples
    --------
    Predict the frequency of a wave:

    >>> import numpy as np
    >>> from fisherkernel import FisherRegressor
    >>> frequencies = np.linspace(0.2, 1, 30)
    >>> waves = np.sin(np.outer(frequencies, np.arange(50)))
    >>> regressor = FisherRegressor(n_members=9, random_state=0).fit(waves[::2], frequencies[::2])
    >>> bool(regressor.score(waves[1::2], frequencies[1::2]) > 0.8)
    True
    """

    flat_: bool = learned()
    target_names_: Array | None = learned("outputs", default=None)

    def fit(
        self,
        X: ItemsLike,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        unlabeled: ItemsLike | None = None,
    ) -> Self:
        """Fit to items and their targets.

        Parameters
        ----------
        X : collection of items
        y : array of shape (n,) or (n, targets)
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
            self.target_names_ = column_names(y)
            y = np.asarray(y, dtype=np.float64)
            if y.ndim not in (1, 2):
                raise ValueError(f"y should be a 1d array, or (n, targets), not {y.shape}.")
            self.flat_ = y.ndim == 1
            finite = np.isfinite(y.reshape(len(y), -1)).all(axis=1)
            if not finite.all():
                raise ItemError(int(finite.argmin()), f"has the target {y[finite.argmin()]}.")
            data = self._training_set(checked, y, None, checked.weights, groups, unlabeled)
            self._fit_ridge(data)
        return self

    def predict(self, X: ItemsLike) -> Array:
        """Predict the targets.

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        ndarray of shape (n,) or (n, targets)
        """
        with self._applying(X) as items:
            predictions = items.by_part(self._decisions, items.output(len(self.coef_)))
        return predictions[:, 0] if self.flat_ else predictions

    def score(self, X: ItemsLike, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Give R², averaged over the targets.

        Parameters
        ----------
        X : collection of items
        y : array of shape (n,) or (n, targets)
            Named columns are matched to the targets by name, and an index of ids to the items
            of a DataFrame.
        sample_weight : array of shape (n,), optional

        Returns
        -------
        float
        """
        items, y, weights = self._scored(X, as_targets(y), sample_weight)
        return super().score(items, in_fitted_order(y, self.target_names_), weights)

    def mutagenesis(self, X: ItemsLike, target: int = 0) -> list[Array]:
        """Give the exact change in the prediction for every substitution in each sequence.

        Parameters
        ----------
        X : collection of sequences
        target : int
            The index of the target.

        Returns
        -------
        list of ndarray of shape (length, letters)
            As in `FisherClassifier.mutagenesis`.
        """
        self._require_target(target)
        return self._mutagenesis(X, lambda _, changes: changes[..., target])

    def _require_target(self, target: int) -> None:
        check_is_fitted(self)
        if target not in range(len(self.coef_)):
            raise ValueError(f"target must be from 0 to {len(self.coef_) - 1}, not {target!r}.")

    def explain(self, X: ItemsLike, target: int = 0) -> list[Explanation]:
        """Split each item's prediction over blocks, states and steps.

        Parameters
        ----------
        X : collection of items
        target : int
            The index of the target to explain.

        Returns
        -------
        list of Explanation
        """
        self._require_target(target)
        return self._explain(
            X, lambda _, baselines: LinearDecision(self.coef_[target], baselines[target], target)
        )
