"""Weigh an ensemble's members by how well their kernels agree with the targets."""

import numpy as np

from ..arrays import Array

_MOST_ITEMS = 600
# In standard deviations of chance. Members below it are weighed alike, so that labels which are
# noise hardly shape the kernel, and leave-one-out predictions stay honest.
_CHANCE_LEVEL = 2.0


def member_gains(
    features: Array, columns: list[slice], targets: Array, weights: Array, groups: Array | None
) -> Array:
    """A factor for each member's kernel, with a mean of 1.

    Over pairs of items from different groups, z = ⟨K, Y Yᵀ⟩ / (‖K‖ √(2 mean (Y Yᵀ)²)) is about
    standard normal if the kernel K says nothing about the centred targets Y.
    """
    if len(columns) == 1:
        return np.ones(1)
    # Rows with unusual targets say the most, so that a rare class is not sampled away.
    centred = targets - weights @ targets / weights.sum()
    centred = centred * np.sqrt(weights)[:, None] / (np.linalg.norm(centred) or 1)
    keys = np.random.default_rng(0).exponential(size=len(features))
    rows = np.sort(np.argsort(keys / (np.linalg.norm(centred, axis=1) + 1e-12))[:_MOST_ITEMS])
    labels = rows if groups is None else groups[rows]
    apart = labels[:, None] != labels
    centred = centred[rows] - centred[rows].mean(axis=0)
    ideal = (centred @ centred.T)[apart]
    if not ideal.any():
        return np.ones(len(columns))
    ideal -= ideal.mean()
    scores = []
    for own in columns:
        block = features[rows, own]
        block -= block.mean(axis=0)
        kernel = (block @ block.T)[apart].astype(np.float64)
        scores.append(kernel @ ideal / (np.sqrt(2 * (kernel @ kernel) * np.mean(ideal**2)) or 1))
    gains = 1 + np.maximum(np.array(scores) - _CHANCE_LEVEL, 0)
    return gains / gains.mean()
