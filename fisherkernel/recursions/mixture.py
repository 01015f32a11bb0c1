"""Posteriors of a mixture: a softmax along each row."""

import math

import numpy as np

from .._utils.types import Array
from .jit import allocating
from .simd import exp_above, fetch, lane_max, lane_sum, maximum, splat, store, width
from .tables import pad, require_fit

# Just above where posteriors, or their products with the data, would turn denormal.
_LOG_SMALLEST = {np.dtype(np.float64): -600.0, np.dtype(np.float32): -60.0}


def mixture_posteriors(table: Array, log_weights: Array) -> Array:
    """Turn a padded table of log p(x_t | k) into γ_t(k) in place, and return each log p(x_t)."""
    padded_weights = pad(log_weights, -np.inf, table.dtype)
    require_fit(padded_weights.shape == table.shape[1:])
    return _softmax(table, padded_weights, _LOG_SMALLEST[table.dtype])


@allocating
def _softmax(table: Array, log_weights: Array, cutoff: float) -> Array:
    n_rows, size = table.shape
    lanes = width(table)
    log_likelihood = np.empty(n_rows)
    for t in range(n_rows):
        at = t * size
        tops = splat(-np.inf, table)
        for k in range(0, size, lanes):
            tops = maximum(fetch(table, at + k) + fetch(log_weights, k), tops)
        top = lane_max(tops)
        totals = splat(0.0, table)
        for k in range(0, size, lanes):
            weight = exp_above(fetch(table, at + k) + fetch(log_weights, k) - top, cutoff)
            store(table, at + k, weight)
            totals += weight
        total = lane_sum(totals)
        inverse = splat(1 / total, table)
        for k in range(0, size, lanes):
            store(table, at + k, fetch(table, at + k) * inverse)
        log_likelihood[t] = top + math.log(np.float64(total))
    return log_likelihood
