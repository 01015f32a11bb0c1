"""The Fisher information as an operator on plain arrays: factorise once, whiten often."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag
from scipy.special import softmax

from ._utils.declared import Declared, declared, require_match, shaped
from ._utils.memo import remembered
from ._utils.rules import Finite, Fraction, NonNegatives, Positives
from ._utils.types import Array

__all__ = [
    "BlockDiagonal",
    "Diagonal",
    "Information",
    "Kronecker",
    "Roots",
    "Shrunk",
    "Simplex",
    "Spectral",
    "Weighted",
]

Kind = Literal["identity", "diagonal", "block", "full", "analytic"]
Shrinkage = Fraction | Literal["auto"]

# Fractions of the mean diagonal entry, in unit-free coordinates.
_FLOOR = 1e-6
_UNMOVED = 1e-24
# Singular values of the standardised scores below this fraction of the largest are rounding.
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
        return scores * _inverse_root(np.asarray(self.diagonal))

    def to_dense(self) -> Array:
        return np.diag(self.diagonal)


@remembered
def _inverse_root(values: Array) -> Array:
    return 1 / np.sqrt(np.where(values > 0, values, np.inf))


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
    shrinkage: Fraction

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


@declared("Weighted")
class Weighted(Information):
    """An operator whose independent blocks are each multiplied by a number.

    Parameters
    ----------
    operator : Information
    weights : Diagonal
        Each column's number, which is the same within a block.
    """

    operator: Information
    weights: Diagonal

    def __len__(self) -> int:
        return len(self.weights)

    def _check_state(self) -> None:
        require_match(len(self.operator) == len(self), "its parts disagree")

    def whiten(self, scores: Array) -> Array:
        return self.weights.whiten(self.operator.whiten(scores))

    def pull_back(self, weights: Array) -> Array:
        return self.operator.pull_back(self.weights.whiten(weights))

    def to_dense(self) -> Array:
        return self.operator.to_dense() * self.weights.diagonal


@declared("Simplex")
class Simplex(Diagonal):
    """Rows of logits, each with I = n (diag(p) − p pᵀ), and W = diag(n p)^(-1/2).

    I is singular, as a row's scores add up to 0. For such scores WᵀW acts as its inverse.

    Parameters
    ----------
    diagonal : ndarray of shape (P,)
        n p, the expected counts.
    rows : ndarray of shape (P,)
        The row that each column is in.
    """

    rows: Array = shaped("P")

    @classmethod
    def of(cls, logits: Array, trials: ArrayLike = 1.0) -> Self:
        """Make the operator for the free entries of a block.

        Parameters
        ----------
        logits : ndarray
            The last axis is a row.
        trials : float, or ndarray with one for each row
            n.
        """
        free, counts = free_entries(logits, rows=True), softmax(logits, axis=-1)
        counts *= np.asarray(trials)[..., None]
        return cls(counts[free], np.flatnonzero(free) // logits.shape[-1])

    def to_dense(self) -> Array:
        same = (self.rows == self.rows[:, None]) * self.diagonal
        probabilities = same / np.maximum(same.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        return np.diag(self.diagonal) - self.diagonal[:, None] * probabilities


def free_entries(block: Array, *, rows: bool) -> Array:
    """Those that have a column: no structural zero, nor the only outcome of a row of logits."""
    free = np.asarray(block > -np.inf)
    return free & (free.sum(axis=-1, keepdims=True) > 1) if rows else free


@declared("Roots")
class Roots(Information):
    """Blocks of equal size, each given by its W.

    Parameters
    ----------
    roots : ndarray of shape (K, D, D)
    """

    roots: Finite = shaped("K", "D", "D")

    def __len__(self) -> int:
        return self.roots[..., 0].size

    def whiten(self, scores: Array) -> Array:
        blocks = scores.reshape(-1, *self.roots.shape[:2]).swapaxes(0, 1)
        return (blocks @ self.roots.mT).swapaxes(0, 1).reshape(scores.shape)

    def pull_back(self, weights: Array) -> Array:
        return (weights.reshape(len(self.roots), 1, -1) @ self.roots).ravel()

    def to_dense(self) -> Array:
        inverses = np.linalg.inv(self.roots)
        return block_diag(*inverses @ inverses.mT)


@declared("Kronecker")
class Kronecker(Information):
    """The information ½ Σ⁻¹ ⊗ Σ⁻¹ of full covariances Σ = L Lᵀ, in the coordinates of "scales".

    The score of n observations with scatter S is the lower triangle G of L⁻ᵀ M, where
    M = L⁻¹ (S − n Σ) L⁻ᵀ. The lower triangle of Lᵀ G is that of M. The result is the lower triangle
    of Q M Qᵀ, with its diagonal divided by √2, so all the work is on (D, D) matrices.

    Parameters
    ----------
    factors : ndarray of shape (K, D, D)
        Each L.
    rotations : ndarray of shape (K, D, D)
        Each Q, orthogonal. The kernel does not depend on it, but a power of the entries does.
    """

    factors: Finite = shaped("K", "D", "D")
    rotations: Finite = shaped("K", "D", "D")

    def __len__(self) -> int:
        n_states, size, _ = self.factors.shape
        return n_states * size * (size + 1) // 2

    def _check_state(self) -> None:
        require_match((self._diagonal > 0).all(), "a factor is singular")

    @property
    def _diagonal(self) -> Array:
        return np.diagonal(self.factors, axis1=1, axis2=2)

    def _triangles(self, vectors: Array, divisor: Array | float) -> Array:
        """(n, K, D, D) lower triangles from vectors, with their diagonals divided."""
        n_states, size, _ = self.factors.shape
        vectors = vectors.reshape(-1, n_states, size * (size + 1) // 2)
        matrices = np.zeros((len(vectors), n_states, size, size))
        for row in range(size):
            first = row * (row + 1) // 2
            matrices[..., row, : row + 1] = vectors[..., first : first + row + 1]
        matrices[..., range(size), range(size)] /= divisor
        return matrices

    def _vectors(self, matrices: Array, divisor: Array | float) -> Array:
        size = matrices.shape[-1]
        matrices[..., range(size), range(size)] /= divisor
        return np.concatenate([matrices[..., row, : row + 1] for row in range(size)], axis=-1)

    def whiten(self, scores: Array) -> Array:
        # M = H + Hᵀ, where H is the lower triangle of Lᵀ G with half its diagonal.
        half = self.factors.mT @ self._triangles(scores, self._diagonal)
        half *= self._halving()
        turned = self.rotations @ half @ self.rotations.mT
        return self._vectors(turned + turned.mT, np.sqrt(2)).reshape(scores.shape)

    def pull_back(self, weights: Array) -> Array:
        lower = self._triangles(weights, np.sqrt(2))
        half = self.rotations.mT @ (lower + lower.mT) @ self.rotations * self._halving()
        return self._vectors(self.factors @ half, self._diagonal).ravel()

    def _halving(self) -> Array:
        size = self.factors.shape[-1]
        return np.tri(size) - np.eye(size) / 2

    def to_dense(self) -> Array:
        inverse = np.linalg.inv(self.whiten(np.eye(len(self))))
        return inverse.T @ inverse


def _as_slice(columns: Array) -> slice | Array:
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
    squares: Array | float = 0.0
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
    return Summary(
        np.concatenate(held or [np.atleast_2d(np.sqrt(squares))], dtype=np.float64), n_items
    )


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
