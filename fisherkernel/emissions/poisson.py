"""Poisson emissions."""

import numpy as np
from scipy.special import gammaln

from .._utils.declared import declared, learned
from .._utils.rules import Positives
from .._utils.types import Array, Theta
from .counting import BaseCountEmission, linear_table, mean_rates
from .independent import IndependentChannels


@declared("Poisson")
class Poisson(IndependentChannels, BaseCountEmission):
    """Independent Poisson counts in each channel, with the block "rates" (log λ).

    Parameters
    ----------
    pseudocount : float
        The number of pseudo-observations that pull each rate toward its channel's mean.
    allow_nan : bool
        Treat NaN as a missing value, and marginalise it.
    """

    mean_rates_: Positives = learned("D", optional=True)

    @property
    def count_statistic(self) -> str | None:  # type: ignore[override]
        """With `allow_nan`, each channel counts its own steps, and none of them is Σ γ."""
        return None if self.allow_nan else "steps"

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        return {"rates": (n_states, self.n_channels_)}

    def learn_priors(self, values: Array) -> None:
        self.mean_rates_ = mean_rates(values)

    def initial(self, n_states: int) -> Theta:
        return {"rates": np.tile(np.log(self.mean_rates_), (n_states, 1))}

    def cluster_space(self, values: Array) -> Array:
        return np.sqrt(values)

    def log_probability(self, theta: Theta, values: Array) -> Array:
        # log p = Σ_d (x log λ − λ − log x!)
        factorials = gammaln(values + 1).sum(axis=1, keepdims=True)
        constants = -np.exp(theta["rates"]).sum(axis=1) - factorials
        return linear_table(values, theta["rates"], constants)

    def batch_gradient(self, theta: Theta, statistics: Theta) -> Theta:
        # ∂ log λ = Σ γ (x − λ)
        expected = np.atleast_3d(statistics["steps"]) * np.exp(theta["rates"])
        return {"rates": statistics["events"] - expected}

    def maximize(self, theta: Theta, statistics: Theta) -> Theta:
        events = statistics["events"] + self.pseudocount * self.mean_rates_
        steps = statistics["steps"].reshape(len(events), -1)
        return {"rates": np.log(events / (steps + self.pseudocount))}

    def draw(self, theta: Theta, states: Array, rng: np.random.Generator) -> Array:
        return rng.poisson(np.exp(theta["rates"])[states])

    def information(self, theta: Theta) -> Theta:
        return {"rates": np.exp(theta["rates"])}

    def units(self, theta: Theta) -> Theta:
        return {"rates": np.array(1.0)}

    def views(self, theta: Theta) -> Theta:
        return {"lambdas_": np.exp(theta["rates"])}
