"""Fisher kernels: Gram matrices for `SVC(kernel="precomputed")`."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._utils.declared import declared, learned, require_match
from .._utils.outputs import GRAM
from .._utils.rules import Finite
from .._utils.types import Array
from ..data.collection import Items
from .base import Encoder
from .vector import ScoreEncoder

_BLOCK = 2048


def gram_blocks(vectors: Array) -> Iterator[tuple[Any, Array]]:
    """The blocks of V Vᵀ with their places. Each pair is computed once, so it is symmetric."""
    spans = [slice(first, first + _BLOCK) for first in range(0, len(vectors), _BLOCK)]
    for index, rows in enumerate(spans):
        for columns in spans[: index + 1]:
            yield (rows, columns), (block := vectors[rows] @ vectors[columns].T)
            if columns != rows:
                yield (columns, rows), block.T


@declared("FisherKernel")
class FisherKernel(ScoreEncoder):
    """Turn items into their kernel K = U I⁻¹ Uᵀ against the training items.

    K is the inner product of Fisher vectors, which `encode` gives.

    Parameters
    ----------
    model, blocks, length_norm, information, n_draws, shrinkage, power, norm
        As in `FisherVector`.
    random_state, time_axis, n_jobs, verbose
        As in `FisherVector`.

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

    vectors_: Finite = learned("items", "P")

    column_layout = Encoder.column_layout
    column_channels = Encoder.column_channels

    def _check_state(self) -> None:
        super()._check_state()
        require_match(self.vectors_.shape[1] == len(self.columns_), "its vectors do not fit it")

    def _names(self) -> list[str]:
        return [f"item{index}" for index in range(len(self.vectors_))]

    def _learn(self, items: Items, y: Any) -> None:
        self.vectors_ = super()._learn_features(items, y, None)

    def _learn_features(self, items: Items, y: Any, out: Any) -> Array:
        output = items.output(len(items), out=out, advice=GRAM)
        self._learn(items, y)
        vectors = self.vectors_
        return vectors @ vectors.T if items.distributed else output.fill(gram_blocks(vectors))

    def _vectors(self, items: Items, out: Any) -> Array:
        # Dask's workers have no use for the training vectors.
        (light := copy.copy(self)).__dict__.pop("vectors_", None)
        return super(FisherKernel, light)._vectors(items, out)

    def _features(self, items: Items, out: Any) -> Array:
        training = self.vectors_
        if items.distributed or not isinstance(training, np.ndarray):
            return self._vectors(items, out) @ training.T

        def rows(chunk: Items) -> Array:
            return self._rows(chunk).astype(training.dtype, copy=False) @ training.T

        output = items.output(len(training), out=out, advice=GRAM)
        return self._scorer().rows(rows, items, "kernel", output)
