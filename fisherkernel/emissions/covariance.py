"""The structures of a Gaussian covariance, each in its own unconstrained coordinates, "scales".

Moments are about the state's mean: n = Σ γ, f = Σ γ r and S = Σ γ r rᵀ with r = x − μ. Where the
covariance is diagonal, so is the S that is kept.

Where NaN marks a missing value, the density is that of the observed channels. The moments are
expectations over the missing ones, so by Fisher's identity the gradient and M-step stay exact.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.linalg.lapack import dtrtri

from .._utils.memo import remembered
from .._utils.types import Array
from ..data.batch import span_of
from ..information import Information, Kronecker, Roots
from ..recursions.moments.diagonal import central_moments, quadratic_table
from ..recursions.moments.full import full_moments, whitened_table
from ..recursions.moments.sparse import sparse_moments
from ..recursions.simd import lanes_of
from ..recursions.tables import pad
from .scales import regularised

Moments = tuple[Array, Array, Array]
# Of the means and of the scales: each a diagonal, or an operator.
Informations = tuple[Array | Information, Array | Information]
CovarianceType = Literal["diag", "spherical", "full", "tied"]
_LOG_TWO_PI = float(np.log(2 * np.pi))
_LARGE = 32


class Covariance(ABC):
    shared = False

    def estimate(
        self,
        moments: Moments,
        shift: Array,
        means: Array,
        variances: Array,
        prior: float,
        floor: float,
    ) -> Array:
        """The M-step, once the means have moved by `shift` to `means`."""
        scatter, count = self.scatter(moments, shift)
        spread = self.isotropic(variances, len(means))
        means_differ = self.isotropic(np.ptp(means, axis=0), len(means)) > 0
        return self.to_scales(regularised(scatter, count, spread, means_differ, prior, floor))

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
    def marginal_log_density(self, values: Array, means: Array, scales: Array) -> Array:
        """`log_density`, for rows with NaN."""

    @abstractmethod
    def moments(self, values: Array, bounds: Array, posteriors: Array, means: Array) -> Moments: ...

    @abstractmethod
    def expected_moments(
        self, values: Array, bounds: Array, posteriors: Array, means: Array, scales: Array
    ) -> Moments:
        """`moments`, for rows with NaN."""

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
    def information(self, scales: Array, shape: tuple[int, ...]) -> Informations:
        """Of one observation, for the means and the scales, where `shape` is (K, D)."""

    def channels(self, n_channels: int) -> tuple[Array, Array]:
        """The two channels of each entry along the last axis of the scales."""
        return np.arange(n_channels), np.arange(n_channels)

    def axis_labels(self, n_channels: int) -> dict[str, dict[int, list[str]]]:
        return {}

    def kept(self, matrices: Array) -> Array:
        """The part of each S that the moments hold."""
        return matrices


@remembered
def _precisions(log_deviations: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """1 / σ² and the constants in log p = −½ Σ_d ((x − μ)² / σ² + log 2πσ²)."""
    logs = log_deviations + np.zeros(shape)
    return np.exp(-2 * logs), -(logs + 0.5 * _LOG_TWO_PI).sum(axis=1)


class DiagonalCovariance(Covariance):
    """Scales are log σ, (K, D)."""

    def log_deviations(self, scales: Array) -> Array:
        """log σ, in a shape that broadcasts to (K, D)."""
        return scales

    def kept(self, matrices: Array) -> Array:
        return np.diagonal(matrices, axis1=-2, axis2=-1)

    def to_scales(self, covariances: Array) -> Array:
        return 0.5 * np.log(covariances)

    def to_covariances(self, scales: Array) -> Array:
        return np.exp(2 * scales)

    def isotropic(self, variances: Array, n_states: int) -> Array:
        return np.tile(variances, (n_states, 1))

    def factors(self, scales: Array, shape: tuple[int, ...]) -> Array:
        return np.exp(self.log_deviations(scales))[..., None] * np.eye(shape[1])

    def log_density(self, values: Array, means: Array, scales: Array) -> Array:
        precisions, constants = _precisions(self.log_deviations(scales), means.shape)
        return quadratic_table(values, means, precisions, constants)

    def marginal_log_density(self, values: Array, means: Array, scales: Array) -> Array:
        table = np.zeros((len(values), len(means)))
        logs = self.log_deviations(scales) + np.zeros(means.shape)
        for k, (mean, log) in enumerate(zip(means, logs, strict=True)):
            terms = ((values - mean) * np.exp(-log)) ** 2 + 2 * log + _LOG_TWO_PI
            table[:, k] = -0.5 * np.nansum(terms, axis=1)
        return pad(table, -np.inf)

    def moments(self, values: Array, bounds: Array, posteriors: Array, means: Array) -> Moments:
        sparse = values.dtype == np.float32 and min(means.shape) > lanes_of(np.float32)
        return (sparse_moments if sparse else central_moments)(values, bounds, posteriors, means)

    def expected_moments(
        self, values: Array, bounds: Array, posteriors: Array, means: Array, scales: Array
    ) -> Moments:
        # A missing value has E r = 0 and E r² = σ².
        gaps = np.isnan(values)
        count, missed, _ = central_moments(gaps * 1.0, bounds, posteriors, np.zeros(means.shape))
        first, second = np.empty((2, *missed.shape))
        for d in range(values.shape[1]):
            seen = posteriors * ~gaps[:, d, None]
            column = np.where(gaps[:, [d]], means[0, d], values[:, [d]])
            _, first[..., [d]], second[..., [d]] = central_moments(
                column, bounds, seen, means[:, [d]]
            )
        variances = self.to_covariances(scales).reshape(len(means), -1)
        return count, first, second + missed * variances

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

    def information(self, scales: Array, shape: tuple[int, ...]) -> Informations:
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


_lower_indices = lru_cache(np.tril_indices)


def _triangle(scales: Array) -> tuple[Array, Array]:
    """The row and column of each entry of a packed lower triangle."""
    return _lower_indices(math.isqrt(2 * scales.shape[-1]))


def _cholesky_factors(scales: Array) -> Array:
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
    return inverted(factors), -(logs + 0.5 * _LOG_TWO_PI).sum(axis=1)


@remembered
def _state_whiteners(
    scales: Array, structure: Covariance, shape: tuple[int, ...]
) -> tuple[Array, Array]:
    return whiteners(structure.factors(scales, shape))


@remembered
def _gradient_forms(scales: Array) -> tuple[Array, ...]:
    """Σ⁻¹ and L⁻ᵀ; and for each scale its flat place in L, ∂L / ∂scale, and whether it is a log."""
    factors, (rows, columns) = _cholesky_factors(scales), _triangle(scales)
    upper, logs = inverted(factors).mT.copy(), rows == columns
    slopes = np.where(logs, factors[..., rows, columns], 1)
    return upper @ upper.mT, upper, rows * factors.shape[-1] + columns, slopes, logs * 1.0


def _patterns(values: Array) -> Iterator[tuple[Array, Array]]:
    """Each distinct set of observed channels, with the rows that have it."""
    observed = ~np.isnan(values)
    packed = np.packbits(observed, axis=1)
    kinds = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
    order = np.argsort(kinds, kind="stable")
    for rows in np.split(order, np.cumsum(np.bincount(kinds))[:-1]):
        yield observed[rows[0]], rows


class Full(Covariance):
    """Scales are the lower triangle of L, row by row, with a log diagonal: Σ = L Lᵀ."""

    def channels(self, n_channels: int) -> tuple[Array, Array]:
        return np.tril_indices(n_channels)

    def axis_labels(self, n_channels: int) -> dict[str, dict[int, list[str]]]:
        entries = zip(*self.channels(n_channels), strict=True)
        return {"scales": {-1: [f"{row},{column}" for row, column in entries]}}

    def to_scales(self, covariances: Array) -> Array:
        rows, columns = _lower_indices(covariances.shape[-1])
        scales = np.linalg.cholesky(covariances)[..., rows, columns]
        scales[..., rows == columns] = np.log(scales[..., rows == columns])
        return scales

    def to_covariances(self, scales: Array) -> Array:
        factors = _cholesky_factors(scales)
        return factors @ factors.mT

    def isotropic(self, variances: Array, n_states: int) -> Array:
        return np.tile(np.diag(variances), (n_states, 1, 1))

    def log_density(self, values: Array, means: Array, scales: Array) -> Array:
        # log p = −½ (|L⁻¹ (x − μ)|² + D log 2π) − Σ_d log L_dd
        table = whitened_table(values, means, *_state_whiteners(scales, self, means.shape))
        return table if values.dtype == table.dtype else pad(table, -np.inf, values.dtype)

    def marginal_log_density(self, values: Array, means: Array, scales: Array) -> Array:
        table = np.zeros((len(values), len(means)))
        covariances = self.to_covariances(scales)
        for seen, rows in _patterns(values):
            if seen.any():
                marginal = self.to_scales(covariances[..., seen, :][..., seen])
                logs = self.log_density(values[rows][:, seen], means[:, seen], marginal)
                table[rows] = logs[:, : len(means)]
        return pad(table, -np.inf)

    def factors(self, scales: Array, shape: tuple[int, ...]) -> Array:
        return np.broadcast_to(_cholesky_factors(scales), (*shape, shape[1]))

    def moments(self, values: Array, bounds: Array, posteriors: Array, means: Array) -> Moments:
        sums = full_moments(values, bounds, posteriors, means)
        return sums[..., 0, 0], sums[..., 0, 1:], sums[..., 1:, 1:]

    def expected_moments(
        self, values: Array, bounds: Array, posteriors: Array, means: Array, scales: Array
    ) -> Moments:
        n_states, size = means.shape
        covariances = np.broadcast_to(self.to_covariances(scales), (n_states, size, size))
        # Rows of E r for each state: E r = G r_seen with G = Σ_·s Σ_ss⁻¹.
        expected = np.empty((n_states, len(values), size))
        unknown = np.zeros((len(bounds) - 1, n_states, size, size))
        for seen, rows in _patterns(values):
            gains = np.linalg.solve(covariances[:, seen][:, :, seen], covariances[:, seen])
            expected[:, rows] = (values[rows][:, seen] - means[:, None, seen]) @ gains
            # What is left unknown has the covariance Σ − G Σ_s·.
            spread = covariances - gains.mT @ covariances[:, seen]
            owners, firsts = np.unique(span_of(bounds, rows), return_index=True)
            weights = np.add.reduceat(posteriors[rows, :n_states], firsts)
            unknown[owners] += weights[..., None, None] * spread
        origin = np.zeros((1, size))
        products = [
            full_moments(rows, bounds, pad(posteriors[:, [k]], 0.0), origin)
            for k, rows in enumerate(expected)
        ]
        sums = np.concatenate(products, axis=1)
        return sums[..., 0, 0], sums[..., 0, 1:], sums[..., 1:, 1:] + unknown

    def gradient(self, scales: Array, moments: Moments) -> tuple[Array, Array]:
        # ∂μ = Σ⁻¹ f,  ∂L = (Σ⁻¹ S − n 1) L⁻ᵀ,  ∂ log L_dd = L_dd ∂L_dd
        count, first, second = moments
        precisions, upper, places, slopes, logs = _gradient_forms(scales)
        products = precisions @ self._pool(second) @ upper
        by_factor = products.reshape(*products.shape[:-2], -1).take(places, axis=-1) * slopes
        by_factor -= self._pool(count[..., None, None])[..., 0] * logs
        return (precisions @ first[..., None])[..., 0], by_factor

    def scatter(self, moments: Moments, shift: Array) -> tuple[Array, Array]:
        count, first, second = moments
        scatter = second - first[:, :, None] * shift[:, None, :]
        return self._pool(scatter), self._pool(count[:, None, None])

    def color(self, scales: Array, states: Array, noise: Array) -> Array:
        colored = np.empty_like(noise)
        for k, factor in enumerate(_cholesky_factors(scales)):
            colored[states == k] = noise[states == k] @ factor.T
        return colored

    def units(self, scales: Array) -> tuple[Array, Array]:
        # The deviation of each channel given all the others.
        deviations = 1 / np.linalg.norm(inverted(_cholesky_factors(scales)), axis=-2)
        rows, columns = _triangle(scales)
        return deviations, np.where(rows == columns, 1, deviations[..., rows])

    def information(self, scales: Array, shape: tuple[int, ...]) -> Informations:
        # With C the correlations, W = C^(-1/2) diag(Σ)^(-1/2) whitens in a way that depends on
        # neither the channels' units nor their order. It is Q L⁻¹, for the rotation Q below.
        factors = _cholesky_factors(scales).reshape(-1, shape[1], shape[1])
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
        return noise @ _cholesky_factors(scales).T

    def _pool(self, matrices: Array) -> Array:
        return matrices.sum(axis=-3)


STRUCTURES: dict[str, Covariance] = {
    "diag": DiagonalCovariance(),
    "spherical": Spherical(),
    "full": Full(),
    "tied": Tied(),
}
