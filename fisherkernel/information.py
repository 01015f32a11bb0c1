"""The Fisher information as an operator on plain arrays: factorise once, whiten often."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from ._utils.declared import Declared, declared, require_match, shaped
from ._utils.rules import Finite, NonNegatives, Positives, Share
from ._utils.types import Array

__all__ = ["BlockDiagonal", "Diagonal", "Information", "Shrunk", "Spectral"]

Kind = Literal["identity", "diagonal", "block", "full", "analytic"]
Shrinkage = Share | Literal["auto"]

# Shares of the mean diagonal entry, in unit-free coordinates.
_FLOOR = 1e-6
_UNMOVED = 1e-24
# Singular values of the standardised scores below this share of the largest are rounding.
_RANK_CUTOFF = 1e-7


class Information(Declared, ABC):
    """An information matrix I, with a root W such that WᵀW = I⁻¹. Its `len` is P."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def whiten(self, scores: Array) -> Array:
        """Compute φ = W U.

        Parameters
        ----------
        scores : ndarray of shape (n, P)
            A score U in each row.

        Returns
        -------
        ndarray of shape (n, P)
        """

    def pull_back(self, weights: Array) -> Array:
        """Compute Wᵀ w: the weights on the score that equal the weights w on φ.

        Parameters
        ----------
        weights : ndarray of shape (P,)

        Returns
        -------
        ndarray of shape (P,)
        """
        return self.whiten(weights)

    @abstractmethod
    def to_dense(self) -> Array:
        """Give I itself, after flooring and shrinkage.

        Returns
        -------
        ndarray of shape (P, P)
        """


@declared("Diagonal")
class Diagonal(Information):
    """W = D^(-1/2), with weight 0 where D is 0.

    Parameters
    ----------
    diagonal : ndarray of shape (P,)
    """

    diagonal: NonNegatives = shaped("P")

    def __len__(self) -> int:
        return len(self.diagonal)

    def whiten(self, scores: Array) -> Array:
        root = np.sqrt(self.diagonal)
        return scores * np.divide(1, root, out=np.zeros_like(root), where=root > 0)

    def to_dense(self) -> Array:
        return np.diag(self.diagonal)


@declared("Spectral")
class Spectral(Information):
    """I = V diag(eigenvalues) Vᵀ and W = pinv(I)^(1/2), for orthonormal columns V.

    Parameters
    ----------
    vectors : ndarray of shape (P, rank)
    eigenvalues : ndarray of shape (rank,)
    """

    vectors: Finite = shaped("P", "rank")
    eigenvalues: Positives = shaped("rank")

    def __len__(self) -> int:
        return len(self.vectors)

    def whiten(self, scores: Array) -> Array:
        return (scores @ self.vectors / np.sqrt(self.eigenvalues)) @ self.vectors.T

    def to_dense(self) -> Array:
        return (self.vectors * self.eigenvalues) @ self.vectors.T


@declared("Shrunk")
class Shrunk(Information):
    """I = D^(1/2) R D^(1/2) and W = R^(-1/2) D^(-1/2), where R = (1 − λ) V diag(e) Vᵀ + λ 1.

    V has at most as many columns as there were items, so no (P, P) matrix is needed.

    Parameters
    ----------
    scale : Diagonal
        D.
    correlation : Spectral
        V and e.
    shrinkage : float
        λ, above 0.
    """

    scale: Diagonal
    correlation: Spectral
    shrinkage: Share

    def __len__(self) -> int:
        return len(self.scale)

    def _check_state(self) -> None:
        require_match(len(self.correlation) == len(self) and self.shrinkage, "its parts disagree")

    def whiten(self, scores: Array) -> Array:
        return self._decorrelate(self.scale.whiten(scores))

    def pull_back(self, weights: Array) -> Array:
        return self.scale.whiten(self._decorrelate(weights))

    def _decorrelate(self, standard: Array) -> Array:
        vectors, weight = self.correlation.vectors, self.shrinkage
        # R^(-1/2) = λ^(-1/2) 1 + V diag(((1 − λ) e + λ)^(-1/2) − λ^(-1/2)) Vᵀ
        gain = ((1 - weight) * self.correlation.eigenvalues + weight) ** -0.5 - weight**-0.5
        return standard * weight**-0.5 + (standard @ vectors * gain) @ vectors.T

    def to_dense(self) -> Array:
        root = np.sqrt(self.scale.diagonal)
        shrunk = (1 - self.shrinkage) * self.correlation.to_dense()
        return (shrunk + self.shrinkage * np.eye(len(root))) * np.outer(root, root)


