"""The structures of a Gaussian covariance, each in its own unconstrained coordinates, "scales".

Moments are about the state's mean: n = Σ γ, f = Σ γ r and S = Σ γ r rᵀ with r = x − μ. Where the
covariance is diagonal, so is the S that is kept.
"""

from abc import ABC, abstractmethod
from typing import Any, Literal

import numpy as np
from scipy.linalg.lapack import dtrtri

from .._utils.types import Array
from ..information import Kronecker, Roots
from ..recursions.moments.diagonal import central_moments, quadratic_table
from ..recursions.moments.full import full_moments, whitened_table
from ..recursions.moments.sparse import sparse_moments
from ..recursions.simd import lanes_of
from ..recursions.tables import pad

Moments = tuple[Array, Array, Array]
CovarianceType = Literal["diag", "spherical", "full", "tied"]
LOG_TWO_PI = float(np.log(2 * np.pi))
_LARGE = 32


class Covariance(ABC):
    shared = False

    def estimate(
        self, moments: Moments, shift: Array, variances: Array, prior: float, floor: float
    ) -> Array:
        """The M-step: Σ = (S + κ V) / (n + κ) + floor · V, with V = diag(variances)."""
        scatter, count = self.scatter(moments, shift)
        spread = self.isotropic(variances, len(shift))
        return self.to_scales((scatter + prior * spread) / (count + prior) + floor * spread)

    def shape(self, n_states: int, n_channels: int) -> tuple[int, ...]:
        """Of the scales."""
        return self.to_scales(self.isotropic(np.ones(n_channels), n_states)).shape

    @abstractmethod
    def to_scales(self, covariances: Array) -> Array: ...

    @abstractmethod
    def to_covariances(self, scales: Array) -> Array:
        """In scikit-learn's shapes: (K, D), (K,), (K, D, D) or (D, D)."""

    @abstractmethod
    def isotropic(self, variances: Array, n_states: int) -> Array:
        """The covariances closest to diag(variances) in every state."""

    @abstractmethod
    def factors(self, scales: Array, shape: tuple[int, ...]) -> Array:
        """Each state's Cholesky factor, (K, D, D), where `shape` is (K, D)."""

    @abstractmethod
    def log_density(self, values: Array, means: Array, scales: Array) -> Array:
        """A padded table."""

    @abstractmethod
    def moments(self, values: Array, bounds: Array, posteriors: Array, means: Array) -> Moments: ...

    @abstractmethod
    def gradient(self, scales: Array, moments: Moments) -> tuple[Array, Array]:
        """With respect to the means and the scales."""

    @abstractmethod
    def scatter(self, moments: Moments, shift: Array) -> tuple[Array, Array]:
        """S about the means moved by `shift`, and the n to divide it by, as covariances."""

    @abstractmethod
    def color(self, scales: Array, states: Array, noise: Array) -> Array:
        """Standard normal rows, given the covariance of each row's state."""

    @abstractmethod
    def units(self, scales: Array) -> tuple[Array, Array]:
        """The natural size of a change in the means and in the scales."""

    @abstractmethod
    def information(self, scales: Array, shape: tuple[int, ...]) -> tuple[Any, Any]:
        """Of one observation, for the means and the scales, where `shape` is (K, D)."""

    def channels(self, n_channels: int) -> tuple[Array, Array]:
        """The two channels of each entry along the last axis of the scales."""
        return np.arange(n_channels), np.arange(n_channels)


