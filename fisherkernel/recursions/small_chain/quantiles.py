"""Scales and quantile transforms, from rows that are sorted with NaN last."""

import math

import numpy as np

from ..._utils.types import Array
from ..jit import borrowing, compiled

# In standard deviations, values nearer than this are equal.
_TIE = 1e-5
# A deviation of more than this many times the range of 98% of the values is owed to spikes.
_SPIKE = 10


@borrowing
def _quantile(row: Array, fraction: float) -> float:
    known = len(row)
    while known and math.isnan(row[known - 1]):
        known -= 1
    return float(row[int(fraction * (known - 1) + 0.5)]) if known else 0.0


@compiled
def medians_and_factors(rows: Array, least: float) -> Array:
    """Each row's median, and one over its deviation. A constant row borrows the others'."""
    scales = np.zeros((2, len(rows)))
    total, usable = 0.0, 0
    for d in range(len(rows)):
        median = _quantile(rows[d], 0.5)
        count, first, second = 1e-300, 0.0, 0.0
        for value in rows[d]:
            if not math.isnan(value):
                count += 1
                first += value - median
                second += (value - median) ** 2
        deviation = math.sqrt(abs(second / count - (first / count) ** 2))
        bulk = _quantile(rows[d], 0.99) - _quantile(rows[d], 0.01)
        if bulk and not deviation < _SPIKE * bulk:
            deviation = _SPIKE * bulk
        scales[0, d], scales[1, d] = median, deviation
        if deviation > least:
            total, usable = total + deviation, usable + 1
    typical = total / usable if usable else 1.0
    for d in range(len(rows)):
        scales[1, d] = 1 / (scales[1, d] if scales[1, d] > least else typical)
    return scales


@compiled
def quantile_transforms(rows: Array, fractions: Array, heights: Array) -> Array:
    """For each row, the line through its quantiles and `heights`. Equal ones share their mean."""
    size = len(fractions)
    knots, means = np.zeros((len(rows), size, 2), np.float32), np.empty(size)
    for d in range(len(rows)):
        for j in range(size):
            knots[d, j, 0] = _quantile(rows[d], fractions[j])
        for j in range(size):
            total = count = 0.0
            for i in range(size):
                if abs(knots[d, i, 0] - knots[d, j, 0]) <= _TIE:
                    total, count = total + heights[i], count + 1
            means[j] = total / count
        for j in range(size - 1):
            gap = max(knots[d, j + 1, 0] - knots[d, j, 0], _TIE)
            knots[d, j, 1] = (means[j + 1] - means[j]) / gap
    return knots
