"""Clicks in a sound and hot pixels in a picture, which would set the scale of all the rest."""

import numpy as np

from .._utils.types import Array

# A true transient or spot has more large values than this.
_FEW = 8


def clip_wild(values: Array, reach: float, kept_reach: float | None = None) -> Array:
    """Clip the few values that lie more than `reach` times the others' range beyond it.

    They come to lie `kept_reach` ranges beyond it: by default `reach`, so they stay in sight.
    """
    if values.size <= 4 * _FEW:
        return values
    ordered = np.partition(values, [_FEW, values.size - 1 - _FEW], axis=None)
    low, high = float(ordered[_FEW]), float(ordered[-1 - _FEW])
    excess = max(low - float(ordered[:_FEW].min()), float(ordered[-_FEW:].max()) - high)
    if low == high or excess <= reach * (high - low):
        return values
    margin = (reach if kept_reach is None else kept_reach) * (high - low)
    clipped = np.clip(values, np.float64(low - margin), np.float64(high + margin))
    return clipped.astype(values.dtype)