class DiagonalCovariance(Covariance):
    """Scales are log σ, (K, D)."""

    def log_deviations(self, scales: Array) -> Array:
        """log σ, in a shape that broadcasts to (K, D)."""
        return scales

    def to_scales(self, covariances: Array) -> Array:
        return 0.5 * np.log(covariances)

    def to_covariances(self, scales: Array) -> Array:
        return np.exp(2 * scales)

    def isotropic(self, variances: Array, n_states: int) -> Array:
        return np.tile(variances, (n_states, 1))

    def factors(self, scales: Array, shape: tuple[int, ...]) -> Array:
        return np.exp(self.log_deviations(scales))[..., None] * np.eye(shape[1])

    def log_density(self, values: Array, means: Array, scales: Array) -> Array:
        # log p = −½ Σ_d ((x − μ)² / σ² + log 2πσ²)
        logs = self.log_deviations(scales) + np.zeros(means.shape)
        constants = -(logs + 0.5 * LOG_TWO_PI).sum(axis=1)
        return quadratic_table(values, means, np.exp(-2 * logs), constants)

    def moments(self, values: Array, bounds: Array, posteriors: Array, means: Array) -> Moments:
        sparse = values.dtype == np.float32 and min(means.shape) > lanes_of(np.float32)
        return (sparse_moments if sparse else central_moments)(values, bounds, posteriors, means)

    def gradient(self, scales: Array, moments: Moments) -> tuple[Array, Array]:
        # ∂μ = f / σ²,  ∂ log σ = S / σ² − n
        count, first, second = moments
        precisions = np.exp(-2 * self.log_deviations(scales))
        return first * precisions, second * precisions - count[..., None]

    def scatter(self, moments: Moments, shift: Array) -> tuple[Array, Array]:
        count, first, second = moments
        return np.maximum(second - first * shift, 0), count[:, None]

    def color(self, scales: Array, states: Array, noise: Array) -> Array:
        return noise * np.exp(self.log_deviations(scales))[states]

    def units(self, scales: Array) -> tuple[Array, Array]:
        return np.exp(self.log_deviations(scales)), np.ones(scales.shape)

    def information(self, scales: Array, shape: tuple[int, ...]) -> tuple[Any, Any]:
        # 1 / σ² for a mean, and 2 for a log σ in each channel that shares it
        means = np.broadcast_to(self.units(scales)[0], shape) ** -2
        return means, np.full(scales.shape, 2 * means.size / scales.size)


class Spherical(DiagonalCovariance):
    """Scales are log σ, (K,)."""

    def channels(self, n_channels: int) -> tuple[Array, Array]:
        return np.array(-1), np.array(-1)

    def log_deviations(self, scales: Array) -> Array:
        return scales[:, None]

    def isotropic(self, variances: Array, n_states: int) -> Array:
        return np.full(n_states, variances.mean())

    def gradient(self, scales: Array, moments: Moments) -> tuple[Array, Array]:
        means, by_channel = super().gradient(scales, moments)
        return means, by_channel.sum(axis=-1)

    def scatter(self, moments: Moments, shift: Array) -> tuple[Array, Array]:
        return super().scatter(moments, shift)[0].mean(axis=1), moments[0]


def _triangle(scales: Array) -> tuple[Array, Array]:
    """The row and column of each entry of a packed lower triangle."""
    return np.tril_indices(int(np.sqrt(2 * scales.shape[-1])))


def cholesky_factors(scales: Array) -> Array:
    rows, columns = _triangle(scales)
    factors = np.zeros((*scales.shape[:-1], rows[-1] + 1, rows[-1] + 1))
    factors[..., rows, columns] = scales
    diagonal = np.arange(rows[-1] + 1)
    factors[..., diagonal, diagonal] = np.exp(scales[..., rows == columns])
    return factors


def inverted(factors: Array) -> Array:
    """Each L⁻¹. For large matrices, a call for each is worth an eighth of the arithmetic."""
    if factors.shape[-1] < _LARGE:
        return np.linalg.inv(factors)
    matrices = factors.reshape(-1, *factors.shape[-2:])
    return np.reshape([dtrtri(matrix.T)[0].T for matrix in matrices], factors.shape)


def whiteners(factors: Array) -> tuple[Array, Array]:
    """Each L⁻¹, and the log of each density's constant."""
    logs = np.log(np.diagonal(factors, axis1=1, axis2=2))
    return inverted(factors), -(logs + 0.5 * LOG_TWO_PI).sum(axis=1)


