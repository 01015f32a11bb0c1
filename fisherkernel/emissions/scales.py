"""The location and spread of each channel, to which priors and floors are relative."""

import numpy as np

from .._utils.types import Array
from ..data.numeric import transposed

# In standard deviations.
_SPIKE = 10


def channel_scales(values: Array) -> tuple[Array, Array]:
    """Each channel's mean and variance. A constant channel borrows the others' variance."""
    # A channel in each row, since numpy is slow to sum along short ones.
    channels = transposed(values, np.float64)
    known = ~np.isnan(channels)
    # Taken about one of the values, so that a constant channel's mean is exact.
    origin = np.nan_to_num(channels[np.arange(len(channels)), known.argmax(axis=1)])
    offsets = np.where(known, channels - origin[:, None], 0)
    counts = np.maximum(known.sum(axis=1), 1)
    means = offsets.sum(axis=1) / counts
    offsets -= known * means[:, None]
    variances = np.einsum("dt,dt->d", offsets, offsets) / counts
    # A few huge spikes must not raise the floor above the spread of everything else.
    for d in np.flatnonzero(np.abs(offsets).max(axis=1) ** 2 > _SPIKE**2 * variances):
        observed = offsets[d, known[d]]
        bulk = np.clip(observed, *np.quantile(observed, [0.01, 0.99])).var()
        variances[d] = np.clip(_SPIKE**2 * bulk or np.inf, 1e-6 * variances[d], variances[d])
    borrowed = variances[variances > 0].mean() if variances.any() else 1.0
    return origin + means, np.where(variances > 0, variances, borrowed)


def regularised(
    scatter: Array, count: Array, spread: Array, means_differ: Array, prior: float, floor: float
) -> Array:
    """The M-step for variances: Σ = (S + κ V) / (n + κ) + floor · V, where V is `spread`.

    A channel that never moves keeps V in every state. Were it to shrink, each state's would shrink
    by another amount, and the least change in new data would rule the posteriors and the scores.
    """
    variances = (scatter + prior * spread) / (count + prior) + floor * spread
    return np.where(scatter.any(axis=0) | means_differ, variances, spread)
