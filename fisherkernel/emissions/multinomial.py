"""Multinomial emissions."""

import numpy as np
from scipy.special import gammaln

from .._utils.declared import declared, learned
from .._utils.rules import Positives
from .._utils.types import Array, Theta
from ..information import Simplex
from ..recursions.counts import log_softmax, logit_gradient, smoothed_logits, softmax
from .counting import BaseCountEmission, linear_table


def _observed_mass(theta: Theta, values: Array) -> Array:
    """(T, K): the probability of the outcomes that a step observes; 1 where there is none."""
    mass = ~np.isnan(values) @ softmax(theta["emissions"]).T
    return np.where(mass > 0, mass, 1)


@declared("Multinomial")
class Multinomial(BaseCountEmission):
    """A vector of counts at each step, given its total, with the block "emissions" (logits).

    Sampling draws each step's total from `trials_`, the totals seen in training.

    Parameters
    ----------
    pseudocount : float
        Added to every count in the M-step.
    allow_nan : bool
        Treat NaN as a missing count. The other counts of its step are given their own total.
    """

    logit_blocks = ("emissions",)

    trials_: Array = learned("totals")
    trial_fractions_: Positives = learned("totals")

    def learn_priors(self, values: Array) -> None:
        totals = values.sum(axis=1)
        complete = ~np.isnan(totals)
        self.learn_trials(totals[complete] if complete.any() else np.nansum(values, axis=1))

    def initial(self, n_states: int) -> Theta:
        return {"emissions": np.zeros((n_states, self.n_channels_))}

    def learn_trials(self, totals: Array) -> None:
        """Learn how often each total occurs.

        Parameters
        ----------
        totals : ndarray of int
        """
        self.trials_, counts = np.unique(totals.astype(np.int64), return_counts=True)
        self.trial_fractions_ = counts / counts.sum()

    def cluster_space(self, values: Array) -> Array:
        return np.sqrt(values / np.maximum(np.nansum(values, axis=1, keepdims=True), 1))

    def log_probability(self, theta: Theta, values: Array) -> Array:
        # log p = log n! + Σ_v (x log p − log x!)
        counts = np.nan_to_num(values) if self.allow_nan else values
        totals = counts.sum(axis=1)
        orderings = gammaln(totals + 1) - gammaln(counts + 1).sum(axis=1)
        table = linear_table(counts, log_softmax(theta["emissions"]), orderings[:, None])
        if self.allow_nan:
            # The observed outcomes have the probabilities p / P, where P is the sum of their p.
            table -= totals[:, None] * np.log(_observed_mass(theta, values))
        return table

    def batch_statistics(
        self, theta: Theta, values: Array, posteriors: Array, bounds: Array
    ) -> Theta:
        if not self.allow_nan:
            return super().batch_statistics(theta, values, posteriors, bounds)
        # A missing count has the expectation n p / P, which keeps the gradient and EM exact.
        counts = np.nan_to_num(values)
        trials = counts.sum(axis=1, keepdims=True) / _observed_mass(theta, values)
        statistics = super().batch_statistics(theta, counts, posteriors, bounds)
        gaps = super().batch_statistics(theta, np.isnan(values) * 1.0, posteriors * trials, bounds)
        expected = gaps["events"] * softmax(theta["emissions"])
        return statistics | {"events": statistics["events"] + expected}

    def batch_gradient(self, theta: Theta, statistics: Theta) -> Theta:
        return {"emissions": logit_gradient(statistics["events"], theta["emissions"])}

    def maximize(self, theta: Theta, statistics: Theta) -> Theta:
        logits = smoothed_logits(statistics["events"], theta["emissions"], self.pseudocount)
        return {"emissions": logits}

    def draw(self, theta: Theta, states: Array, rng: np.random.Generator) -> Array:
        trials = rng.choice(self.trials_, len(states), p=self.trial_fractions_)
        return rng.multinomial(trials, softmax(theta["emissions"])[states])

    def information(self, theta: Theta) -> dict[str, Simplex]:
        return {"emissions": Simplex.of(theta["emissions"], self.trials_ @ self.trial_fractions_)}

    def views(self, theta: Theta) -> Theta:
        return {"emissionprob_": softmax(theta["emissions"])}
