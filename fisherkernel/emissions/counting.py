"""What the families for counts share."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar

import numpy as np

from .._utils.declared import declared
from .._utils.rules import (
    Positive,
)
from .._utils.types import Array, Theta
from ..data.batch import Batch
from ..data.collection import Items
from ..data.frames import refuse_values
from ..recursions.moments.diagonal import central_moments
from ..recursions.tables import LogTable, pad
from .base import NumericEmission


@declared()
class CountEmission(NumericEmission):
    """A family whose observations are rows of non-negative integers."""

    block: ClassVar[str]

    _: KW_ONLY
    pseudocount: Positive = 0.1

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        return {self.block: (n_states, self.n_channels_)}

    def pack(self, items: Items, dtype: Any = np.float64) -> Batch:
        batch = super().pack(items)
        faulty = (batch.values < 0) | (batch.values != np.floor(batch.values))
        refuse_values(batch, faulty, "Counts are non-negative integers.")
        return batch

    def statistics(self, theta: Theta, batch: Batch, posteriors: Array) -> Theta:
        origin = np.zeros(theta[self.block].shape)
        steps, events, _ = central_moments(batch.values, batch.bounds, posteriors, origin)
        return {"steps": steps, "events": events}


def linear_table(counts: Array, logs: Array, constants: Array) -> LogTable:
    """Σ_d counts_td logs_kd + constants_tk, where 0 · −inf is 0."""
    zero = np.isneginf(logs)
    table = counts @ np.where(zero, 0, logs).T + constants
    if zero.any():
        table[counts @ zero.T > 0] = -np.inf
    return LogTable.by_step(pad(table, -np.inf))
