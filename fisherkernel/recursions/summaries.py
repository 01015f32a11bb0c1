"""Summary statistics of each channel of each item, skipping NaN."""

import math

import numpy as np

from .._utils.types import Array
from .jit import compiled
from .simd import no_unrolling


def channel_levels(values: Array, bounds: Array) -> Array:
    """(n, 2, D): means and standard deviations, or NaN for a channel with no value."""
    origins, counts, firsts, seconds = sums = np.zeros((4, len(bounds) - 1, values.shape[1]))
    _add_levels(values, bounds, sums)
    with np.errstate(over="ignore", invalid="ignore"):
        means = firsts / counts
        return np.stack([origins + means, np.sqrt(np.abs(seconds / counts - means**2))], axis=1)


@compiled
def _add_levels(values: Array, bounds: Array, sums: Array) -> None:
    no_unrolling()
    for item in range(len(bounds) - 1):
        for t in range(bounds[item], bounds[item + 1]):
            for d in range(values.shape[1]):
                value = values[t, d]
                if not math.isnan(value):
                    # About the first value, so that an offset costs no digits.
                    sums[0, item, d] = origin = sums[0, item, d] if sums[1, item, d] else value
                    sums[1, item, d] += 1
                    sums[2, item, d] += value - origin
                    sums[3, item, d] += (value - origin) ** 2


def channel_shapes(values: Array, bounds: Array, levels: Array, lags: Array, n_spans: int) -> Array:
    """Means of z³, of z⁴, of (z_t − z_{t−lag})² for each lag and of z in each span: (n, ·, D).

    z is the channel, standardised within the item. A mean of nothing is NaN.
    """
    sums = np.zeros((2, len(bounds) - 1, 2 + len(lags) + n_spans, values.shape[1]))
    _add_shapes(values, bounds, levels, lags, n_spans, sums)
    return sums[0] / np.where(sums[1] > 0, sums[1], np.nan)


@compiled
def _add_shapes(
    values: Array, bounds: Array, levels: Array, lags: Array, n_spans: int, sums: Array
) -> None:
    no_unrolling()
    for item in range(len(bounds) - 1):
        first, length = bounds[item], bounds[item + 1] - bounds[item]
        totals, counts = sums[0, item], sums[1, item]
        for t in range(length):
            span = 2 + len(lags) + t * n_spans // length
            for d in range(values.shape[1]):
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
