"""Missing values, for every family whose channels are independent within a state."""

from collections.abc import Iterator
from dataclasses import KW_ONLY

import numpy as np

from .._utils.declared import declared
from .._utils.types import Array, Theta
from ..data.batch import running_total
from .base import Emission


@declared()
class IndependentChannels(Emission):
    """A family with p(x | k) = Π_d p(x_d | k), so that a missing value's factor drops out.

    A subclass gets `allow_nan`. Its `log_probability` and `statistics` never see NaN: they are
    called on some of the channels at a time, with those columns of `theta` and the rows in which
    they are observed. So every block is (K, D), and every statistic (K, D) or (K, 1).

    Parameters
    ----------
    allow_nan : bool
        Treat NaN as a missing value, and marginalise it.
    """

    _: KW_ONLY
    allow_nan: bool = False

    def log_table(self, theta: Theta, values: Array) -> tuple[Array, Array | None]:
        if not self.allow_nan:
            return super().log_table(theta, values)
        table = np.zeros((len(values), _n_states(theta)))
        for channels, rows in _observed_groups(values):
            observed = values[np.ix_(rows, channels)]
            table[rows] += super().log_table(_columns(theta, channels), observed)[0]
        return table, None

    def batch_statistics(
        self, theta: Theta, values: Array, posteriors: Array, bounds: Array
    ) -> Theta:
        if not self.allow_nan:
            return super().batch_statistics(theta, values, posteriors, bounds)
        # Even Σ γ differs between channels, so every statistic gets a column for each.
        shape = len(bounds) - 1, _n_states(theta), values.shape[1]
        statistics: Theta = {}
        for channels, rows in _observed_groups(values):
            group_statistics = super().batch_statistics(
                _columns(theta, channels),
                values[np.ix_(rows, channels)],
                posteriors[rows],
                running_total(rows)[bounds],
            )
            for name, sums in group_statistics.items():
                if name not in statistics:
                    statistics[name] = np.zeros(shape)
                statistics[name][..., channels] = np.atleast_3d(sums)
        return statistics


def _observed_groups(values: Array) -> Iterator[tuple[Array, Array]]:
    """Channels that have the same gaps, with a mask of the rows in which they are observed."""
    observed = ~np.isnan(values.T)
    groups: dict[bytes, list[int]] = {}
    for channel, rows in enumerate(observed):
        groups.setdefault(rows.tobytes(), []).append(channel)
    for channels in groups.values():
        yield np.array(channels), observed[channels[0]]


def _columns(theta: Theta, channels: Array) -> Theta:
    return {name: block.take(channels, axis=1) for name, block in theta.items()}


def _n_states(theta: Theta) -> int:
    return len(next(iter(theta.values())))
