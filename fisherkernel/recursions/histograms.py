"""The inner loops of dense SIFT."""

import math

import numpy as np

from .._utils.types import Array
from .jit import allocating, compiled
from .simd import fetch, fma, lane_sum, maximum, splat, square_root, store

ORIENTATIONS = 8
CELLS = 4
_LENGTH = CELLS * CELLS * ORIENTATIONS
_CLIP = 0.2


@allocating
def orientation_planes(magnitudes: Array, angles: Array) -> Array:
    """(H, W, 8): each pixel's gradient magnitude, shared between its two nearest orientations."""
    planes = np.zeros((*magnitudes.shape, ORIENTATIONS), np.float32)
    for y in range(len(planes)):
        for x in range(planes.shape[1]):
            position = angles[y, x] * (ORIENTATIONS / (2 * math.pi))
            lower = int(position)
            upper_part = magnitudes[y, x] * (position - lower)
            planes[y, x, lower % ORIENTATIONS] = magnitudes[y, x] - upper_part
            planes[y, x, (lower + 1) % ORIENTATIONS] = upper_part
    return planes


@compiled
def gather_descriptors(
    planes: Array,
    ys: Array,
    xs: Array,
    window: Array,
    least_contrast: float,
    root: bool,
    out: Array,
) -> None:
    """Write the normalised descriptor of each grid point to the first 128 columns of `out`.

    `ys` and `xs` hold the centres of the four cells of each row and column of the grid.
    """
    for row in range(len(ys) * len(xs)):
        down, across = ys[row // len(xs)], xs[row % len(xs)]
        for i in range(CELLS):
            for j in range(CELLS):
                cell, weight = planes[down[i], across[j]], window[i] * window[j]
                for o in range(ORIENTATIONS):
                    out[row, np.uint64((i * CELLS + j) * ORIENTATIONS + o)] = weight * cell[o]
        span = range(row * out.shape[1], row * out.shape[1] + _LENGTH, 16)
        squares = sums = splat(0.0, out)
        for at in span:
            squares = fma(fetch(out, at), fetch(out, at), squares)
        length = math.sqrt(lane_sum(squares))
        # Clipping keeps one strong edge from ruling the descriptor.
        ceiling = splat(-_CLIP * length, out)
        squares = sums
        for at in span:
            clipped = 0.0 - maximum(0.0 - fetch(out, at), ceiling)
            store(out, at, clipped)
            sums, squares = sums + clipped, fma(clipped, clipped, squares)
        norm = lane_sum(sums) if root else math.sqrt(lane_sum(squares))
        scale = 1 / norm if length > least_contrast else 0.0
        for at in span:
            scaled = fetch(out, at) * scale
            store(out, at, square_root(scaled) if root else scaled)
