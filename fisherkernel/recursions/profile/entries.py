"""Where a local hit enters a profile, and how that depends on the transitions.

With o_k the probability that a path through the whole profile uses match state k:

    o_0 = 1,   o_{k+1} = o_k (t_MM + t_MI) + (1 − o_k) t_DM,   entry_k = o_k / Σ_j o_j (M − j + 1)
"""

import numpy as np

from ..._utils.types import Array
from ..jit import allocating, compiled
from .scaled import DM, ENTRY, MI, MM


@allocating
def _occupancy(moves: Array) -> tuple[Array, float]:
    """o, and the sum that the entries are divided by."""
    used, total = np.ones(len(moves)), 0.0
    for k in range(len(moves) - 1):
        used[k + 1] = used[k] * (moves[k, MM] + moves[k, MI]) + (1 - used[k]) * moves[k, DM]
        total += used[k + 1] * (len(moves) - 1 - k)
    return used, total


def entry_probabilities(moves: Array) -> Array:
    used, total = _occupancy(moves)
    return used[1:] / total


@compiled
def add_entry_gradient(moves: Array, counts: Array) -> None:
    """Add the entries' part of ∂/∂ log t to each item's transition counts."""
    used, total = _occupancy(moves)
    size = len(moves) - 1
    for item in range(len(counts)):
        hits = 0.0
        for k in range(1, size + 1):
            hits += counts[item, k, ENTRY]
        # ∂/∂o_{k+1}: directly, and through each later occupancy.
        pull = 0.0
        for k in range(size - 1, -1, -1):
            direct = counts[item, k + 1, ENTRY] / max(used[k + 1], 1e-300)
            pull += direct - hits * (size - k) / total
            counts[item, k, MM] += pull * used[k] * moves[k, MM]
            counts[item, k, MI] += pull * used[k] * moves[k, MI]
            counts[item, k, DM] += pull * (1 - used[k]) * moves[k, DM]
            pull *= moves[k, MM] + moves[k, MI] - moves[k, DM]
