"""Multinomial emissions."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from .._utils.declared import declared, learned
from .._utils.rules import (
    Positives,
)
from .._utils.types import Array, Theta
from ..information import Simplex
from ..recursions.counts import log_softmax, logit_gradient, smoothed_logits, softmax
from .counting import CountEmission, linear_table


@declared("Multinomial")
class Multinomial(CountEmission):
    """A vector of counts at each step, given its total, with the block "emissions" (logits).

    Sampling draws each step's total from `trials_`, the totals seen in training.

    Parameters
    ----------
    pseudocount : float
        Added to every count in the M-step.
    """

    block = "emissions"

    trials_: Array = learned("totals")
    trial_shares_: Positives = learned("totals")

    def learn_priors(self, values: Array) -> None:
        self.learn_trials(values.sum(axis=1))

    def initial(self, n_states: int) -> Theta:
        return {"emissions": np.zeros((n_states, self.n_channels_))}

    def learn_trials(self, totals: Array) -> None:
        """Learn how often each total occurs.

        Parameters
        ----------
        totals : ndarray of int
        """
        self.trials_, counts = np.unique(totals.astype(np.int64), return_counts=True)
        self.trial_shares_ = counts / counts.sum()

    def cluster_space(self, values: Array) -> Array:
        return np.sqrt(values / np.maximum(values.sum(axis=1, keepdims=True), 1))

    def log_probability(self, theta: Theta, values: Array) -> Array:
        # log p = log n! + Σ_v (x log p − log x!)
        orderings = gammaln(values.sum(axis=1) + 1) - gammaln(values + 1).sum(axis=1)
        return linear_table(values, log_softmax(theta["emissions"]), orderings[:, None])

    def batch_gradient(self, theta: Theta, statistics: Theta) -> Theta:
        return {"emissions": logit_gradient(statistics["events"], theta["emissions"])}

    def maximize(self, theta: Theta, statistics: Theta) -> Theta:
        return {
            "emissions": smoothed_logits(statistics["events"], theta["emissions"], self.pseudocount)
        }

    def draw(self, theta: Theta, states: Array, rng: np.random.Generator) -> Array:
        trials = rng.choice(self.trials_, len(states), p=self.trial_shares_)
        return rng.multinomial(trials, softmax(theta["emissions"])[states])

    def information(self, theta: Theta) -> dict[str, Any]:
        return {"emissions": Simplex.of(theta["emissions"], self.trials_ @ self.trial_shares_)}

    def views(self, theta: Theta) -> Theta:
        return {"emissionprob_": softmax(theta["emissions"])}

    @property
    def logit_blocks(self) -> tuple[str, ...]:
        return ("emissions",)
