"""Bernoulli emissions."""

from dataclasses import KW_ONLY

import numpy as np
from scipy.special import expit, log_expit

from .._utils.declared import declared
from .._utils.rules import Positive
from .._utils.types import Array, Theta
from .independent import IndependentChannels


@declared("Bernoulli")
class Bernoulli(IndependentChannels):
    """An independent 0 or 1 in each channel, with the block "logits".

    Parameters
    ----------
    pseudocount : float
        Added to the counts of 0 and of 1 in the M-step.
    allow_nan : bool
        Treat NaN as a missing value, and marginalise it.
    """

    support = "A Bernoulli value is 0 or 1."

    _: KW_ONLY
    pseudocount: Positive = 0.1

    def outside_support(self, values: Array) -> Array:
        return (values != 0) & (values != 1)

    def initial(self, n_states: int) -> Theta:
        return {"logits": np.zeros((n_states, self.n_channels_))}

    def cluster_space(self, values: Array) -> Array:
        return values

    def log_probability(self, theta: Theta, values: Array) -> Array:
        # log p = Σ_d (x logit + log(1 − p))
        return values @ theta["logits"].T + log_expit(-theta["logits"]).sum(axis=1)

    def statistics(self, theta: Theta, values: Array, posteriors: Array) -> Theta:
        return {"ones": posteriors.T @ values, "zeros": posteriors.T @ (1 - values)}

    def gradient(self, theta: Theta, statistics: Theta) -> Theta:
        # ∂ logit = Σ γ (x − p)
        logits = theta["logits"]
        return {"logits": statistics["ones"] * expit(-logits) - statistics["zeros"] * expit(logits)}

    def maximize(self, theta: Theta, statistics: Theta) -> Theta:
        ones, zeros = (statistics[name] + self.pseudocount for name in ("ones", "zeros"))
        return {"logits": np.log(ones / zeros)}

    def draw(self, theta: Theta, states: Array, rng: np.random.Generator) -> Array:
        return rng.binomial(1, expit(theta["logits"])[states])

    def information(self, theta: Theta) -> Theta:
        return {"logits": expit(theta["logits"]) * expit(-theta["logits"])}

    def views(self, theta: Theta) -> Theta:
        return {"probabilities_": expit(theta["logits"])}

    def units(self, theta: Theta) -> Theta:
        return {"logits": np.array(1.0)}
