"""Apply a scikit-learn transformer to the rows of every item."""

import copy
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._utils.threads import single_threaded_blas, workers
from .._utils.types import Array, Seed, as_generator, require_integer
from ..data.batch import Batch, Recordings
from ..data.collection import Items, LazyItems, as_items, refuse_matrix, result_dtype
from ..data.frames import count_channels, pack_frames
from ..data.sampling import sample_rows
from ..models.fitting import seeded


class RowTransformer(TransformerMixin, BaseEstimator):
    """Fit a transformer, such as PCA, to a sample of all the rows, and apply it to each item.

    `transform` returns a lazy collection, so the rows of all items are never in memory together.

    Parameters
    ----------
    transformer : scikit-learn transformer
    passthrough : int
        Leave this many last columns as they are: 2 for appended coordinates.
    max_rows : int
        The size of the sample.
    random_state, n_jobs, verbose
        As in `FisherVector`.

    Examples
    --------
    >>> from sklearn.decomposition import PCA
    >>> sets = np.random.default_rng(0).normal(size=(4, 30, 6))
    >>> RowTransformer(PCA(2), passthrough=1).fit_transform(sets)[0].shape
    (30, 3)
    """

    def __init__(
        self,
        transformer: Any,
        *,
        passthrough: int = 0,
        max_rows: int = 100_000,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.transformer = transformer
        self.passthrough = passthrough
        self.max_rows = max_rows
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        require_integer("passthrough", self.passthrough, 0)
        require_integer("max_rows", self.max_rows, 1)
        items = as_items(X, y)
        refuse_matrix(items, "each item needs rows of its own")
        self.n_channels_ = count_channels(items)
        if self.passthrough >= self.n_channels_:
            raise ValueError(f"passthrough leaves none of the {self.n_channels_} columns.")
        rng = as_generator(self.random_state)
        with workers(self.n_jobs, self.verbose):
            rows = sample_rows(items, self._pack, self.max_rows, rng)
        transformer = seeded(self.transformer, rng)
        # In float64, since PCA's covariance cancels in float32 where there is an offset.
        with single_threaded_blas:
            self.transformer_ = transformer.fit(self._own(rows).astype(np.float64), None)
        return self

    def transform(self, X: Any) -> LazyItems:
        check_is_fitted(self)
        items = as_items(X)
        refuse_matrix(items, "each item needs rows of its own")
        # A copy, so that fitting again does not change a result that has yet to be read.
        return LazyItems(copy.copy(self)._transform_item, items)

    def _pack(self, items: Items) -> Batch:
        return pack_frames(items, self.n_channels_, result_dtype(items))

    def _own(self, rows: Array) -> Array:
        return rows[:, : self.n_channels_ - self.passthrough]

    def _transform_item(self, item: Any) -> Any:
        if isinstance(item, Recordings):
            return Recordings(map(self._transform_item, item.parts))
        rows = self._pack([item]).values
        # scikit-learn refuses an array with no rows.
        given = self._own(rows) if len(rows) else np.zeros((1, self._own(rows).shape[1]))
        result = self.transformer_.transform(given)
        result = result.toarray() if issparse(result) else np.asarray(result)
        kept = rows[:, self.n_channels_ - self.passthrough :]
        return np.concatenate([result[: len(rows)], kept], axis=1, dtype=rows.dtype)
