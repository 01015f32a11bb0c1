"""What the families for counts share."""

from dataclasses import KW_ONLY

import numpy as np

from .._utils.declared import declared
from .._utils.rules import Positive
from .._utils.types import Array, Theta
from ..recursions.moments.diagonal import central_moments
from ..recursions.tables import widened
from .base import BatchEmission


@declared()
class BaseCountEmission(BatchEmission):
    """A family whose observations are rows of non-negative integers."""

    support = "Counts are non-negative integers."
    count_statistic = "steps"

    _: KW_ONLY
    pseudocount: Positive = 0.1
    allow_nan: bool = False

    def outside_support(self, values: Array) -> Array:
        return (values < 0) | (values != np.floor(values))

    def batch_statistics(
        self, theta: Theta, values: Array, posteriors: Array, bounds: Array
    ) -> Theta:
        origin = np.zeros((posteriors.shape[1], values.shape[1]))
        steps, events, _ = central_moments(values, bounds, widened(posteriors, 0.0), origin)
        return {"steps": steps, "events": events}


def mean_rates(counts: Array) -> Array:
    """Each channel's mean observed count. Half an event keeps a silent channel's above zero."""
    n_observed = np.count_nonzero(~np.isnan(counts), axis=0)
    return (np.nansum(counts, axis=0) + 0.5) / np.maximum(n_observed, 1)


def linear_table(counts: Array, logs: Array, constants: Array) -> Array:
    """Σ_d counts_td logs_kd + constants_tk, where 0 · −inf is 0."""
    zero = np.isneginf(logs)
    table = counts @ np.where(zero, 0, logs).T + constants
    if zero.any():
        table[counts @ zero.T > 0] = -np.inf
    return table
