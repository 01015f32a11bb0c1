"""Distances to each state's mean, and posterior-weighted moments about it.

Both work on x − μ itself. Expanding the square for a matrix product takes as many
multiplications, and loses digits wherever a state is narrow and far from the origin.
"""

import numpy as np
from numpy.typing import DTypeLike

from ..._utils.memo import remembered
from ..._utils.types import Array
from ..jit import compiled, inlined
from ..simd import LANES, Vector, add_to, element, fetch, fma, negated, splat, store, width
from ..tables import aligned, by_vector, pad, padded, remembered_by_vector, require_fit

_ROWS = 64


def quadratic_table(values: Array, means: Array, precisions: Array, constants: Array) -> Array:
    """The padded table of constants_k − ½ Σ_d precisions_kd (x_td − μ_kd)²."""
    require_fit(values.shape[1:] == means.shape[1:])
    table = aligned((len(values), padded(len(means), values.dtype)), values.dtype)
    _quadratic(values, *_quadratic_forms(precisions, means, constants, values.dtype), table)
    return table


@remembered
def _quadratic_forms(
    precisions: Array, means: Array, constants: Array, dtype: DTypeLike
) -> list[Array]:
    require_fit(means.shape == precisions.shape and constants.shape == means.shape[:1])
    # In single precision, rounding μ s costs no more than rounding μ, so the cheap form is free.
    roots = np.sqrt(0.5 * precisions)
    forms = (-means * roots, roots) if dtype == np.float32 else (means, -0.5 * precisions)
    return [*(by_vector(form, dtype) for form in forms), pad(constants, -np.inf, dtype)]


@inlined
def _add_square(total: Vector, x: Array, at: int, mean: Vector, weight: Vector) -> Vector:
    """total + w (x − μ)²; or in single precision total − (x s − μ s)², one operation fewer."""
    if width(x) > LANES:
        z = fma(weight, element(x, at), mean)
        return fma(negated(z), z, total)
    residual = element(x, at) - mean
    return fma(residual * weight, residual, total)


@compiled
def _quadratic(x: Array, means: Array, weights: Array, constants: Array, table: Array) -> None:
    n_rows, n_channels = x.shape
    size, lanes = table.shape[1], width(table)
    for begin in range(0, n_rows, _ROWS):
        for k in range(0, size, lanes):
            for t0 in range(begin, min(begin + _ROWS, n_rows), 4):
                # Four rows share each fetch of the parameters; the last row fills a short group.
                last = n_rows - 1
                t1, t2, t3 = min(t0 + 1, last), min(t0 + 2, last), min(t0 + 3, last)
                s0 = s1 = s2 = s3 = fetch(constants, k)
                for d in range(n_channels):
                    at = k * n_channels + d * lanes
                    mean, weight = fetch(means, at), fetch(weights, at)
                    s0 = _add_square(s0, x, t0 * n_channels + d, mean, weight)
                    s1 = _add_square(s1, x, t1 * n_channels + d, mean, weight)
                    s2 = _add_square(s2, x, t2 * n_channels + d, mean, weight)
                    s3 = _add_square(s3, x, t3 * n_channels + d, mean, weight)
                store(table, t0 * size + k, s0)
                store(table, t1 * size + k, s1)
                store(table, t2 * size + k, s2)
                store(table, t3 * size + k, s3)


def central_moments(
    values: Array, bounds: Array, posteriors: Array, means: Array
) -> tuple[Array, Array, Array]:
    """Σ γ, Σ γ (x − μ) and Σ γ (x − μ)² for each item: (n, K), (n, K, D) and (n, K, D)."""
    n_states, n_channels = means.shape
    require_fit(
        values.shape[1] == n_channels and posteriors.shape[1] == padded(n_states, values.dtype)
    )
    # Channels go in pairs, so an odd count leaves a spare row.
    even = n_channels + n_channels % 2
    sums = np.zeros((len(bounds) - 1, 1 + 2 * even, posteriors.shape[1]))
    _moments(values, bounds, posteriors, remembered_by_vector(means, values.dtype), sums)
    sums = sums[:, : 1 + 2 * n_channels, :n_states].transpose(0, 2, 1)
    return sums[..., 0], sums[..., 1::2], sums[..., 2::2]


@compiled
def _moments(x: Array, bounds: Array, posteriors: Array, means: Array, sums: Array) -> None:
    n_channels, size, lanes = x.shape[1], posteriors.shape[1], width(x)
    zero = splat(0.0, x)
    for item in range(len(bounds) - 1):
        # Short partial sums go into float64 totals, so float32 input does not drift.
        for begin in range(bounds[item], bounds[item + 1], _ROWS):
            end = min(begin + _ROWS, bounds[item + 1])
            for k in range(0, size, lanes):
                out, count = item * sums.shape[1] * size + k, zero
                for t in range(begin, end):
                    count += fetch(posteriors, t * size + k)
                add_to(sums, out, count)
                for d in range(0, n_channels, 2):
                    e = min(d + 1, n_channels - 1)
                    mean_d = fetch(means, k * n_channels + d * lanes)
                    mean_e = fetch(means, k * n_channels + e * lanes)
                    first_d = second_d = first_e = second_e = zero
                    for t in range(begin, end):
                        gamma = fetch(posteriors, t * size + k)
                        r = element(x, t * n_channels + d) - mean_d
                        first_d, second_d = first_d + gamma * r, fma(gamma * r, r, second_d)
                        r = element(x, t * n_channels + e) - mean_e
                        first_e, second_e = first_e + gamma * r, fma(gamma * r, r, second_e)
                    add_to(sums, out + (2 * d + 1) * size, first_d)
                    add_to(sums, out + (2 * d + 2) * size, second_d)
                    add_to(sums, out + (2 * d + 3) * size, first_e)
                    add_to(sums, out + (2 * d + 4) * size, second_e)
