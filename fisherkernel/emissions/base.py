"""The interface of an emission family."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from .._utils.declared import Declared, declared, learned
from .._utils.rules import (
    Count,
)
from .._utils.types import Array, Theta
from ..data.batch import Batch
from ..data.collection import Items
from ..data.frames import count_channels, pack_frames
from ..recursions.tables import LogTable, aligned, padded
from .clustering import cluster


class Emission(Declared, BaseEstimator, ABC):
    """The distributions of K states over single observations.

    An emission holds settings and what it learned of the input (channels, alphabet). Its
    parameters live in the model's `theta_`, where axis 0 of each block counts states unless the
    block is shared. Statistics and gradients have one more axis in front, for items.
    """

    # Blocks whose last axis is a row of logits.
    logit_blocks: ClassVar[tuple[str, ...]] = ()
    n_channels_: Any = None

    @abstractmethod
    def learn_input(self, items: Items, alphabet: Any = "auto") -> None:
        """Learn the form of the items."""

    @abstractmethod
    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        """The shape of each block of parameters."""

    @abstractmethod
    def pack(self, items: Items, dtype: Any = np.float64) -> Batch:
        """Check and pack items. Each row holds all that its probability depends on."""

    @abstractmethod
    def start(
        self, values: Array, labels: Array | None, n_states: int, rng: np.random.Generator
    ) -> Theta:
        """First parameters from a sample of rows, and from a state for each if there is one."""

    @abstractmethod
    def log_probability(self, theta: Theta, batch: Batch) -> LogTable: ...

    @abstractmethod
    def statistics(self, theta: Theta, batch: Batch, posteriors: Array) -> Theta:
        """Expected sufficient statistics of each item, from a padded table of posteriors."""

    @abstractmethod
    def gradient(self, theta: Theta, statistics: Theta) -> Theta:
        """Each item's score, by Fisher's identity."""

    @abstractmethod
    def maximize(self, theta: Theta, totals: Theta) -> Theta:
        """The M-step, from statistics summed over items."""

    @abstractmethod
    def sample(
        self, theta: Theta, states: Array, offsets: Array, rng: np.random.Generator
    ) -> list[Any]:
        """One item for each state path between `offsets`."""

    @abstractmethod
    def views(self, theta: Theta) -> Theta:
        """The parameters in the user's units, by attribute name."""

    def learn_priors(self, values: Array) -> None:
        """Take the scale of the M-step's priors from a sample of rows."""

    def units(self, theta: Theta) -> Theta:
        """The natural size of a change in each parameter, for blocks where it is not 1."""
        return {}

    def shared_blocks(self) -> tuple[str, ...]:
        return ()

    def axis_labels(self) -> dict[str, dict[int, list[str]]]:
        """Names to use in place of indices in feature names, by block and axis."""
        return {}

    def unit_information(self, theta: Theta) -> Theta | None:
        """The diagonal information of one observation in a known state, if it is diagonal."""
        return None


@declared()
class NumericEmission(Emission):
    """A family whose observations are rows of numbers."""

    n_channels_: Count = learned("D")

    def learn_input(self, items: Items, alphabet: Any = "auto") -> None:
        if not (isinstance(alphabet, str) and alphabet == "auto"):
            raise ValueError(f"alphabet applies to symbols, but the emission is {self!r}.")
        self.n_channels_ = count_channels(items)

    def pack(self, items: Items, dtype: Any = np.float64) -> Batch:
        return pack_frames(items, self.n_channels_, dtype)

    def start(
        self, values: Array, labels: Array | None, n_states: int, rng: np.random.Generator
    ) -> Theta:
        self.learn_priors(values)
        theta = self._common_start(n_states)
        if labels is None:
            labels = cluster(self._cluster_space(values), n_states, rng)
        posteriors = aligned((len(values), padded(n_states, values.dtype)), values.dtype)
        posteriors[:] = 0
        posteriors[np.arange(len(values)), labels] = 1
        statistics = self.statistics(theta, Batch.of(values), posteriors)
        return self.maximize(theta, {name: value[0] for name, value in statistics.items()})

    def _common_start(self, n_states: int) -> Theta:
        """Parameters in which every state is the prior."""
        raise NotImplementedError

    def _cluster_space(self, values: Array) -> Array:
        """The rows in coordinates where Euclidean distance suits the family."""
        return values
