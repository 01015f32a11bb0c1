"""Gaussian densities and moments of rows in which NaN marks a missing value.

The density is that of the observed channels. The moments are expectations over the missing ones,
so by Fisher's identity the usual gradient and M-step stay exact.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._utils.types import Array
from ..data.batch import span_of
from ..recursions.moments.diagonal import central_moments
from ..recursions.moments.full import full_moments
from ..recursions.tables import pad
from .covariance import LOG_TWO_PI, Covariance, DiagonalCovariance, Moments


def _patterns(values: Array) -> Iterator[tuple[Array, Array]]:
    """Each distinct set of observed channels, with the rows that have it."""
    observed = ~np.isnan(values)
    packed = np.packbits(observed, axis=1)
    kinds = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
    order = np.argsort(kinds, kind="stable")
    for rows in np.split(order, np.cumsum(np.bincount(kinds))[:-1]):
        yield observed[rows[0]], rows


@dataclass
class WithMissing:
    structure: Covariance

    def log_density(self, values: Array, means: Array, scales: Array) -> Array:
        table = np.zeros((len(values), len(means)))
        if isinstance(self.structure, DiagonalCovariance):
            logs = self.structure.log_deviations(scales) + np.zeros(means.shape)
            for k, (mean, log) in enumerate(zip(means, logs, strict=True)):
                terms = ((values - mean) * np.exp(-log)) ** 2 + 2 * log + LOG_TWO_PI
                table[:, k] = -0.5 * np.nansum(terms, axis=1)
            return pad(table, -np.inf)
        covariances = self.structure.to_covariances(scales)
        for seen, rows in _patterns(values):
            if seen.any():
                marginal = self.structure.to_scales(covariances[..., seen, :][..., seen])
                logs = self.structure.log_density(values[rows][:, seen], means[:, seen], marginal)
                table[rows] = logs[:, : len(means)]
        return pad(table, -np.inf)

    def moments(
        self, values: Array, bounds: Array, posteriors: Array, means: Array, scales: Array
    ) -> Moments:
        if isinstance(self.structure, DiagonalCovariance):
            return self._diagonal_moments(values, bounds, posteriors, means, scales)
        n_states, size = means.shape
        covariances = np.broadcast_to(self.structure.to_covariances(scales), (n_states, size, size))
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

    def _diagonal_moments(
        self, values: Array, bounds: Array, posteriors: Array, means: Array, scales: Array
    ) -> Moments:
        """A missing value has E r = 0 and E r² = σ²."""
        gaps = np.isnan(values)
        count, missed, _ = central_moments(gaps * 1.0, bounds, posteriors, np.zeros(means.shape))
        first, second = np.empty((2, *missed.shape))
        for d in range(values.shape[1]):
            seen = posteriors * ~gaps[:, d, None]
            column = np.where(gaps[:, [d]], means[0, d], values[:, [d]])
            _, first[..., [d]], second[..., [d]] = central_moments(
                column, bounds, seen, means[:, [d]]
            )
        variances = self.structure.to_covariances(scales).reshape(len(means), -1)
        return count, first, second + missed * variances
