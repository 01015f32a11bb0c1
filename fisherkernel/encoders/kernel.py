"""Fisher kernels: Gram matrices for `SVC(kernel="precomputed")`."""

from collections.abc import Iterator
from dataclasses import KW_ONLY

import numpy as np

from .._utils.declared import declared, learned, require_match
from .._utils.outputs import GRAM
from .._utils.rules import Count, Finite
from .._utils.types import Array, Labels, Out
from ..data.collection import Items
from ..models.scorer import Scorer
from .vector import BaseFisherEncoder

_BLOCK = 2048


def gram_blocks(vectors: Array) -> Iterator[tuple[tuple[slice, slice], Array]]:
    """The blocks of V Vᵀ with their places. Each pair is computed once, so it is symmetric."""
    spans = [slice(first, first + _BLOCK) for first in range(0, len(vectors), _BLOCK)]
    for index, rows in enumerate(spans):
        for columns in spans[: index + 1]:
            block = vectors[rows] @ vectors[columns].T
            yield (rows, columns), block
            if columns != rows:
                yield (columns, rows), block.T


@declared("FisherKernel")
class FisherKernel(BaseFisherEncoder):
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

    _: KW_ONLY
    length_norm: bool = False
    n_draws: Count | None = None

    vectors_: Finite = learned("items", "P")

    def column_layout(self) -> tuple[Array, Array]:
        count = len(self.vectors_)
        return np.full(count, "FisherKernel", object), np.zeros(count, int)

    def column_channels(self) -> Array:
        return np.array(-1)

    def _scorer(self) -> Scorer:
        return Scorer(self.model_, self.columns_, self.length_norm)

    def _n_draws(self) -> int | None:
        return self.n_draws

    def _check_state(self) -> None:
        super()._check_state()
        require_match(self.vectors_.shape[1] == len(self.columns_), "its vectors do not fit it")

    def _names(self) -> list[str]:
        return [f"item{index}" for index in range(len(self.vectors_))]

    def _learn(self, items: Items, y: Labels) -> None:
        if items.distributed:
            super()._learn(items, y)
            self.vectors_ = self._vectors(items, None)
        else:
            self.vectors_ = self._learn_in_memory(items, y)

    def _learn_features(self, items: Items, y: Labels, out: Out) -> Array:
        output = items.output(len(items), out=out, advice=GRAM)
        self._learn(items, y)
        vectors = self.vectors_
        return vectors @ vectors.T if items.distributed else output.fill(gram_blocks(vectors))

    def _features(self, items: Items, out: Out) -> Array:
        training = self.vectors_
        if items.distributed or not isinstance(training, np.ndarray):
            return self._vectors(items, out) @ training.T
        encode = self._encoding(self.scale_)

        def rows(chunk: Items) -> Array:
            return encode(chunk).astype(training.dtype, copy=False) @ training.T

        output = items.output(len(training), out=out, advice=GRAM)
        return self._scorer().rows(rows, items, "kernel", output)
