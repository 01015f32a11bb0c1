"""A mixture of Gaussians in each state."""

import numpy as np
from numpy.typing import DTypeLike

from .._utils.declared import Declared, declared
from .._utils.rules import Count
from .._utils.types import Array, Theta
from ..data.batch import Batch
from ..data.collection import Items
from ..recursions.counts import log_softmax, logit_gradient, smoothed_logits, softmax
from ..recursions.mixture import mixture_posteriors
from ..recursions.tables import widened
from .base import stacked
from .clustering import cluster
from .gaussian import MOMENTS, Gaussian

_BLOCKS = "weights", "means", "scales"
_WEIGHT_PSEUDOCOUNT = 0.1


def _by_state(blocks: Theta, names: tuple[str, ...] = _BLOCKS, axis: int = 0) -> list[Theta]:
    n_states = blocks[names[0]].shape[axis]
    return [{name: np.take(blocks[name], k, axis) for name in names} for k in range(n_states)]


@declared()
class _MixtureSizeMixin(Declared):
    """A base of its own puts `n_mix` ahead of a Gaussian's settings."""

    n_mix: Count = 2


@declared("GaussianMixture")
class GaussianMixture(Gaussian, _MixtureSizeMixin):
    """`n_mix` Gaussians in each state, with blocks "weights", "means" and "scales".

    Parameters
    ----------
    n_mix : int
    covariance_type, prior, variance_floor, allow_nan
        As in `Gaussian`, within a state: "tied" is one covariance for each state's components.
    """

    count_statistic = None
    logit_blocks = ("weights",)

    def pack(self, items: Items, dtype: DTypeLike = np.float64) -> Batch:
        return super().pack(items)

    def recentred(self, theta: Theta, values: Array) -> tuple[Theta, Array]:
        return theta, values

    def initial(self, n_states: int) -> Theta:
        state = {"weights": np.zeros(self.n_mix), **super().initial(self.n_mix)}
        return stacked([state] * n_states)

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        within = {"weights": (self.n_mix,), **super().shapes(self.n_mix)}
        return {name: (n_states, *shape) for name, shape in within.items()}

    def start(
        self, values: Array, labels: Array | None, n_states: int, rng: np.random.Generator
    ) -> Theta:
        self.learn_priors(values)
        common = super().initial(self.n_mix)
        points = self.cluster_space(values)
        labels = cluster(points, n_states, rng) if labels is None else labels
        states = []
        for k in range(n_states):
            members = labels == k if (labels == k).any() else slice(None)
            weights = np.eye(self.n_mix)[cluster(points[members], self.n_mix, rng)]
            bounds = np.array([0, len(weights)])
            sums = super().batch_statistics(common, values[members], weights, bounds)
            states.append(super().maximize(common, _by_state(sums, MOMENTS)[0]))
        return {"weights": np.zeros((n_states, self.n_mix)), **stacked(states)}

    def _mixed(self, state: Theta, values: Array) -> tuple[Array, Array]:
        """log p(x | state), and the posteriors of the state's components."""
        table = widened(super().log_probability(state, values), -np.inf)
        return mixture_posteriors(table, log_softmax(state["weights"])), table[:, : self.n_mix]

    def log_probability(self, theta: Theta, values: Array) -> Array:
        return np.stack([self._mixed(state, values)[0] for state in _by_state(theta)], axis=1)

    def batch_statistics(
        self, theta: Theta, values: Array, posteriors: Array, bounds: Array
    ) -> Theta:
        parts = []
        for k, state in enumerate(_by_state(theta)):
            weights = self._mixed(state, values)[1]
            weights *= posteriors[:, k, None]
            parts.append(super().batch_statistics(state, values, weights, bounds))
        return stacked(parts, axis=1)

    def batch_gradient(self, theta: Theta, statistics: Theta) -> Theta:
        parts = map(
            super().batch_gradient, _by_state(theta), _by_state(statistics, MOMENTS, axis=1)
        )
        weights = logit_gradient(statistics["count"], theta["weights"])
        return {"weights": weights, **stacked(parts, axis=1)}

    def maximize(self, theta: Theta, statistics: Theta) -> Theta:
        weights = smoothed_logits(statistics["count"], theta["weights"], _WEIGHT_PSEUDOCOUNT)
        parts = map(super().maximize, _by_state(theta), _by_state(statistics, MOMENTS))
        return {"weights": weights, **stacked(parts)}

    def draw(self, theta: Theta, states: Array, rng: np.random.Generator) -> Array:
        values = np.empty((len(states), self.n_channels_))
        for k, state in enumerate(_by_state(theta)):
            components = rng.choice(self.n_mix, (states == k).sum(), p=softmax(state["weights"]))
            values[states == k] = super().draw(state, components, rng)
        return values

    def views(self, theta: Theta) -> Theta:
        return {"weights_": softmax(theta["weights"]), **super().views(theta)}

    def units(self, theta: Theta) -> Theta:
        return {"weights": np.array(1.0), **stacked(map(super().units, _by_state(theta)))}

    def shared_blocks(self) -> tuple[str, ...]:
        return ()

    def information(self, theta: Theta) -> None:
        return None
