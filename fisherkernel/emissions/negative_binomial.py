"""Negative binomial emissions."""

from collections.abc import Iterator
from dataclasses import KW_ONLY

import numpy as np
from scipy.special import betaln, digamma

from .._utils.declared import declared, learned
from .._utils.rules import Positive, Positives
from .._utils.types import Array, Theta
from .counting import mean_rates
from .independent import IndependentChannels

# The shape r stays below this many times 1 + λ, where the family is Poisson in all but name.
_LARGEST_SHAPE = 1e4
_SMALLEST_SHAPE = 1e-4
_TAIL = 1e-13
_BINS = 4096


def _by_channel(theta: Theta, values: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
    """A channel's distinct counts as a column, each row's place among them, and each λ and r."""
    rates, shapes = np.exp(theta["rates"]).T, np.exp(theta["shapes"]).T
    for column, rate, shape in zip(values.T, rates, shapes, strict=True):
        counts, places = np.unique(column, return_inverse=True)
        yield counts[:, None], places, rate, shape


def _shape_score(x: Array, rate: Array | float, r: Array | float) -> Array:
    """∂ log r = r (ψ(x + r) − ψ(r) − log(1 + λ / r) + (λ − x) / (r + λ))"""
    return r * (digamma(x + r) - digamma(r) - np.log1p(rate / r) + (rate - x) / (r + rate))


def _shape_information(rate: float, r: float) -> float:
    """E (∂ log r)², summed count by count, or in narrow bins where the counts are large."""
    from scipy.stats import nbinom  # It is slow to import.

    p = r / (r + rate)
    low, high = nbinom.ppf(_TAIL, r, p), nbinom.isf(_TAIL, r, p)
    edges = np.unique(np.round(np.geomspace(low + 1, high + 3, _BINS))) - 1
    mass = -np.diff(nbinom.sf(edges - 1, r, p))
    return float(mass @ _shape_score((edges[:-1] + edges[1:] - 1) / 2, rate, r) ** 2)


@declared("NegativeBinomial")
class NegativeBinomial(IndependentChannels):
    """Independent counts in each channel, with mean λ and variance λ + λ² / r.

    The blocks are "rates" (log λ) and "shapes" (log r).

    Parameters
    ----------
    pseudocount : float
        The number of pseudo-observations that pull each rate toward its channel's mean.
    allow_nan : bool
        Treat NaN as a missing value, and marginalise it.
    """

    support = "Counts are non-negative integers."

    _: KW_ONLY
    pseudocount: Positive = 0.1

    mean_rates_: Positives = learned("D")

    def outside_support(self, values: Array) -> Array:
        return (values < 0) | (values % 1 != 0)

    def learn_priors(self, values: Array) -> None:
        self.mean_rates_ = mean_rates(values)

    def initial(self, n_states: int) -> Theta:
        rates = np.tile(np.log(self.mean_rates_), (n_states, 1))
        return {"rates": rates, "shapes": np.zeros(rates.shape)}

    def cluster_space(self, values: Array) -> Array:
        return np.log1p(values)

    def log_probability(self, theta: Theta, values: Array) -> Array:
        # log p = −log (x + r) B(r, x + 1) − r log(1 + λ / r) − x log(1 + r / λ)
        table = np.zeros((len(values), len(theta["rates"])))
        for x, places, rate, r in _by_channel(theta, values):
            logs = (
                np.log(x + r) + betaln(r, x + 1) + r * np.log1p(rate / r) + x * np.log1p(r / rate)
            )
            table -= logs[places]
        return table

    def statistics(self, theta: Theta, values: Array, posteriors: Array) -> Theta:
        slopes, squares = np.empty((2, *theta["shapes"].shape))
        for d, (x, places, rate, r) in enumerate(_by_channel(theta, values)):
            scores = _shape_score(x, rate, r)[places]
            slopes[:, d] = np.einsum("tk,tk->k", posteriors, scores)
            squares[:, d] = np.einsum("tk,tk,tk->k", posteriors, scores, scores)
        steps, events = posteriors.sum(axis=0)[:, None], posteriors.T @ values
        return {"steps": steps, "events": events, "slopes": slopes, "squares": squares}

    def gradient(self, theta: Theta, statistics: Theta) -> Theta:
        # ∂ log λ = Σ γ (x − λ) / (1 + λ / r)
        excess = statistics["events"] - statistics["steps"] * np.exp(theta["rates"])
        rates = excess / (1 + np.exp(theta["rates"] - theta["shapes"]))
        return {"rates": rates, "shapes": statistics["slopes"]}

    def maximize(self, theta: Theta, statistics: Theta) -> Theta:
        events = statistics["events"] + self.pseudocount * self.mean_rates_
        rates = events / (statistics["steps"] + self.pseudocount)
        # r has no closed form. It takes a bounded scoring step, with Σ γ score² as the curvature.
        step = np.clip(statistics["slopes"] / (statistics["squares"] + self.pseudocount), -1, 1)
        largest = _LARGEST_SHAPE * (1 + rates)
        shapes = np.clip(np.exp(theta["shapes"] + step), _SMALLEST_SHAPE, largest)
        return {"rates": np.log(rates), "shapes": np.log(shapes)}

    def draw(self, theta: Theta, states: Array, rng: np.random.Generator) -> Array:
        rates, r = np.exp(theta["rates"])[states], np.exp(theta["shapes"])[states]
        return rng.negative_binomial(r, r / (r + rates))

    def information(self, theta: Theta) -> Theta:
        rates, r = np.exp(theta["rates"]), np.exp(theta["shapes"])
        shapes = np.vectorize(_shape_information)(rates, r)
        return {"rates": rates / (1 + rates / r), "shapes": shapes}

    def views(self, theta: Theta) -> Theta:
        return {"lambdas_": np.exp(theta["rates"]), "shapes_": np.exp(theta["shapes"])}

    def units(self, theta: Theta) -> Theta:
        return dict.fromkeys(("rates", "shapes"), np.array(1.0))
