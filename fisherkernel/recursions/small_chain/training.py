"""EM for a small chain on rows of unit variance.

`probs` holds the start, and then each state's transitions. State k emits means_k + L_k z for
standard normal z, where `factors` holds each lower triangular L_k.
"""

import math

import numpy as np

from ..._utils.types import Array
from ..chain.sweeps import NO_DIAGONALS
from ..jit import compiled
from ..simd import LANES, element, no_unrolling, put
from ..tables import aligned, padded
from .rows import Rows
from .seeds import cluster_columns
from .sums import LEAST_TRANSITION, Chain, moment_pairs, space_for, total_sums

_ITERATIONS, _CLUSTER_ITERATIONS = 4, 5
_PSEUDOCOUNT, _PRIOR, _VARIANCE_FLOOR, _STICKINESS = 0.5, 0.01, 1e-5, 0.5


def compile_chain(probs: Array, means: Array, factors: Array, full: bool) -> Chain:
    n_rows, size = means.shape[1], padded(len(means))
    n_weights = 1 + 2 * n_rows + (n_rows * (n_rows + 1) // 2 if full else n_rows)
    matrices = aligned((2, size // LANES, size + 1, LANES), np.float32)
    whitening = aligned((size // LANES, n_weights, LANES), np.float32)
    matrices[:] = whitening[:] = 0
    whitening[:, 0] = -3e38
    _fill_chain(probs, means, factors, full, np.empty((n_rows, n_rows)), matrices, whitening)
    return Chain(matrices, NO_DIAGONALS, whitening, moment_pairs(n_rows, full), full)


@compiled
def _fill_chain(
    probs: Array, means: Array, factors: Array, full: bool, inverse: Array, matrices: Array,
    whitening: Array,
) -> None:  # fmt: skip
    (count, n_rows), size = means.shape, matrices.shape[2] - 1
    for k in range(count):
        into = k // LANES * (size + 1) * LANES + k % LANES
        out_of = into + (size + 1) * size
        put(matrices, into + size * LANES, element(probs, k))
        put(matrices, out_of + size * LANES, 1.0)
        for j in range(count):
            put(matrices, into + j * LANES, element(probs, (1 + j) * count + k))
            put(matrices, out_of + j * LANES, element(probs, (1 + k) * count + j))
        origin, constant = k // LANES * whitening.shape[1] * LANES + k % LANES, 0.0
        at = origin + LANES
        for d in range(n_rows):
            # Row d of W = L⁻¹, by forward substitution, and c = −W μ.
            low, offset, row = 0 if full else d, 0.0, (k * n_rows + d) * n_rows
            for j in range(low, d + 1):
                total = 1.0 if j == d else 0.0
                for i in range(j, d):
                    total -= element(factors, row + i) * element(inverse, i * n_rows + j)
                total /= element(factors, row + d)
                put(inverse, d * n_rows + j, total)
                put(whitening, at + (2 + j - low) * LANES, total)
                offset -= total * element(means, k * n_rows + j)
            log_weight = -math.log(element(factors, row + d))
            put(whitening, at, log_weight)
            put(whitening, at + LANES, offset)
            at, constant = at + (3 + d - low) * LANES, constant + log_weight
        put(whitening, origin, constant)


@compiled
def _move_gaussians(moments: Array, means: Array, factors: Array, full: bool, spare: Array) -> None:
    """From the sums in z: μ += L m and Σ = (L S Lᵀ + κ 1) / (n + κ) + floor · 1, with S about m."""
    no_unrolling()
    count, size = means.shape
    shift, scatter, half = spare[0, 0], spare[1], spare[2]
    for k in range(count):
        steps, factor, at = moments[0, k], factors[k], 1
        for d in range(size):
            low = 0 if full else d
            shift[d] = moments[at, k] / (steps + 1e-12)
            for j in range(low, d + 1):
                product = moments[at + 1 + j - low, k] - steps * shift[d] * shift[j]
                scatter[d, j] = scatter[j, d] = product
            at += 2 + d - low
        for d in range(size):
            low = 0 if full else d
            for j in range(low, d + 1):
                means[k, d] += factor[d, j] * shift[j]
                total = 0.0
                for i in range(low, d + 1):
                    total += factor[d, i] * scatter[i, j]
                half[d, j] = total
        for d in range(size):
            for j in range(0 if full else d, d + 1):
                total = _PRIOR * (j == d)
                for i in range(0 if full else j, j + 1):
                    total += half[d, i] * factor[j, i]
                scatter[d, j] = total / (steps + _PRIOR) + _VARIANCE_FLOOR * (j == d)
        # Cholesky's method. No channel is left with less than the floor, as rounding could cause.
        for d in range(size):
            least = max(_VARIANCE_FLOOR, 1e-6 * scatter[d, d])
            for j in range(0 if full else d, d + 1):
                rest = scatter[d, j]
                for i in range(j if full else 0):
                    rest -= factor[d, i] * factor[j, i]
                factor[d, j] = math.sqrt(max(rest, least)) if j == d else rest / factor[j, j]


def _probabilities(weights: Array) -> Array:
    leaky = weights / weights.sum(axis=1, keepdims=True) + LEAST_TRANSITION
    return leaky / (1 + weights.shape[1] * LEAST_TRANSITION)


def train(
    rows: Rows, firsts: Array, lengths: Array, allowed: Array, full: bool, left_right: bool,
    draws: Array,
) -> tuple[Array, Array, Array]:  # fmt: skip
    """EM on stretches of the rows, from k-means or, left to right, from equal spans of time.

    `draws` are (3, points) uniform numbers, for each point's stretch and time, and the seeds.
    """
    count, n_rows, size = allowed.shape[1], len(rows.values), padded(allowed.shape[1])
    stretches = (draws[0] * len(firsts)).astype(int)
    columns = firsts[stretches] + (draws[1] * lengths[stretches]).astype(int)
    points = np.ones((n_rows + 1, len(columns)), np.float32)
    points[:-1] = rows.values.take(columns, axis=1)
    if rows.has_gaps:
        points[np.isnan(points)] = 0
    if left_right:
        stay, n_targets = max(1 - 2 * count * len(columns) / lengths[stretches].sum(), 0), 2
        labels = (draws[1] * count).astype(int)
    else:
        stay, n_targets = _STICKINESS, count
        labels = cluster_columns(points, draws[2, :count], _CLUSTER_ITERATIONS)
    probs = _probabilities((1 - stay) / n_targets * allowed + stay * np.eye(count + 1, count, -1))

    # Each state fits its own points: an M-step from standard Gaussians, where z is x.
    means, factors = np.zeros((count, n_rows)), np.array([np.eye(n_rows)] * count)
    moments = np.zeros((len(moment_pairs(n_rows, full)), size))
    _add_labelled(points, labels, moment_pairs(n_rows, full), moments)
    spare = np.empty((3, n_rows, n_rows))
    _move_gaussians(moments, means, factors, full, spare)

    chain = compile_chain(probs, means, factors, full)
    space, counted = space_for(chain, n_rows, lengths.max()), np.array([size, *range(count)])
    for _ in range(_ITERATIONS):
        _fill_chain(probs, means, factors, full, spare[0], chain.matrices, chain.whitening)
        sums = total_sums(chain, rows, firsts, lengths, space)
        _move_gaussians(sums[size + 1 :], means, factors, full, spare)
        probs = _probabilities((sums[counted, :count] + _PSEUDOCOUNT) * allowed)
    return probs, means, factors


@compiled
def _add_labelled(points: Array, labels: Array, pairs: Array, moments: Array) -> None:
    for index in range(len(labels)):
        for p in range(len(pairs)):
            first = element(points, element(pairs, 2 * p) * len(labels) + index)
            second = element(points, element(pairs, 2 * p + 1) * len(labels) + index)
            at = p * moments.shape[1] + element(labels, index)
            put(moments, at, element(moments, at) + np.float64(first) * second)
