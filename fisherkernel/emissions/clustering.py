"""k-means, for starting EM."""

import numpy as np

from .._utils.types import Array
from ..recursions.counts import outcome_counts
from ..recursions.moments.diagonal import quadratic_table
from ..recursions.tables import pad

_ITERATIONS = 10
_POINTS_PER_CLUSTER = 64
# In standard deviations. It separates repeated points, and keeps rounding from breaking ties.
_JITTER = 1e-3


def cluster(values: Array, n_clusters: int, rng: np.random.Generator) -> Array:
    """A label for each row, from centres found on a subsample."""
    points = values + (_JITTER * rng.standard_normal(values.shape, np.float32))
    size = min(len(points), max(_POINTS_PER_CLUSTER * n_clusters, 1024))
    sample = points[rng.choice(len(points), size, replace=False)]
    centres = _spread_out(sample[: max(size // 4, 1024)], n_clusters, rng)
    bounds = np.array([0, size])
    rows = pad(sample, 0.0)
    for _ in range(_ITERATIONS):
        labels = _nearest(sample, centres)
        counts = np.bincount(labels, minlength=n_clusters)[:, None]
        sums = outcome_counts(labels, bounds, rows, n_clusters)[0, :, : values.shape[1]]
        centres = np.where(counts > 0, sums / np.maximum(counts, 1), centres)
    return _nearest(points, centres)


def mean_filled(points: Array) -> Array:
    """With its column's mean in place of each NaN, which draws a point to no cluster."""
    missing = np.isnan(points)
    if not missing.any():
        return points
    means = np.nansum(points, axis=0) / np.maximum((~missing).sum(axis=0), 1)
    return np.where(missing, means, points)


def _nearest(points: Array, centres: Array) -> Array:
    table = quadratic_table(points, centres, np.ones(centres.shape), np.zeros(len(centres)))
    return table.argmax(axis=1)


def _spread_out(points: Array, n_clusters: int, rng: np.random.Generator) -> Array:
    """Greedy k-means++: of a few points drawn by squared distance, keep the one that helps most."""
    points = points.astype(np.float64)
    norms = np.einsum("ij,ij->i", points, points)
    chosen = [rng.integers(len(points))]
    distances = ((points - points[chosen[0]]) ** 2).sum(axis=1)
    for draws in rng.random((n_clusters - 1, 2 + int(np.log(n_clusters)))):
        cumulative = distances.cumsum()
        candidates = cumulative[:-1].searchsorted(draws * cumulative[-1])
        squares = norms[candidates, None] + norms - 2 * points[candidates] @ points.T
        options = np.minimum(np.maximum(squares, 0), distances)
        best = options.sum(axis=1).argmin()
        chosen.append(candidates[best])
        distances = options[best]
    return points[chosen]
