"""Weigh an ensemble's members by how well their kernels agree with the targets."""

import numpy as np

from ..._utils.types import Array

_MOST_ITEMS = 600
# In standard deviations of chance. Members below it are weighed alike, so that labels which are
# noise hardly shape the kernel, and leave-one-out predictions stay honest.
_CHANCE_LEVEL = 2.0


def member_gains(
    features: Array, columns: list[slice], targets: Array, weights: Array, groups: Array | None
) -> Array:
    """A factor for each member's kernel, with a mean of 1.

    Let S_gh be the sum of K ⊙ Y Yᵀ between the items of groups g and h, for a kernel K and centred
    targets Y. If K says nothing about Y, z = Σ S_gh / √(2 Σ S_gh²) over g ≠ h is about standard
    normal.
    """
    if len(columns) == 1:
        return np.ones(1)
    # Rows with unusual targets say the most, so that a rare class is not sampled away.
    centred = targets - weights @ targets / weights.sum()
    centred = centred * np.sqrt(weights)[:, None] / (np.linalg.norm(centred) or 1)
    keys = np.random.default_rng(0).exponential(size=len(features))
    rows = np.sort(np.argsort(keys / (np.linalg.norm(centred, axis=1) + 1e-12))[:_MOST_ITEMS])
    labels = rows if groups is None else groups[rows]
    rows = rows[np.argsort(labels, kind="stable")]
    firsts = np.unique(np.sort(labels), return_index=True)[1]
    centred = centred[rows] - centred[rows].mean(axis=0)
    ideal, scores = centred @ centred.T, []
    for own in columns:
        block = features[rows, own]
        block -= block.mean(axis=0)
        agreement = (block @ block.T) * ideal
        if len(firsts) < len(rows):
            agreement = np.add.reduceat(np.add.reduceat(agreement, firsts), firsts, axis=1)
        np.fill_diagonal(agreement, 0)
        scores.append(agreement.sum() / (np.sqrt(2) * np.linalg.norm(agreement) or 1))
    gains = 1 + np.maximum(np.array(scores) - _CHANCE_LEVEL, 0)
    return gains / gains.mean()