class Full(Covariance):
    """Scales are the lower triangle of L, row by row, with a log diagonal: Σ = L Lᵀ."""

    def channels(self, n_channels: int) -> tuple[Array, Array]:
        return np.tril_indices(n_channels)

    def to_scales(self, covariances: Array) -> Array:
        rows, columns = np.tril_indices(covariances.shape[-1])
        scales = np.linalg.cholesky(covariances)[..., rows, columns]
        scales[..., rows == columns] = np.log(scales[..., rows == columns])
        return scales

    def to_covariances(self, scales: Array) -> Array:
        factors = cholesky_factors(scales)
        return factors @ factors.mT

    def isotropic(self, variances: Array, n_states: int) -> Array:
        return np.tile(np.diag(variances), (n_states, 1, 1))

    def log_density(self, values: Array, means: Array, scales: Array) -> Array:
        # log p = −½ (|L⁻¹ (x − μ)|² + D log 2π) − Σ_d log L_dd
        inverses, constants = whiteners(self.factors(scales, means.shape))
        table = whitened_table(values, means, inverses, constants)
        return table if values.dtype == table.dtype else pad(table, -np.inf, values.dtype)

    def factors(self, scales: Array, shape: tuple[int, ...]) -> Array:
        return np.broadcast_to(cholesky_factors(scales), (*shape, shape[1]))

    def moments(self, values: Array, bounds: Array, posteriors: Array, means: Array) -> Moments:
        sums = full_moments(values, bounds, posteriors, means)
        return sums[..., 0, 0], sums[..., 0, 1:], sums[..., 1:, 1:]

    def gradient(self, scales: Array, moments: Moments) -> tuple[Array, Array]:
        # ∂μ = Σ⁻¹ f,  ∂L = (Σ⁻¹ S − n 1) L⁻ᵀ,  ∂ log L_dd = L_dd ∂L_dd
        count, first, second = moments
        factors = cholesky_factors(scales)
        upper = inverted(factors).mT.copy()
        precisions = upper @ upper.mT
        rows, columns = _triangle(scales)
        by_factor = (precisions @ self._pool(second) @ upper)[..., rows, columns]
        by_factor -= self._pool(count[..., None, None])[..., 0] * upper[..., rows, columns]
        by_factor *= np.where(rows == columns, factors[..., rows, columns], 1)
        return (precisions @ first[..., None])[..., 0], by_factor

    def scatter(self, moments: Moments, shift: Array) -> tuple[Array, Array]:
        count, first, second = moments
        scatter = second - first[:, :, None] * shift[:, None, :]
        return self._pool(scatter), self._pool(count[:, None, None])

    def color(self, scales: Array, states: Array, noise: Array) -> Array:
        colored = np.empty_like(noise)
        for k, factor in enumerate(cholesky_factors(scales)):
            colored[states == k] = noise[states == k] @ factor.T
        return colored

    def units(self, scales: Array) -> tuple[Array, Array]:
        # The deviation of each channel given all the others.
        deviations = 1 / np.linalg.norm(inverted(cholesky_factors(scales)), axis=-2)
        rows, columns = _triangle(scales)
        return deviations, np.where(rows == columns, 1, deviations[..., rows])

    def information(self, scales: Array, shape: tuple[int, ...]) -> tuple[Any, Any]:
        # With C the correlations, W = C^(-1/2) diag(Σ)^(-1/2) whitens in a way that depends on
        # neither the channels' units nor their order. It is Q L⁻¹, for the rotation Q below.
        factors = cholesky_factors(scales).reshape(-1, shape[1], shape[1])
        left, _, right = np.linalg.svd(factors / np.linalg.norm(factors, axis=-1, keepdims=True))
        rotations = left @ right
        roots = np.broadcast_to(rotations @ factors.mT, (*shape, shape[1]))
        return Roots(roots.copy()), Kronecker(factors, rotations)

    def _pool(self, matrices: Array) -> Array:
        return matrices


class Tied(Full):
    """One full covariance for all states."""

    shared = True

    def isotropic(self, variances: Array, n_states: int) -> Array:
        return np.diag(variances)

    def color(self, scales: Array, states: Array, noise: Array) -> Array:
        return noise @ cholesky_factors(scales).T

    def _pool(self, matrices: Array) -> Array:
        return matrices.sum(axis=-3)


STRUCTURES: dict[str, Covariance] = {
    "diag": DiagonalCovariance(),
    "spherical": Spherical(),
    "full": Full(),
    "tied": Tied(),
}
