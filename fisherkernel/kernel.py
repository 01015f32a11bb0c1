"""Fisher kernels: Gram matrices for `SVC(kernel="precomputed")`."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .arrays import Array
from .data.chunks import collect
from .data.collection import result_dtype
from .parallel import workers
from .vector import FisherTransformer


class FisherKernel(FisherTransformer):
    """Turn items into their kernel K = U I⁻¹ Uᵀ against the training items.

    It takes the parameters of `FisherVector`, and K is the inner product of those vectors.

    Attributes
    ----------
    vectors_ : ndarray
        The training items' Fisher vectors.

    Examples
    --------
    >>> from fisherkernel import HMM
    >>> kernel = FisherKernel(HMM(2), random_state=0)
    >>> kernel.fit_transform(["ACGTTGCA", "GGGTAC", "TTACG"]).shape
    (3, 3)
    >>> kernel.transform(["GATTACA"]).shape
    (1, 3)
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        self.vectors_ = self._fit_vectors(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """The training Gram matrix."""
        vectors = self.fit(X, y).vectors_
        return vectors @ vectors.T

    def transform(self, X: Any) -> Array:
        """The kernel between each item and each training item, shape (n, n_train)."""
        items, training = self._checked(X), self.vectors_

        def rows(chunk: Any) -> Array:
            return self._vector_rows(chunk).astype(training.dtype, copy=False) @ training.T

        with workers(self.n_jobs, self.verbose):
            out = np.empty((len(items), len(training)), result_dtype(items))
            return collect(self.model_._map(rows, items, "kernel"), out)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array([f"item{index}" for index in range(len(self.vectors_))], dtype=object)
