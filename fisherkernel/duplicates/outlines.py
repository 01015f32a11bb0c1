"""Clusters of items that are far nearer to one another than to any other, as after jitter."""

import numpy as np
from scipy.spatial import KDTree

from .._utils.types import Array
from ..data.chunks import runs
from .graphs import components

# Near-duplicates are this many times nearer than the next item is, and than the items' spread.
_GAP, _NEARER_THAN_SPREAD = 3.0, 3.0
NEIGHBOURS = 32
_SEARCH_AXES = 6
# Chance may account for this fraction of the gaps that are trusted. A missed link costs more.
_FALSE_DISCOVERIES = 0.2
# A difference with no more than this fraction of its power along the main axes is noise.
_NOISE_ON_MAIN_AXES = 0.4


def near_duplicates(outlines: Array) -> Array:
    """A cluster for each outline. No two outlines may come from equal items."""
    count = len(outlines)
    if count < 3 or not outlines.size:
        return np.arange(count)
    centred = outlines - outlines.mean(axis=0)
    spread = float(np.sqrt(np.einsum("ij,ij->", centred, centred) / count))
    main_axes = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -_SEARCH_AXES:]
    neighbours, distances = _nearest(centred, main_axes)
    # The nearest is the item itself. The others are near-duplicates up to the first wide gap.
    gaps = _is_gap(distances[:, 1:-1], distances[:, 2:], spread)
    unlikely = _discoveries(np.where(gaps, _p_values(distances), 1))
    gaps &= unlikely | _differs_by_noise(centred, main_axes, neighbours[:, 1])[:, None]
    n_linked = np.where(gaps.any(axis=1), gaps.argmax(axis=1) + 2, 0)
    item, rank = np.nonzero(np.arange(distances.shape[1]) < n_linked[:, None])
    crowds = _crowds(centred, main_axes, neighbours, distances, spread)
    return components(count, np.c_[item, neighbours[item, rank]], *crowds)


def _is_gap(inner: Array, outer: Array, spread: float) -> Array:
    return (outer > _GAP * inner + 1e-3 * spread) & (inner * _NEARER_THAN_SPREAD < spread)


def _p_values(distances: Array) -> Array:
    """How likely independent items are to leave so wide a gap after each neighbour.

    Items with few degrees of freedom, such as tones of one pitch, often lie close by chance. In d
    dimensions, P(r[k+1] / r[k] > g) = g^(−k d). The neighbours past the gap give the estimate
    1 / d = Σ log(r[m] / r[j]) / Σ log(m / j), where m is the last.
    """
    logs = np.log(distances[:, 1:].astype(np.float64) + 1e-12)
    log_ranks = np.log(np.arange(1, logs.shape[1] + 1))[None]
    # Where few neighbours are left to tell, the estimate tends to d = 2.
    dimension = (_spread_beyond(log_ranks) + 0.5) / (_spread_beyond(logs) + 0.25)
    # On a curve, chance clusters are common and each member shows the same gap. So the neighbours
    # past the first count for nothing up to d = 1.5, and in full from d = 3.
    exponents = dimension + np.arange(logs.shape[1] - 1) * np.clip(2 * dimension - 3, 0, dimension)
    return np.exp(-exponents * np.diff(logs, axis=1))


def _discoveries(p_values: Array) -> Array:
    """Benjamini and Hochberg's rule: where most items have a gap, a modest one is credible."""
    smallest = np.sort(p_values.min(axis=1))
    bounds = _FALSE_DISCOVERIES * np.arange(1, len(smallest) + 1) / len(smallest)
    return p_values <= smallest[smallest <= bounds].max(initial=0)


def _spread_beyond(logs: Array) -> Array:
    """For each column k but the last, m: Σ (logs[m] − logs[j]) over j > k."""
    return np.cumsum((logs[:, -1:] - logs)[:, :0:-1], axis=1)[:, ::-1]


def _differs_by_noise(points: Array, main_axes: Array, nearest: Array) -> Array:
    """Whether each point and its nearest agree, within their noise, along all the main axes.

    Smooth items vary mostly along a few axes, and chance neighbours differ along those too.
    """
    power = ((points - points[nearest]) ** 2).sum(axis=1)
    on_main_axes = ((main_axes - main_axes[nearest]) ** 2).sum(axis=1)
    above_noise = main_axes.var(axis=0).min() > _GAP**2 * power / points.shape[1]
    return above_noise & (on_main_axes < _NOISE_ON_MAIN_AXES * power)


def _nearest(points: Array, axes: Array) -> tuple[Array, Array]:
    """Neighbours along the main axes, in the order of their true distances."""
    neighbours = KDTree(axes).query(axes, min(NEIGHBOURS + 1, len(points)))[1]
    distances = np.empty(neighbours.shape, points.dtype)
    for rows in runs(len(points), 1024):
        distances[rows] = np.linalg.norm(points[neighbours[rows]] - points[rows, None], axis=2)
    order = distances.argsort(axis=1)
    return np.take_along_axis(neighbours, order, 1), np.take_along_axis(distances, order, 1)


def _crowds(
    points: Array, main_axes: Array, neighbours: Array, distances: Array, spread: float
) -> list[Array]:
    """The pairs of each cluster that is too large for a list of neighbours to reach its gap."""
    reach = distances[:, distances.shape[1] // 2]
    # Both ends must be crowded, or an outsider would join the crowd that is nearest to it.
    near = distances <= 2 * np.minimum(reach[:, None], reach[neighbours])
    item, rank = np.nonzero(near & (distances * _NEARER_THAN_SPREAD < spread))
    labels = components(len(points), np.c_[item, neighbours[item, rank]])
    squares = np.einsum("ij,ij->i", points, points)
    crowds = []
    for label in np.flatnonzero(np.bincount(labels) > NEIGHBOURS // 2):
        members = np.flatnonzero(labels == label)
        centre = points[members].mean(axis=0)
        # Two members are √2 times as far apart as each is from the centre.
        inner = np.sqrt(2 * points[members].var(axis=0).sum())
        outside = squares - 2 * points @ centre + centre @ centre
        outside[members] = np.inf
        outer = np.sqrt(max(outside.min(), 0))
        # A crowd that lies along the main axes may be a chance one, and needs a wider gap.
        if 2 * main_axes[members].var(axis=0).sum() > _NOISE_ON_MAIN_AXES * inner**2:
            outer /= _GAP
        if _is_gap(inner, outer, spread):
            crowds.append(np.c_[members[:-1], members[1:]])
    return crowds
