"""k-means on few points in few dimensions, where numpy's calls would cost more than the work."""

import numpy as np

from ..._utils.types import Array
from ..jit import compiled


@compiled
def _claim(
    points: Array, centres: Array, k: int, nearest: Array, labels: Array, spare: Array
) -> None:
    """Give centre k the points that are nearer to it than to any before."""
    spare.fill(0.0)
    for d in range(len(points)):
        row, centre = points[d], centres[k, d]
        for index in range(len(spare)):
            spare[index] += (row[index] - centre) ** 2
    for index in range(len(spare)):
        labels[index] = k if spare[index] < nearest[index] else labels[index]
        nearest[index] = min(spare[index], nearest[index])


@compiled
def cluster_columns(points: Array, draws: Array, n_iterations: int) -> Array:
    """A label for each column. A centre is seeded by each uniform draw, as in k-means++."""
    size, count = points.shape
    centres, labels = np.zeros((len(draws), size), np.float32), np.zeros(count, np.int32)
    nearest, spare = np.empty(count, np.float32), np.empty(count, np.float32)
    nearest.fill(1e30)
    for k in range(len(draws)):
        total, chosen = 0.0, 0
        for distance in nearest:
            total += float(distance)
        total *= draws[k]
        while total > nearest[chosen] and chosen < count - 1:
            total, chosen = total - nearest[chosen], chosen + 1
        for d in range(size):
            centres[k, d] = points[d, chosen]
        _claim(points, centres, k, nearest, labels, spare)
    for _ in range(n_iterations):
        sums = np.zeros((len(draws), size + 1), np.float32)
        for index in range(count):
            sums[labels[index], size] += 1
            for d in range(size):
                sums[labels[index], d] += points[d, index]
        nearest.fill(1e30)
        for k in range(len(draws)):
            if sums[k, size]:
                for d in range(size):
                    centres[k, d] = sums[k, d] / sums[k, size]
            _claim(points, centres, k, nearest, labels, spare)
    return labels
