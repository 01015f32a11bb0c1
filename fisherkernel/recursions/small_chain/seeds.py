"""k-means on few points in few dimensions, where numpy's calls would cost more than the work."""

import numpy as np

from ..._utils.types import Array
from ..jit import compiled
from ..simd import element, fetch, fma, put, splat, store, where_greater
from .rows import WIDTH


def cluster_columns(points: Array, draws: Array, n_iterations: int) -> Array:
    """A label for each column. A centre is seeded by each uniform draw, as in k-means++.

    The last row of the points is ones, and their number is a multiple of `WIDTH`.
    """
    centres, sums = np.zeros((2, len(draws), len(points)), np.float32)
    nearest, labels = np.zeros((2, points.shape[1]), np.float32)
    _cluster(points, draws, n_iterations, centres, sums, nearest, labels)
    return labels.astype(np.int64)


@compiled
def _cluster(
    points: Array, draws: Array, n_iterations: int, centres: Array, sums: Array, nearest: Array,
    labels: Array,
) -> None:  # fmt: skip
    size, count = points.shape
    for iteration in range(1 + n_iterations):
        for index in range(count):
            put(nearest, index, 1e30)
            if iteration:
                for d in range(size):
                    at = np.int64(element(labels, index)) * size + d
                    put(sums, at, element(sums, at) + element(points, d * count + index))
        for k in range(len(draws)):
            n_members, chosen = element(sums, (k + 1) * size - 1), 0
            if not iteration:
                total = 0.0
                for index in range(count):
                    total += element(nearest, index)
                total *= element(draws, k)
                while total > element(nearest, chosen) and chosen < count - 1:
                    total, chosen = total - element(nearest, chosen), chosen + 1
            for d in range(size):
                if not iteration:
                    put(centres, k * size + d, element(points, d * count + chosen))
                elif n_members:
                    put(centres, k * size + d, element(sums, k * size + d) / n_members)
                put(sums, k * size + d, 0.0)
            # Centre k takes the points that are nearer to it than to any before.
            for at in range(0, count, WIDTH):
                distance, least = splat(0.0, points), fetch(nearest, at)
                for d in range(size - 1):
                    gap = fetch(points, d * count + at) - element(centres, k * size + d)
                    distance = fma(gap, gap, distance)
                store(labels, at, where_greater(least, distance, k, fetch(labels, at)))
                store(nearest, at, where_greater(least, distance, distance, least))
