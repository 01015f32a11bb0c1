"""Distances and moments under full covariances, with a state in each vector lane.

Where the channels are many or the states few, each state is a matrix product instead.
"""

from itertools import pairwise

import numpy as np

from ..._utils.memo import remembered
from ..._utils.types import Array
from ..jit import compiled
from ..simd import LANES, add_to, element, fetch, fetch_four, fma, put, splat, store
from ..tables import aligned, by_vector, fill, pad, padded, remembered_by_vector, require_fit

_ROWS = 32
_PRODUCT_ROWS = 2048
# Matrix products win from this many channels, or from fewer by the fraction of lanes in use.
_PRODUCT_CHANNELS = 128
# The multiplications in an item that are worth a call of their own.
_PRODUCT_WORK = 1 << 15


def _suits_products(means: Array) -> bool:
    n_states, n_channels = means.shape
    return n_channels * padded(n_states) >= _PRODUCT_CHANNELS * n_states


def whitened_table(values: Array, means: Array, whiteners: Array, constants: Array) -> Array:
    """The padded table of constants_k − ½ |M_k (x_t − μ_k)|².

    Each M_k is (D, J) with D ≤ J, and is zero above the diagonal that ends in its last corner.
    """
    require_fit(values.shape[1:] == means.shape[1:] == whiteners.shape[2:])
    require_fit(len(means) == len(whiteners) == len(constants))
    table = aligned((len(values), padded(len(means))))
    if len(means) == 1 or _suits_products(means):
        table[:, len(means) :] = -np.inf
        for first in range(0, len(values), _PRODUCT_ROWS):
            rows = slice(first, first + _PRODUCT_ROWS)
            for k, mean in enumerate(means):
                white = (values[rows] - mean) @ whiteners[k].T
                table[rows, k] = constants[k] - 0.5 * np.einsum("td,td->t", white, white)
        return table
    values = np.ascontiguousarray(values, np.float64)
    residuals = aligned((means.shape[1], 4, LANES))
    _whiten(values, *_whitening_forms(whiteners, means, constants), residuals, table)
    return table


@remembered
def _whitening_forms(whiteners: Array, means: Array, constants: Array) -> list[Array]:
    return [by_vector(means), by_vector(whiteners), pad(constants, -np.inf)]


@compiled
def _whiten(
    x: Array, means: Array, whiteners: Array, constants: Array, residuals: Array, table: Array
) -> None:
    n_rows, n_inputs = x.shape
    size, n_outputs = table.shape[1], whiteners.shape[1] // n_inputs
    for k in range(0, size, LANES):
        # Four rows share each fetch of the matrix; the last row fills a short group.
        for first in range(0, n_rows, 4):
            for row in range(4):
                t = min(first + row, n_rows - 1)
                for j in range(n_inputs):
                    r = element(x, t * n_inputs + j) - fetch(means, k * n_inputs + j * LANES)
                    store(residuals, (4 * j + row) * LANES, r)
            s0 = s1 = s2 = s3 = fetch(constants, k)
            for d in range(n_outputs):
                z0 = z1 = z2 = z3 = splat(0.0, x)
                for j in range(n_inputs - n_outputs + d + 1):
                    m = fetch(whiteners, (k * n_outputs + d * LANES) * n_inputs + j * LANES)
                    r0, r1, r2, r3 = fetch_four(residuals, 4 * j * LANES)
                    z0, z1, z2, z3 = fma(m, r0, z0), fma(m, r1, z1), fma(m, r2, z2), fma(m, r3, z3)
                s0, s1 = fma(z0 * -0.5, z0, s0), fma(z1 * -0.5, z1, s1)
                s2, s3 = fma(z2 * -0.5, z2, s2), fma(z3 * -0.5, z3, s3)
            store(table, first * size + k, s0)
            store(table, min(first + 1, n_rows - 1) * size + k, s1)
            store(table, min(first + 2, n_rows - 1) * size + k, s2)
            store(table, min(first + 3, n_rows - 1) * size + k, s3)


