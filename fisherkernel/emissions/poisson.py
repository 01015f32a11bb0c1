"""Poisson emissions."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from .._utils.declared import declared, learned
from .._utils.rules import (
    Positives,
)
from .._utils.types import Array, Theta
from ..data.batch import Batch
from ..recursions.tables import LogTable
from .counting import CountEmission, linear_table


@declared("Poisson")
class Poisson(CountEmission):
    """Independent Poisson counts in each channel, with the block "rates" (log λ).

    Parameters
    ----------
    pseudocount : float
        The number of pseudo-observations that pull each rate toward its channel's mean.
    """

    block = "rates"

    mean_rates_: Positives = learned("D", optional=True)

    def learn_priors(self, values: Array) -> None:
        # Half an event keeps the rate of a silent channel above zero.
        self.mean_rates_ = (values.sum(axis=0) + 0.5) / len(values)

    def _common_start(self, n_states: int) -> Theta:
        return {"rates": np.tile(np.log(self.mean_rates_), (n_states, 1))}

    def _cluster_space(self, values: Array) -> Array:
        return np.sqrt(values)

    def log_probability(self, theta: Theta, batch: Batch) -> LogTable:
        # log p = Σ_d (x log λ − λ − log x!)
        factorials = gammaln(batch.values + 1).sum(axis=1, keepdims=True)
        constants = -np.exp(theta["rates"]).sum(axis=1) - factorials
        return linear_table(batch.values, theta["rates"], constants)

    def gradient(self, theta: Theta, statistics: Theta) -> Theta:
        # ∂ log λ = Σ γ (x − λ)
        expected = statistics["steps"][..., None] * np.exp(theta["rates"])
        return {"rates": statistics["events"] - expected}

    def maximize(self, theta: Theta, totals: Theta) -> Theta:
        events = totals["events"] + self.pseudocount * self.mean_rates_
        return {"rates": np.log(events / (totals["steps"][:, None] + self.pseudocount))}

    def sample(
        self, theta: Theta, states: Array, offsets: Array, rng: np.random.Generator
    ) -> list[Any]:
        return np.split(rng.poisson(np.exp(theta["rates"])[states]), offsets[1:-1])

    def views(self, theta: Theta) -> Theta:
        return {"lambdas_": np.exp(theta["rates"])}
