"""Which axis of an item is time. aeon and sktime put it last, and this package first."""

import warnings
from collections.abc import Sequence

import numpy as np

from .._utils.types import Array

TIME_AXES = ("auto", "first", "last")
SAMPLED_ITEMS = 32
_SAMPLED_SIDE = 512
# Series of so few steps, or with so many channels for each step, are rare.
_FEW_STEPS, _CHANNELS_PER_STEP = 6, 20


def require_time_first(items: Sequence[Array], setting: str) -> None:
    """Stop if a sample of items looks like (channels, steps).

    `setting` is how the user says which it is, with {} for "first" or "last".
    """
    arrays = [item for item in items if item.ndim == 2 and item.size and item.dtype.kind in "iuf"]
    if not arrays or len({len(array) for array in arrays}) > 1:
        return
    n_steps, n_channels = arrays[0].shape
    advice = (
        f"Give {setting.format('last')} if an item is (channels, steps), as in aeon and sktime, "
        f"or {setting.format('first')} if it is (steps, channels)."
    )
    if len({array.shape for array in arrays}) > 1:
        raise ValueError(f"the items differ in their last axis and not in their first. {advice}")
    if n_channels == 1 or (1 < n_steps >= n_channels and n_channels < 16):
        return
    doubt = f"items of shape {arrays[0].shape} would be {n_steps} step(s) of {n_channels} channels"
    block = np.array([array[:_SAMPLED_SIDE, :_SAMPLED_SIDE] for array in arrays], np.float64)
    along_last, along_first = _smoothness(block), _smoothness(block.swapaxes(1, 2))
    if n_steps >= n_channels:
        if along_last > max(0.6, along_first + 0.3):
            raise ValueError(f"{doubt}, but they are smooth along the last axis. {advice}")
        return
    lopsided = n_channels >= n_steps * (3 if n_steps <= _FEW_STEPS else _CHANNELS_PER_STEP)
    if n_steps == 1 or lopsided or (n_channels > _FEW_STEPS and along_last > 0.3):
        raise ValueError(f"{doubt}. {advice}")
    if n_channels > _FEW_STEPS and along_first < 0.3:
        warnings.warn(f"The {doubt}, and are read so. {advice}", stacklevel=2)


def _smoothness(block: Array) -> float:
    """The correlation of neighbours along the last axis, without what all the items share."""
    block = np.where(np.isfinite(block), block, 0)
    block = block / (np.abs(block).max() or 1)
    if len(block) > 1:
        block = block - block.mean(axis=0)
    block = block - block.mean(axis=2, keepdims=True)
    spread = (block**2).sum(axis=2)
    varied = spread > 0
    products = (block[..., 1:] * block[..., :-1]).sum(axis=2)
    return float((products[varied] / spread[varied]).mean()) if varied.any() else 0.0


def time_first(item: Array) -> Array:
    """A (channels, steps) item as (steps, channels)."""
    return item.T if item.ndim == 2 else item