@declared("BlockDiagonal")
class BlockDiagonal(Information):
    """An operator for each set of columns.

    Parameters
    ----------
    columns : list of ndarray
        The indices of each block's columns, rising.
    blocks : list of Information
    """

    columns: list[Array]
    blocks: list[Information]

    def __len__(self) -> int:
        return sum(map(len, self.columns))

    def _check_state(self) -> None:
        covered = np.array_equal(np.sort(np.concatenate(self.columns)), np.arange(len(self)))
        sized = list(map(len, self.columns)) == list(map(len, self.blocks))
        require_match(covered and sized, "its blocks do not cover its columns")

    def whiten(self, scores: Array) -> Array:
        white = np.empty(np.shape(scores))
        for columns, block in zip(self.columns, self.blocks, strict=True):
            where = _as_slice(columns)
            white[..., where] = block.whiten(scores[..., where])
        return white

    def pull_back(self, weights: Array) -> Array:
        pulled = np.empty(len(weights))
        for columns, block in zip(self.columns, self.blocks, strict=True):
            pulled[columns] = block.pull_back(weights[columns])
        return pulled

    def to_dense(self) -> Array:
        dense = np.zeros((len(self), len(self)))
        for columns, block in zip(self.columns, self.blocks, strict=True):
            dense[np.ix_(columns, columns)] = block.to_dense()
        return dense


def _as_slice(columns: Array) -> Any:
    contiguous = len(columns) and columns[-1] - columns[0] == len(columns) - 1
    return slice(columns[0], columns[-1] + 1) if contiguous else columns


class Summary(NamedTuple):
    """A short matrix F that stands for n scores: FᵀF = Σ U Uᵀ, or at least has its diagonal."""

    factor: Array
    n_items: int


def summarise(kind: str, chunks: Iterable[Array]) -> Summary:
    return merge(kind, (Summary(chunk, len(chunk)) for chunk in chunks))


def merge(kind: str, summaries: Iterable[Summary]) -> Summary:
    """One summary for all, in memory that does not grow past a few times P rows."""
    squares: Any = 0.0
    held: list[Array] = []
    n_items = 0
    for factor, count in summaries:
        n_items += count
        if kind == "diagonal":
            squares = squares + np.einsum("ij,ij->j", factor, factor, dtype=np.float64)
            continue
        held.append(factor)
        if sum(map(len, held)) > 4 * factor.shape[1]:
            held = [np.asarray(np.linalg.qr(np.concatenate(held, dtype=np.float64), mode="r"))]
    return Summary(np.concatenate(held or [np.sqrt(squares)[None]], dtype=np.float64), n_items)


def estimate(
    kind: str, summary: Summary, units: Array, groups: Array, shrinkage: float | str
) -> Information:
    """Estimate I = mean(U Uᵀ) as "diagonal", "block" or "full".

    `groups` says which block each column is in. Scores times `units` are unit-free; columns with
    the same negative unit share a unit that is not known, and is estimated.
    """
    factor, n_items = summary.factor / np.sqrt(summary.n_items), summary.n_items
    scale = _floored(np.einsum("ij,ij->j", factor, factor), units)
    if kind == "diagonal":
        return scale
    if kind == "full":
        return _full(factor, n_items, scale, shrinkage)
    columns = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    blocks = [_full(factor[:, c], n_items, Diagonal(scale.diagonal[c]), shrinkage) for c in columns]
    return BlockDiagonal(columns, blocks)


def _floored(diagonal: Array, units: Array) -> Diagonal:
    squared_units = units**2
    for shared in np.unique(units[units < 0]):
        columns = units == shared
        squared_units[columns] = 1 / (diagonal[columns].mean() or 1)
    mean = (diagonal * squared_units).mean() / squared_units
    # A column that nothing moved can only add noise to a new item, so it gets no weight.
    return Diagonal(np.where(diagonal > _UNMOVED * mean, np.maximum(diagonal, _FLOOR * mean), 0))


def _full(factor: Array, n_items: int, scale: Diagonal, shrinkage: float | str) -> Information:
    n_columns = factor.shape[1]
    vectors, singular, _ = np.linalg.svd(scale.whiten(factor).T, full_matrices=False)
    kept = singular > _RANK_CUTOFF * singular[0]
    vectors, singular = vectors[:, kept], singular[kept]
    # "auto" counts the diagonal as a prior worth P items: λ = P / (P + n).
    weight = n_columns / (n_columns + n_items) if shrinkage == "auto" else float(shrinkage)
    if weight > 0:
        return Shrunk(scale, Spectral(vectors, singular**2), weight)
    # The rank was found free of units; the pseudo-inverse is of I = B Bᵀ itself.
    factor = np.sqrt(scale.diagonal)[:, None] * vectors * singular
    vectors, singular, _ = np.linalg.svd(factor, full_matrices=False)
    return Spectral(vectors, singular**2)
