"""Scales and quantile transforms, from rows that are sorted with NaN last."""

import math

import numpy as np

from ..._utils.types import Array
from ..jit import compiled, helper
from ..simd import no_unrolling

# In standard deviations, values nearer than this are equal.
_TIE = 1e-5
# A deviation of more than this many times the range of 98% of the values is owed to spikes.
_SPIKE = 10


@helper
def _quantile(row: Array, fraction: float) -> float:
    known = len(row)
    while known and math.isnan(row[known - 1]):
        known -= 1
    return float(row[int(fraction * (known - 1) + 0.5)]) if known else 0.0


def medians_and_factors(rows: Array, least: float) -> Array:
    """Each row's median, and one over its deviation. A constant row borrows the others'."""
    scales = np.empty((2, len(rows)))
    _fill_scales(rows, least, scales)
    return scales


@compiled
def _fill_scales(rows: Array, least: float, scales: Array) -> None:
    no_unrolling()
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


def quantile_transforms(rows: Array, fractions: Array, heights: Array) -> Array:
    """For each row, the line through its quantiles and `heights`. Equal ones share their mean."""
    last = np.maximum(rows.shape[1] - 1 - np.isnan(rows).sum(axis=1, keepdims=True), 0)
    places = rows[np.arange(len(rows))[:, None], (fractions * last + 0.5).astype(int)]
    knots = np.zeros((*places.shape, 2), np.float32)
    knots[..., 0] = places = np.where(np.isnan(places), 0, places)
    ties = np.abs(places[:, None] - places[:, :, None]) <= _TIE
    means = ties @ heights / ties.sum(axis=2)
    knots[:, :-1, 1] = np.diff(means) / np.maximum(np.diff(places), _TIE)
    return knots
