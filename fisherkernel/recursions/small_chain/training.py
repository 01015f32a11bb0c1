"""EM for a small chain on rows of unit variance, without leaving compiled code.

`probs` holds the start, and then each state's transitions. State k emits means_k + L_k z for
standard normal z, where `factors` holds each lower triangular L_k.
"""

import math

import numpy as np

from ..._utils.types import Array
from ..jit import borrowing, compiled
from .rows import WIDTH
from .scores import LEAST_TRANSITION, Chain, total_sums
from .seeds import cluster_columns

_ITERATIONS, _CLUSTER_ITERATIONS = 4, 5
_PSEUDOCOUNT, _PRIOR, _VARIANCE_FLOOR, _STICKINESS = 0.5, 0.01, 1e-5, 0.5


@compiled
def compile_chain(probs: Array, means: Array, factors: Array, full: bool) -> Chain:
    count, size = means.shape
    moves = np.zeros((2 * WIDTH + 1, WIDTH), np.float32)
    whitening = np.zeros((2 * size + (size * (size + 1) // 2 if full else size), WIDTH), np.float32)
    inverse = np.zeros((size, size))
    for k in range(count):
        moves[2 * WIDTH, k] = probs[0, k]
        for j in range(count):
            moves[k, j] = moves[WIDTH + j, k] = probs[1 + k, j]
        at = 0
        for d in range(size):
            # Row d of W = L⁻¹, by forward substitution, and c = −W μ.
            low, offset = 0 if full else d, 0.0
            for j in range(low, d + 1):
                total = 1.0 if j == d else 0.0
                for i in range(j, d):
                    total -= factors[k, d, i] * inverse[i, j]
                whitening[at + 2 + j - low, k] = inverse[d, j] = total / factors[k, d, d]
                offset -= inverse[d, j] * means[k, j]
            whitening[at, k], whitening[at + 1, k] = math.log(inverse[d, d]), offset
            at += 3 + d - low
    return Chain(count, full, moves, whitening)


@borrowing
def _normalise(probs: Array) -> None:
    for row in range(len(probs)):
        total = 0.0
        for k in range(probs.shape[1]):
            total += probs[row, k]
        for k in range(probs.shape[1]):
            leaky = probs[row, k] / total + LEAST_TRANSITION
            probs[row, k] = leaky / (1 + probs.shape[1] * LEAST_TRANSITION)


@borrowing
def _cholesky(covariance: Array, factor: Array, full: bool) -> None:
    """No channel is left with less than the floor, which rounding in the sums could cause."""
    for d in range(len(factor)):
        for j in range(0 if full else d, d + 1):
            rest = covariance[d, j]
            if full:
                for i in range(j):
                    rest -= factor[d, i] * factor[j, i]
            least = max(_VARIANCE_FLOOR, 1e-6 * covariance[d, d])
            factor[d, j] = math.sqrt(max(rest, least)) if j == d else rest / factor[j, j]


@compiled
def _move_gaussians(sums: Array, means: Array, factors: Array, full: bool) -> None:
    """From the sums in z: μ += L m and Σ = (L S Lᵀ + κ 1) / (n + κ) + floor · 1, with S about m."""
    count, size = means.shape
    shift, scatter, half = np.zeros(size), np.zeros((size, size)), np.zeros((size, size))
    for k in range(count):
        steps, at = sums[0, k], 2 + count
        for d in range(size):
            low = 0 if full else d
            shift[d] = sums[at, k] / (steps + 1e-12)
            for j in range(low, d + 1):
                product = sums[at + 1 + j - low, k] + steps * ((j == d) - shift[d] * shift[j])
                scatter[d, j] = scatter[j, d] = product
            at += 2 + d - low
        half.fill(0.0)
        for d in range(size):
            for i in range(0 if full else d, d + 1):
                means[k, d] += factors[k, d, i] * shift[i]
                for j in range(0 if full else d, size if full else d + 1):
                    half[d, j] += factors[k, d, i] * scatter[i, j]
        for d in range(size):
            for j in range(0 if full else d, d + 1):
                total = _PRIOR * (j == d)
                for i in range(0 if full else j, j + 1):
                    total += half[d, i] * factors[k, j, i]
                scatter[d, j] = total / (steps + _PRIOR) + _VARIANCE_FLOOR * (j == d)
        _cholesky(scatter, factors[k], full)


@compiled
def _start_gaussians(points: Array, labels: Array, count: int, full: bool) -> tuple[Array, Array]:
    """Each state fits its own points: an M-step from standard Gaussians, where z is x."""
    size = len(points)
    means, factors = np.zeros((count, size)), np.zeros((count, size, size))
    sums = np.zeros((2 + count + size + size * (size + 1) // 2, WIDTH))
    for index in range(len(labels)):
        k, at = labels[index], 2 + count
        sums[0, k] += 1
        for d in range(size):
            value, low = np.float64(points[d, index]), 0 if full else d
            sums[at, k] += value
            for j in range(low, d + 1):
                sums[at + 1 + j - low, k] += value * points[j, index] - (j == d)
            at += 2 + d - low
    for k in range(count):
        for d in range(size):
            factors[k, d, d] = 1
    _move_gaussians(sums, means, factors, full)
    return means, factors


@compiled
def train(
    rows: Array,
    firsts: Array,
    lengths: Array,
    allowed: Array,
    full: bool,
    left_right: bool,
    draws: Array,
) -> tuple[Array, Array, Array]:
    """EM on stretches of the rows, from k-means or, left to right, from equal spans of time.

    `draws` are (3, points) uniform numbers, for each point's stretch and time, and the seeds.
    """
    count, n_points, total = allowed.shape[1], draws.shape[1], 0
    points, labels = np.empty((len(rows), n_points), np.float32), np.empty(n_points, np.int32)
    for index in range(n_points):
        stretch = int(draws[0, index] * len(firsts))
        labels[index] = int(draws[1, index] * count)
        total += lengths[stretch]
        for d in range(len(rows)):
            value = rows[d, firsts[stretch] + int(draws[1, index] * lengths[stretch])]
            points[d, index] = 0 if math.isnan(value) else value
    if left_right:
        stay, n_targets = max(1 - 2 * count * n_points / total, 0), 2
    else:
        stay, n_targets = _STICKINESS, count
        labels = cluster_columns(points, draws[2, :count], _CLUSTER_ITERATIONS)
    means, factors = _start_gaussians(points, labels, count, full)
    probs = np.empty((count + 1, count))
    for row in range(count + 1):
        for k in range(count):
            probs[row, k] = (1 - stay) * allowed[row, k] / n_targets
        if row:
            probs[row, row - 1] += stay
    _normalise(probs)
    for _ in range(_ITERATIONS):
        sums = total_sums(compile_chain(probs, means, factors, full), rows, firsts, lengths)
        _move_gaussians(sums, means, factors, full)
        for row in range(count + 1):
            for k in range(count):
                counted = sums[1 + row, k] * (probs[row, k] if row else 1.0)
                probs[row, k] = (counted + _PSEUDOCOUNT) * allowed[row, k]
        _normalise(probs)
    return probs, means, factors
