"""How long a Markov chain is expected to spend in each state."""

import numpy as np

from ..._utils.types import Array


def expected_visits(start: Array, transitions: Array, lengths: Array) -> Array:
    """Σ start Aᵗ over t < length and over the lengths, taking 1, 2, 4, ... steps at a time."""
    lengths, counts = np.unique(lengths, return_counts=True)
    now, visits = np.outer(counts, start), np.zeros(len(start))
    power, total = transitions, np.eye(len(start))
    for bit in range(int(lengths.max()).bit_length()):
        moving = (lengths >> bit) % 2 == 1
        visits += now[moving].sum(axis=0) @ total
        now[moving] = now[moving] @ power
        power, total = power @ power, total + power @ total
    return visits
