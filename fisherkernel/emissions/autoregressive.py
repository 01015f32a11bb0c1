"""Autoregressive Gaussian emissions."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from .._utils.declared import declared, learned
from .._utils.rules import (
    Count,
    Finite,
    Positive,
    Positives,
)
from .._utils.types import Array, Theta
from ..data.batch import Batch, running_total
from ..data.collection import ItemError, Items
from ..recursions.moments.full import full_moments, whitened_table
from ..recursions.tables import widened
from .base import BatchEmission
from .covariance import (
    STRUCTURES,
    Covariance,
    CovarianceType,
    DiagonalCovariance,
    Moments,
    inverted,
    whiteners,
)
from .scales import channel_scales


@declared("Autoregressive")
class Autoregressive(BatchEmission):
    """In state k, x_t = μ_k + Σ_l A_kl (x_{t-l} − c) + noise, where c is the training mean.

    The blocks are "means", "coefficients" (K, D, order · D; the latest step first) and "scales".
    Before a sequence begins, its past is taken to be c.

    Parameters
    ----------
    order : int
        The number of earlier steps.
    covariance_type, prior, variance_floor
        As in `Gaussian`, for the noise. `prior` also pulls the coefficients toward 0.
    allow_nan : bool
        Treat NaN as missing. A step emits nothing if it, or one of the `order` steps before it, has
        a missing value; the chain runs on through the gap.
    """

    order: Count = 1
    covariance_type: CovarianceType = "diag"
    _: KW_ONLY
    prior: Positive = 0.01
    variance_floor: Positive = 1e-6
    allow_nan: bool = False

    center_: Finite = learned("D")
    variances_: Positives = learned("D")

    @property
    def structure(self) -> Covariance:
        return STRUCTURES[self.covariance_type]

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        size = n_states, self.n_channels_
        past = self.order * self.n_channels_
        return {"means": size, "coefficients": (*size, past), "scales": self.structure.shape(*size)}

    def channels(self, theta: Theta) -> dict[str, tuple[Array, Array]]:
        each, scales = np.arange(self.n_channels_), self.structure.channels(self.n_channels_)
        coefficients = each[:, None], np.tile(each, self.order)
        return {"means": (each, each), "coefficients": coefficients, "scales": scales}

    def pack(self, items: Items, dtype: Any = np.float64) -> Batch:
        # Each row is the past, with NaN for steps before the sequence, and then x_t.
        batch = super().pack(items)
        positions = batch.positions()[:, None]
        shifted = [batch.shifted(lag) for lag in range(1, self.order + 1)]
        past = [np.where(positions < lag, np.nan, own) for lag, own in enumerate(shifted, 1)]
        rows = np.hstack([*past, batch.values])
        if self.allow_nan:
            # Filling a gap would let the amount of missing data pass for a change in the dynamics.
            silent = np.isnan(np.hstack([*shifted, batch.values])).any(axis=1)
            rows[silent] = np.nan
            heard = np.diff(running_total(~silent)[batch.bounds])
            if (unheard := (heard == 0) & (np.diff(batch.bounds) > 0)).any():
                raise ItemError(
                    unheard.argmax(), f"has no {self.order + 1} steps in a row without NaN."
                )
        return batch.with_values(rows)

    def observed_fractions(self, values: Array) -> Array:
        return 1.0 - np.isnan(values[:, -1])

    def learn_priors(self, values: Array) -> None:
        # c is part of the density, so it is learned once and a restart leaves it.
        if not hasattr(self, "center_"):
            self.center_, self.variances_ = channel_scales(values[:, -self.n_channels_ :])

    def initial(self, n_states: int) -> Theta:
        size = self.n_channels_
        return {
            "means": np.tile(self.center_, (n_states, 1)),
            "coefficients": np.zeros((n_states, size, self.order * size)),
            "scales": self.structure.to_scales(self.structure.isotropic(self.variances_, n_states)),
        }

    def cluster_space(self, values: Array) -> Array:
        present = values[:, -self.n_channels_ :]
        return np.nan_to_num((present - self.center_) / np.sqrt(self.variances_))

    def _joint(self, theta: Theta, values: Array) -> tuple[Array, Array, Array]:
        """Rows v, and each state's m and B such that its residual is r = B (v − m)."""
        n_states, size = theta["means"].shape
        centres = np.tile(self.center_, (n_states, self.order + 1))
        rows = np.where(np.isnan(values), centres[0], values)
        centres[:, -size:] = theta["means"]
        identities = np.broadcast_to(np.eye(size), (n_states, size, size))
        return rows, centres, np.concatenate([-theta["coefficients"], identities], axis=-1)

    def _factors(self, theta: Theta) -> Array:
        return self.structure.factors(theta["scales"], theta["means"].shape)

    def log_probability(self, theta: Theta, values: Array) -> Array:
        rows, centres, residual = self._joint(theta, values)
        inverses, constants = whiteners(self._factors(theta))
        table = whitened_table(rows, centres, inverses @ residual, constants)[:, : len(centres)]
        if self.allow_nan:
            table[np.isnan(values[:, -1])] = 0
        return table

    def batch_statistics(
        self, theta: Theta, values: Array, posteriors: Array, bounds: Array
    ) -> Theta:
        # With residuals r and regressors h = [1, past − c]: Σ γ h hᵀ, Σ γ r hᵀ and Σ γ r rᵀ.
        if self.allow_nan:
            posteriors = posteriors * ~np.isnan(values[:, -1:])
        rows, centres, residual = self._joint(theta, values)
        sums, cut = full_moments(rows, bounds, widened(posteriors, 0.0), centres), -self.n_channels_
        crossed = residual @ sums[..., 1:, :]
        squares = crossed[..., 1:] @ residual.mT
        return {"hh": sums[..., :cut, :cut], "rh": crossed[..., :cut], "rr": squares}

    def _moments(self, statistics: Theta, scatter: Array) -> Moments:
        if isinstance(self.structure, DiagonalCovariance):
            scatter = np.diagonal(scatter, axis1=-2, axis2=-1)
        return statistics["hh"][..., 0, 0], statistics["rh"][..., 0], scatter

    def batch_gradient(self, theta: Theta, statistics: Theta) -> Theta:
        moments = self._moments(statistics, statistics["rr"])
        means, scales = self.structure.gradient(theta["scales"], moments)
        # ∂A = Σ⁻¹ Σ γ r hᵀ
        inverses = inverted(self._factors(theta))
        coefficients = inverses.mT @ (inverses @ statistics["rh"][..., 1:])
        return {"means": means, "coefficients": coefficients, "scales": scales}

    def maximize(self, theta: Theta, statistics: Theta) -> Theta:
        # Ridge regression of the residuals: Δ (Σ γ h hᵀ + Λ) = Σ γ r hᵀ − [0, A] Λ
        penalty = np.r_[1e-12, self.prior * np.tile(self.variances_, self.order)]
        pull = np.pad(theta["coefficients"], [(0, 0), (0, 0), (1, 0)]) * penalty
        change = np.linalg.solve(
            statistics["hh"] + np.diag(penalty), (statistics["rh"] - pull).mT
        ).mT
        explained = change @ statistics["rh"].mT
        left = statistics["rr"] - explained - explained.mT + change @ statistics["hh"] @ change.mT
        moments, unmoved = self._moments(statistics, left), np.zeros(theta["means"].shape)
        return {
            "means": theta["means"] + change[..., 0],
            "coefficients": theta["coefficients"] + change[..., 1:],
            "scales": self.structure.estimate(
                moments, unmoved, self.variances_, self.prior, self.variance_floor
            ),
        }

    def sample(
        self, theta: Theta, states: Array, offsets: Array, rng: np.random.Generator
    ) -> list[Any]:
        noise = rng.standard_normal((len(states), self.n_channels_))
        values = theta["means"][states] + self.structure.color(theta["scales"], states, noise)
        lengths = np.diff(offsets)
        for position in range(1, lengths.max()):
            rows = offsets[:-1][lengths > position] + position
            past = np.hstack(
                [
                    values[rows - lag] - self.center_
                    for lag in range(1, min(position, self.order) + 1)
                ]
            )
            coefficients = theta["coefficients"][states[rows], :, : past.shape[1]]
            values[rows] += np.einsum("ndl,nl->nd", coefficients, past)
        return np.split(values, offsets[1:-1])

    def views(self, theta: Theta) -> Theta:
        covariances = self.structure.to_covariances(theta["scales"])
        coefficients = theta["coefficients"]
        return {
            "means_": theta["means"],
            "coefficients_": coefficients,
            "covariances_": covariances,
        }

    def units(self, theta: Theta) -> Theta:
        means, scales = self.structure.units(theta["scales"])
        means = np.broadcast_to(means, theta["means"].shape)
        coefficients = means[..., None] / np.sqrt(np.tile(self.variances_, self.order))
        return {"means": means, "coefficients": coefficients, "scales": scales}

    def shared_blocks(self) -> tuple[str, ...]:
        return ("scales",) if self.structure.shared else ()
