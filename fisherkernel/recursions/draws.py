"""Random draws in which each step depends on earlier ones."""

import numpy as np

from .._utils.types import Array
from .jit import allocating


def draw_symbols(
    probabilities: Array, lags: Array, states: Array, offsets: Array, rng: np.random.Generator
) -> Array:
    """Symbols from `probabilities[state, context]`; the last context serves the first steps."""
    cumulative = np.cumsum(probabilities, axis=-1)
    return _draw(cumulative / cumulative[..., -1:], lags, states, offsets, rng.random(len(states)))


def draw_states(
    start: Array, transitions: Array, offsets: Array, rng: np.random.Generator
) -> Array:
    """State paths, which are symbols with a context of one."""
    rows = np.vstack([transitions, start])[None]
    return draw_symbols(rows, np.array([1]), np.zeros(offsets[-1], np.int64), offsets, rng)


@allocating
def _draw(cumulative: Array, lags: Array, states: Array, offsets: Array, uniform: Array) -> Array:
    _, n_contexts, size = cumulative.shape
    drawn = np.empty(len(states), np.int64)
    for sequence in range(len(offsets) - 1):
        for t in range(offsets[sequence], offsets[sequence + 1]):
            context = n_contexts - 1
            if len(lags) and t - offsets[sequence] >= lags[0]:
                context = 0
                for lag in lags:
                    context = context * size + drawn[t - lag]
            drawn[t] = np.searchsorted(cumulative[states[t], context], uniform[t], side="right")
    return drawn
