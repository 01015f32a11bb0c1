"""Fisher kernels: Gram matrices for `SVC(kernel="precomputed")`."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._utils.outputs import gram_output, release
from .._utils.threads import workers
from .._utils.types import Array
from ..data.bags import is_bag
from ..data.chunks import collect
from ..data.collection import as_items, result_dtype
from .vector import FisherTransformer

_BLOCK = 2048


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

    def fit_transform(self, X: Any, y: Any = None, *, out: Any = None) -> Array:
        """The training Gram matrix. `out` is as in `encode`."""
        if is_bag(X):
            return self.fit(X, y).vectors_ @ self.vectors_.T
        items = as_items(X, y)
        with gram_output((len(items), len(items)), result_dtype(items), out) as gram:
            vectors = self.fit(items, y).vectors_
            for first in range(0, len(vectors), _BLOCK):
                rows = slice(first, first + _BLOCK)
                gram[rows, rows] = vectors[rows] @ vectors[rows].T
                for start in range(0, first, _BLOCK):
                    columns = slice(start, start + _BLOCK)
                    gram[rows, columns] = block = vectors[rows] @ vectors[columns].T
                    gram[columns, rows] = block.T
                release(gram)
        return gram

    def transform(self, X: Any, *, out: Any = None) -> Array:
        """The kernel against each training item, (n, n_train). `out` is as in `encode`."""
        check_is_fitted(self)
        if is_bag(X) or not isinstance(self.vectors_, np.ndarray):
            return self.encode(X) @ self.vectors_.T
        items, training = self._checked(X), self.vectors_

        def rows(chunk: Any) -> Array:
            return self._vector_rows(chunk).astype(training.dtype, copy=False) @ training.T

        output = gram_output((len(items), len(training)), result_dtype(items), out)
        with workers(self.n_jobs, self.verbose), output as gram:
            return collect(self.model_._map(rows, items, "kernel", len(training)), gram)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array([f"item{index}" for index in range(len(self.vectors_))], dtype=object)
