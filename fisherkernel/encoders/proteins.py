"""Encoders of a whole protein, which stand beside the profiles' Fisher vectors."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from .._utils.types import Array
from ..data.alphabet import Alphabet
from ..data.chunks import ChunkSize, collect, map_chunks
from ..data.collection import Items, as_items, item_lengths
from ..recursions.simd import LANES


class ProfileOdds(TransformerMixin, BaseEstimator):
    """Log-odds against many frozen profiles.

    They are standardised over the training items, and then over each item's own row, which takes
    out what its length and composition do to all of them alike.
    """

    def __init__(self, profiles: list[Any]) -> None:
        self.profiles = profiles

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        odds = self._log_odds(X)
        self.mean_, self.scale_ = odds.mean(axis=0), np.maximum(odds.std(axis=0), 1e-6)
        return self._standardised(odds)

    def transform(self, X: Any) -> Array:
        return self._standardised(self._log_odds(X))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array([f"odds[{index}]" for index in range(len(self.profiles))], dtype=object)

    def _log_odds(self, X: Any) -> Array:
        def rows(chunk: Items) -> Array:
            batch = Alphabet.named("protein").pack(chunk)
            return np.stack([profile._log_likelihood_batch(batch) for profile in self.profiles], 1)

        items = as_items(X)
        chunks = map_chunks(rows, items, ChunkSize(1 << 16, group=LANES), "log-odds")
        return collect(chunks, np.empty((len(items), len(self.profiles))))

    def _standardised(self, odds: Array) -> Array:
        odds = (odds - self.mean_) / self.scale_
        odds -= odds.mean(axis=1, keepdims=True)
        return odds / np.maximum(odds.std(axis=1, keepdims=True), 1e-6)


class LengthBins(TransformerMixin, BaseEstimator):
    """Gaussian bumps over log length, so that items of similar length have a large kernel."""

    _WIDTH = 0.2

    def fit(self, X: Any, y: Any = None) -> Self:
        logs = np.log(item_lengths(as_items(X)))
        self.centres_ = np.arange(logs.min(), logs.max() + self._WIDTH, self._WIDTH)
        return self

    def transform(self, X: Any) -> Array:
        logs = np.log(np.maximum(item_lengths(as_items(X)), 1))
        return np.exp(-0.5 * ((logs[:, None] - self.centres_) / self._WIDTH) ** 2)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array([f"length[{np.exp(centre):.0f}]" for centre in self.centres_], dtype=object)
