"""Scales and maps to a Gaussian, from rows that are sorted with NaN last."""

import math

import numpy as np

from ..._utils.types import Array
from ..jit import borrowing, compiled

# In standard deviations, values nearer than this are equal.
_TIE = 1e-5
# A deviation of more than this many times the range of 98% of the values is owed to spikes.
_SPIKE = 10


@borrowing
def _quantile(row: Array, share: float) -> float:
    known = len(row)
    while known and math.isnan(row[known - 1]):
        known -= 1
    return float(row[int(share * (known - 1) + 0.5)]) if known else 0.0


@compiled
def medians_and_factors(rows: Array, least: float) -> Array:
    """Each row's median, and one over its deviation. A constant row borrows the others'."""
    scales, total, usable = np.zeros((2, len(rows))), 0.0, 0
    for d in range(len(rows)):
        median, count, first, second = _quantile(rows[d], 0.5), 1e-300, 0.0, 0.0
        for value in rows[d]:
            if not math.isnan(value):
                count, first, second = (
                    count + 1,
                    first + (value - median),
                    second + (value - median) ** 2,
                )
        deviation, bulk = (
            math.sqrt(abs(second / count - (first / count) ** 2)),
            _quantile(rows[d], 0.99) - _quantile(rows[d], 0.01),
        )
        scales[0, d], scales[1, d] = (
            median,
            _SPIKE * bulk if bulk and not deviation < _SPIKE * bulk else deviation,
        )
        if scales[1, d] > least:
            total, usable = total + scales[1, d], usable + 1
    for d in range(len(rows)):
        scales[1, d] = 1 / (
            scales[1, d] if scales[1, d] > least else total / usable if usable else 1.0
        )
    return scales


@compiled
def ramps_to(rows: Array, shares: Array, heights: Array) -> Array:
    """For each row, the line through its quantiles and `heights`. Equal ones share their mean."""
    ramps, own = np.zeros((len(rows), len(shares), 2), np.float32), np.empty(len(shares))
    for d in range(len(rows)):
        for j in range(len(shares)):
            ramps[d, j, 0] = _quantile(rows[d], shares[j])
        for j in range(len(shares)):
            total = count = 0.0
            for i in range(len(shares)):
                if abs(ramps[d, i, 0] - ramps[d, j, 0]) <= _TIE:
                    total, count = total + heights[i], count + 1
            own[j] = total / count
        for j in range(len(shares) - 1):
            ramps[d, j, 1] = (own[j + 1] - own[j]) / max(ramps[d, j + 1, 0] - ramps[d, j, 0], _TIE)
    return ramps
