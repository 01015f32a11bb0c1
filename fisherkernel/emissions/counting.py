"""What the families for counts share."""

from typing import Any

import numpy as np

from .._utils.types import Array, Theta, require_number
from ..data.batch import Batch
from ..data.collection import Items
from ..data.frames import refuse_values
from ..recursions.moments.diagonal import central_moments
from ..recursions.tables import LogTable, pad
from .base import NumericEmission


class CountEmission(NumericEmission):
    """A family whose observations are rows of non-negative integers."""

    block: str

    def __init__(self, *, pseudocount: float = 0.1) -> None:
        self.pseudocount = pseudocount

    def learn_input(self, items: Items, alphabet: Any = "auto") -> None:
        require_number("pseudocount", self.pseudocount, positive=True)
        super().learn_input(items, alphabet)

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
