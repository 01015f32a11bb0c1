"""Summary statistics of each channel of each item, skipping NaN."""

import math

import numpy as np

from .._utils.types import Array
from .jit import allocating


@allocating
def channel_levels(values: Array, bounds: Array) -> Array:
    """(n, 2, D): means and standard deviations, or NaN for a channel with no value."""
    levels = np.empty((len(bounds) - 1, 2, values.shape[1]))
    sums = np.empty((4, values.shape[1]))
    for item in range(len(levels)):
        for d in range(values.shape[1]):
            sums[0, d] = sums[1, d] = sums[2, d] = sums[3, d] = 0.0
        for t in range(bounds[item], bounds[item + 1]):
            for d in range(values.shape[1]):
                if not math.isnan(values[t, d]):
                    # About the first value, so that an offset costs no digits.
                    sums[3, d] = sums[3, d] if sums[0, d] else values[t, d]
                    sums[0, d] += 1
                    sums[1, d] += values[t, d] - sums[3, d]
                    sums[2, d] += (values[t, d] - sums[3, d]) ** 2
        for d in range(values.shape[1]):
            mean = sums[1, d] / sums[0, d]
            levels[item, 0, d] = sums[3, d] + mean
            levels[item, 1, d] = math.sqrt(abs(sums[2, d] / sums[0, d] - mean * mean))
    return levels


@allocating
def channel_shapes(values: Array, bounds: Array, levels: Array, lags: Array, n_spans: int) -> Array:
    """Means of z³, of z⁴, of (z_t − z_{t−lag})² for each lag and of z in each span: (n, ·, D).

    z is the channel, standardised within the item. A mean of nothing is NaN.
    """
    n_channels = values.shape[1]
    sums = np.zeros((len(bounds) - 1, 2 + len(lags) + n_spans, n_channels))
    for item in range(len(sums)):
        first, length = bounds[item], bounds[item + 1] - bounds[item]
        totals, counts = sums[item], np.zeros(sums.shape[1:])
        for t in range(length):
            span = 2 + len(lags) + t * n_spans // length
            for d in range(n_channels):
                inverse = 1 / levels[item, 1, d]
                z = (values[first + t, d] - levels[item, 0, d]) * inverse
                if not math.isfinite(z):
                    continue
                for row, term in ((0, z**3), (1, z**4), (span, z)):
                    totals[row, d] += term
                    counts[row, d] += 1
                for row in range(len(lags)):
                    if t >= lags[row] and not math.isnan(values[first + t - lags[row], d]):
                        change = values[first + t, d] - values[first + t - lags[row], d]
                        totals[2 + row, d] += (change * inverse) ** 2
                        counts[2 + row, d] += 1
        for row in range(len(counts)):
            for d in range(n_channels):
                totals[row, d] /= counts[row, d]
    return sums
