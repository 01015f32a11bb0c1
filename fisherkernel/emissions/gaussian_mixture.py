"""A mixture of Gaussians in each state."""

from collections.abc import Iterable

import numpy as np

from .._utils.declared import Declared, declared
from .._utils.rules import (
    Count,
)
from .._utils.types import Array, Theta
from ..data.batch import Batch
from ..recursions.counts import log_softmax, logit_gradient, smoothed_logits, softmax
from ..recursions.mixture import mixture_posteriors
from ..recursions.tables import LogTable, pad
from .clustering import cluster
from .gaussian import Gaussian

_WEIGHT_PSEUDOCOUNT = 0.1


def _by_state(blocks: Theta, axis: int = 0) -> list[Theta]:
    n_states = next(iter(blocks.values())).shape[axis]
    return [{name: np.take(b, k, axis) for name, b in blocks.items()} for k in range(n_states)]


def _own(theta: Theta) -> list[Theta]:
    return _by_state({name: theta[name] for name in ("weights", "means", "scales")})


def _moments(statistics: Theta) -> Theta:
    return {name: statistics[name] for name in ("count", "first", "second")}


def _stacked(parts: Iterable[Theta], axis: int = 0) -> Theta:
    parts = list(parts)
    return {name: np.stack([part[name] for part in parts], axis) for name in parts[0]}


@declared()
class _Components(Declared):
    """A base of its own puts `n_mix` ahead of a Gaussian's settings."""

    n_mix: Count = 2


@declared("GaussianMixture")
class GaussianMixture(Gaussian, _Components):
    """`n_mix` Gaussians in each state, with blocks "weights", "means" and "scales".

    Parameters
    ----------
    n_mix : int
    covariance_type, prior, variance_floor, allow_nan
        As in `Gaussian`, within a state: "tied" is one covariance for each state's components.
    """

    logit_blocks = ("weights",)

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        within = {"weights": (self.n_mix,), **super().shapes(self.n_mix)}
        return {name: (n_states, *shape) for name, shape in within.items()}

    def start(
        self, values: Array, labels: Array | None, n_states: int, rng: np.random.Generator
    ) -> Theta:
        self.learn_priors(values)
        common = self._common_start(self.n_mix)
        points = self._cluster_space(values)
        labels = cluster(points, n_states, rng) if labels is None else labels
        states = []
        for k in range(n_states):
            members = labels == k if (labels == k).any() else slice(None)
            shares = pad(np.eye(self.n_mix)[cluster(points[members], self.n_mix, rng)], 0.0)
            statistics = super().statistics(common, Batch.of(values[members]), shares)
            states.append(super().maximize(common, _by_state(statistics)[0]))
        return {"weights": np.zeros((n_states, self.n_mix)), **_stacked(states)}

    def _shares(self, state: Theta, batch: Batch) -> tuple[Array, Array]:
        """log p(x | state), and the posteriors of the state's components."""
        table = super().log_probability(state, batch).values
        return mixture_posteriors(table, log_softmax(state["weights"])), table

    def log_probability(self, theta: Theta, batch: Batch) -> LogTable:
        columns = [self._shares(state, batch)[0] for state in _own(theta)]
        return LogTable.by_step(pad(np.stack(columns, axis=1), -np.inf))

    def statistics(self, theta: Theta, batch: Batch, posteriors: Array) -> Theta:
        parts = []
        for k, state in enumerate(_own(theta)):
            shares = self._shares(state, batch)[1]
            shares *= posteriors[:, k, None]
            parts.append(super().statistics(state, batch, shares))
        return _stacked(parts, axis=1)

    def gradient(self, theta: Theta, statistics: Theta) -> Theta:
        parts = map(super().gradient, _own(theta), _by_state(_moments(statistics), axis=1))
        weights = logit_gradient(statistics["count"], theta["weights"])
        return {"weights": weights, **_stacked(parts, axis=1)}

    def maximize(self, theta: Theta, totals: Theta) -> Theta:
        weights = smoothed_logits(totals["count"], theta["weights"], _WEIGHT_PSEUDOCOUNT)
        parts = map(super().maximize, _own(theta), _by_state(_moments(totals)))
        return {"weights": weights, **_stacked(parts)}

    def draw(self, theta: Theta, states: Array, rng: np.random.Generator) -> Array:
        values = np.empty((len(states), self.n_channels_))
        for k, state in enumerate(_own(theta)):
            components = rng.choice(self.n_mix, (states == k).sum(), p=softmax(state["weights"]))
            values[states == k] = super().draw(state, components, rng)
        return values

    def views(self, theta: Theta) -> Theta:
        return {"weights_": softmax(theta["weights"]), **super().views(theta)}

    def units(self, theta: Theta) -> Theta:
        return _stacked(map(super().units, _own(theta)))

    def shared_blocks(self) -> tuple[str, ...]:
        return ()

    def unit_information(self, theta: Theta) -> Theta | None:
        return None
