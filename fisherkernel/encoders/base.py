"""The contract of an encoder: items become rows of features that can be explained."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._utils.declared import declared, learned
from .._utils.types import Array, ItemsLike, Labels, Out, Seed
from ..base import BaseFisherEstimator
from ..data.collection import Items
from ..data.time_axis import TimeAxis
from ..models.base import GenerativeModel
from ..models.fitting import refuse_fitted


@declared()
class Encoder(TransformerMixin, BaseFisherEstimator):
    """A transformer from items to features, which can be a member of an ensemble.

    A subclass writes `_vectors(items, out)`, `_names()`, and `_learn(items, y)` or, to save a
    pass, `_learn_in_memory(items, y)`, which also gives the features.
    """

    # Whether some features each describe several channels, for `channel_contributions` to split.
    mixes_channels = False

    _: KW_ONLY
    time_axis: TimeAxis = "auto"
    n_jobs: int | None = None
    verbose: bool = False

    def fit(self, X: ItemsLike, y: Labels = None) -> Self:
        """Learn from items.

        Parameters
        ----------
        X : collection of items
        y : array of shape (n,), optional
            Labels, for a model that uses them.

        Returns
        -------
        self
        """
        with self._fitting(X, y) as checked:
            self._learn(checked.items, y)
        return self

    def fit_transform(self, X: ItemsLike, y: Labels = None, *, out: Out = None) -> Array:
        """Learn from items, and give their features.

        Parameters
        ----------
        X, y
            As in `fit`.
        out : ndarray or path, optional
            As in `transform`.

        Returns
        -------
        ndarray of shape (n, features)
        """
        with self._fitting(X, y) as checked:
            return self._learn_features(checked.items, y, out)

    def transform(self, X: ItemsLike, *, out: Out = None) -> Array:
        """Give each item's features.

        Parameters
        ----------
        X : collection of items
        out : ndarray or path, optional
            An array to fill, or the path of a `.npy` file to make and give as a memory map.

        Returns
        -------
        ndarray of shape (n, features)
        """
        with self._applying(X) as items:
            return self._features(items, out)

    def encode(self, X: ItemsLike, *, out: Out = None) -> Array:
        """Give each item's vector, also where `transform` gives a Gram matrix.

        Parameters
        ----------
        X, out
            As in `transform`.

        Returns
        -------
        ndarray of shape (n, P)
        """
        with self._applying(X) as items:
            return self._vectors(items, out)

    def features_of(self, items: Items) -> Array:
        """Do what `transform` does, for an ensemble that has checked the encoder and the items.

        Parameters
        ----------
        items : Items

        Returns
        -------
        ndarray of shape (n, features)
        """
        return self.transform(items)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Name each feature.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str
        """
        check_is_fitted(self)
        return np.array(self._names(), dtype=object)

    @property
    def uses_labels(self) -> bool:
        """Whether `fit` may have looked at `y`. If so, a classifier refits to calibrate."""
        return False

    def column_layout(self) -> tuple[Array, Array]:
        """Say where each feature belongs.

        Returns
        -------
        blocks : ndarray of str
        states : ndarray of int
            From 0. What all states share comes last.
        """
        count = len(self._names())
        return np.full(count, type(self).__name__, object), np.zeros(count, int)

    def column_channels(self) -> Array:
        """Say which channels each feature describes.

        Returns
        -------
        ndarray of int, which broadcasts to (2, features)
            Two channels for a covariance, one twice for a mean, and −1 for none.
        """
        return np.array(-1)

    def step_contributions(self, item: Items, weights: Array) -> Array | None:
        """Split the part of weights · features that is a sum over an item's steps.

        Parameters
        ----------
        item : Items
            A collection of one.
        weights : ndarray of shape (features,)

        Returns
        -------
        ndarray of shape (T,), or None if no part is such a sum
        """
        return None

    def channel_contributions(self, item: Items, weights: Array) -> Array:
        """Split over the channels what can be placed of the features that mix them.

        Parameters
        ----------
        item, weights
            As in `step_contributions`.

        Returns
        -------
        ndarray of shape (channels,), or shorter if the last get nothing
        """
        return np.empty(0)

    def _learn(self, items: Items, y: Labels) -> None:
        self._learn_in_memory(items, y)

    def _learn_in_memory(self, items: Items, y: Labels) -> Array:
        self._learn(items, y)
        return self._features(items, None)

    def _learn_features(self, items: Items, y: Labels, out: Out) -> Array:
        if out is None and not items.distributed:
            return self._learn_in_memory(items, y)
        self._learn(items, y)
        return self._features(items, out)

    def _features(self, items: Items, out: Out) -> Array:
        return self._vectors(items, out)

    def _vectors(self, items: Items, out: Out) -> Array:
        raise NotImplementedError

    def _names(self) -> list[str] | Array:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@declared()
class BaseModelEncoder(Encoder):
    """An encoder that fits a clone of one generative model."""

    model: Any
    _: KW_ONLY
    random_state: Seed = None

    model_: GenerativeModel = learned()

    @property
    def uses_labels(self) -> bool:
        return self.model_.uses_labels and not self.model_.frozen_

    def __sklearn_clone__(self) -> Self:
        """Cross-validation clones before `fit`, so cloning checks the model too."""
        refuse_fitted(self.model)
        return super().__sklearn_clone__()


def signed_power(vectors: Array, power: float) -> Array:
    """sign(φ) |φ|^power"""
    if power == 1:
        return vectors
    sizes = np.abs(vectors)
    sizes **= power
    return np.copysign(sizes, vectors, out=sizes)


def unit_rows(vectors: Array) -> Array:
    """Scale each row to length 1, in place. A row of zeros stays as it is."""
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(norms > 0, norms, 1)[:, None]
    return vectors