def full_moments(values: Array, bounds: Array, posteriors: Array, means: Array) -> Array:
    """Σ γ v vᵀ with v = [1, x − μ], for each item and state: (n, K, 1 + D, 1 + D)."""
    work = values.size * means.shape[1]
    if _suits_products(means) and work >= _PRODUCT_WORK * (len(bounds) - 1):
        return _moments_by_products(values, bounds, posteriors, means)
    n_states, length = len(means), 1 + means.shape[1]
    rounded = -(-length // 4) * 4
    sums = np.empty((len(bounds) - 1, n_states, length, length))
    residuals = aligned((_ROWS, rounded + 1, LANES))
    residuals[:] = 1
    values, posteriors = (np.ascontiguousarray(a, np.float64) for a in (values, posteriors))
    lower = np.zeros((length, rounded, posteriors.shape[1]))
    _products(values, bounds, posteriors, remembered_by_vector(means), residuals, lower, sums)
    return sums


def _moments_by_products(values: Array, bounds: Array, posteriors: Array, means: Array) -> Array:
    length = 1 + means.shape[1]
    sums = np.zeros((len(bounds) - 1, len(means), length, length))
    for item, (begin, end) in enumerate(pairwise(bounds.tolist())):
        for first in range(begin, end, _PRODUCT_ROWS):
            rows = slice(first, min(first + _PRODUCT_ROWS, end))
            weighted = np.empty((rows.stop - first, length))
            for k, mean in enumerate(means):
                weighted[:, 0] = 1
                np.subtract(values[rows], mean, out=weighted[:, 1:])
                weighted *= np.sqrt(posteriors[rows, k, None], dtype=np.float64)
                sums[item, k] += weighted.T @ weighted
    return sums


@compiled
def _products(
    x: Array, bounds: Array, posteriors: Array, means: Array, residuals: Array, lower: Array,
    sums: Array,
) -> None:  # fmt: skip
    """An item's lower triangles are summed in the lanes of `lower`, which is left at 0."""
    (n_items, n_states, length, _), (_, rounded, size) = sums.shape, lower.shape
    n_channels, stride = length - 1, residuals.shape[1] * LANES
    for item in range(n_items):
        for begin in range(bounds[item], bounds[item + 1], _ROWS):
            n_rows = min(_ROWS, bounds[item + 1] - begin)
            for k in range(0, size, LANES):
                for t in range(n_rows):
                    for d in range(n_channels):
                        mean = fetch(means, k * n_channels + d * LANES)
                        r = element(x, (begin + t) * n_channels + d) - mean
                        store(residuals, t * stride + (d + 1) * LANES, r)
                for a in range(length):
                    for b in range(0, a + 1, 4):
                        s0 = s1 = s2 = s3 = splat(0.0, x)
                        for t in range(n_rows):
                            gamma, at = fetch(posteriors, (begin + t) * size + k), t * stride
                            weighted = gamma * fetch(residuals, at + a * LANES)
                            r0, r1, r2, r3 = fetch_four(residuals, at + b * LANES)
                            s0, s1 = fma(weighted, r0, s0), fma(weighted, r1, s1)
                            s2, s3 = fma(weighted, r2, s2), fma(weighted, r3, s3)
                        out = (a * rounded + b) * size + k
                        add_to(lower, out, s0)
                        add_to(lower, out + size, s1)
                        add_to(lower, out + 2 * size, s2)
                        add_to(lower, out + 3 * size, s3)
        for k in range(n_states):
            out = (item * n_states + k) * length * length
            for a in range(length):
                for b in range(a + 1):
                    total = element(lower, (a * rounded + b) * size + k)
                    put(sums, out + a * length + b, total)
                    put(sums, out + b * length + a, total)
        fill(lower, 0.0)
