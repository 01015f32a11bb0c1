"""Von Mises emissions."""

from dataclasses import KW_ONLY

import numpy as np
from scipy.special import i0e, i1e

from .._utils.declared import declared
from .._utils.rules import Positive
from .._utils.types import Array, Theta
from .independent import IndependentChannels

_CONCENTRATIONS = 1e-6, 1e6
# A whole turn, with room for rounding to a few digits.
_TURN = 6.3


def _resultant(kappa: Array) -> Array:
    """A(κ) = E cos(x − μ) = I₁(κ) / I₀(κ)"""
    return i1e(kappa) / i0e(kappa)


def _cosine_variance(kappa: Array) -> Array:
    """A′(κ) = 1 − A / κ − A²"""
    return 1 - _resultant(kappa) * (1 / kappa + _resultant(kappa))


@declared("VonMises")
class VonMises(IndependentChannels):
    """An independent angle in radians in each channel.

    The blocks are "means" and "concentrations" (log κ).

    Parameters
    ----------
    prior : float
        The number of pseudo-observations that are spread evenly around the circle.
    allow_nan : bool
        Treat NaN as a missing value, and marginalise it.
    """

    support = "An angle is in radians, between −2π and 2π."

    _: KW_ONLY
    prior: Positive = 0.01

    def outside_support(self, values: Array) -> Array:
        return np.abs(values) > _TURN

    def initial(self, n_states: int) -> Theta:
        size = n_states, self.n_channels_
        return {"means": np.zeros(size), "concentrations": np.zeros(size)}

    def cluster_space(self, values: Array) -> Array:
        return np.hstack([np.cos(values), np.sin(values)])

    def log_probability(self, theta: Theta, values: Array) -> Array:
        # log p = Σ_d (κ cos(x − μ) − log 2π I₀(κ))
        means, kappa = theta["means"], np.exp(theta["concentrations"])
        table = np.cos(values) @ (kappa * np.cos(means)).T
        table += np.sin(values) @ (kappa * np.sin(means)).T
        return table - (kappa + np.log(2 * np.pi * i0e(kappa))).sum(axis=1)

    def statistics(self, theta: Theta, values: Array, posteriors: Array) -> Theta:
        cosines, sines = posteriors.T @ np.cos(values), posteriors.T @ np.sin(values)
        return {"steps": posteriors.sum(axis=0)[:, None], "cosines": cosines, "sines": sines}

    def gradient(self, theta: Theta, statistics: Theta) -> Theta:
        # ∂μ = κ Σ γ sin(x − μ),  ∂ log κ = κ Σ γ (cos(x − μ) − A)
        kappa = np.exp(theta["concentrations"])
        turned = (statistics["cosines"] + 1j * statistics["sines"]) * np.exp(-1j * theta["means"])
        excess = turned.real - statistics["steps"] * _resultant(kappa)
        return {"means": kappa * turned.imag, "concentrations": kappa * excess}

    def maximize(self, theta: Theta, statistics: Theta) -> Theta:
        total = statistics["cosines"] + 1j * statistics["sines"]
        mean = total / (statistics["steps"] + self.prior)
        length = np.clip(np.abs(mean), *_resultant(np.array(_CONCENTRATIONS)))
        # Newton's method on A(κ) = length, from an approximation that is within 7%.
        kappa = length * (2 - length**2) / (1 - length**2)
        for _ in range(4):
            kappa -= (_resultant(kappa) - length) / _cosine_variance(kappa)
        return {"means": np.angle(mean), "concentrations": np.log(kappa)}

    def draw(self, theta: Theta, states: Array, rng: np.random.Generator) -> Array:
        return rng.vonmises(theta["means"][states], np.exp(theta["concentrations"])[states])

    def information(self, theta: Theta) -> Theta:
        kappa = np.exp(theta["concentrations"])
        concentrations = kappa**2 * _cosine_variance(kappa)
        return {"means": kappa * _resultant(kappa), "concentrations": concentrations}

    def views(self, theta: Theta) -> Theta:
        return {"means_": theta["means"], "concentrations_": np.exp(theta["concentrations"])}

    def units(self, theta: Theta) -> Theta:
        spread = np.minimum(np.exp(-0.5 * theta["concentrations"]), 1)
        return {"means": spread, "concentrations": np.array(1.0)}
