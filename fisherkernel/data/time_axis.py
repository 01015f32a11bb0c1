"""Which axis of an item is time. aeon and sktime put it last, and this package first."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from .._utils.types import Array
from .batch import Recordings, parts_of
from .collection import ItemError, LazyItems
from .numeric import as_numbers, is_symbolic

TimeAxis = Literal["auto", "first", "last"]
_SAMPLED_ITEMS = 32
_SAMPLED_SIDE = 512
# Series of so few steps, or with so many channels for each step, are rare.
_FEW_STEPS, _CHANNELS_PER_STEP = 6, 20
# A last axis as short as the first of these is never time; nor the second, if it is the shorter.
_FEW_CHANNELS, _SOME_CHANNELS = 4, 15


def require_time_first(items: Sequence[Any], setting: str) -> None:
    """Stop if the items look like (channels, steps).

    `setting` is how the user says which it is, with {} for "first" or "last".
    """
    arrays = _sample(items)
    if not arrays or len({len(array) for array in arrays}) > 1:
        return
    n_steps, n_channels = arrays[0].shape
    advice = (
        f"Give {setting.format('last')} if an item is (channels, steps), as in aeon and sktime, "
        f"or {setting.format('first')} if it is (steps, channels)."
    )
    if len(widths := {array.shape[1] for array in arrays}) > 1:
        if max(widths) <= n_steps and 2 * len(widths) <= len(arrays):
            # One item with a channel too many is named later.
            return
        raise ValueError(f"the items differ in their last axis and not in their first. {advice}")
    doubt = f"items of shape {arrays[0].shape} would be {n_steps} step(s) of {n_channels} channels"
    block = np.array([array[:_SAMPLED_SIDE, :_SAMPLED_SIDE] for array in arrays], np.float64)
    along_last, along_first = _smoothness(block), _smoothness(block.swapaxes(1, 2))
    if n_steps >= n_channels:
        if along_last > max(0.6, along_first + 0.3):
            raise ValueError(f"{doubt}, but they are smooth along the last axis. {advice}")
        return
    lopsided = n_channels >= n_steps * (3 if n_steps <= _FEW_STEPS else _CHANNELS_PER_STEP)
    if lopsided or (n_channels > _FEW_STEPS and along_last > 0.3):
        raise ValueError(f"{doubt}. {advice}")
    if n_channels > _FEW_STEPS and along_first < 0.3:
        warnings.warn(f"The {doubt}, and are read so. {advice}", stacklevel=2)


def _is_plainly_time_first(n_steps: int, n_channels: int) -> bool:
    return n_channels <= _FEW_CHANNELS or n_channels <= min(n_steps, _SOME_CHANNELS)


def _sample(items: Sequence[Any]) -> list[Array]:
    """Items with two axes. Two lengths settle the matter, so a lazy collection is hardly read."""
    arrays: list[Array] = []
    # A faulty item is reported later, with its number.
    with suppress(ItemError):
        for index in range(0, len(items), max(len(items) // _SAMPLED_ITEMS, 1)):
            item = parts_of(items[index])[0]
            if is_symbolic(item) or (array := as_numbers(item)).ndim != 2:
                break
            if not arrays and array.size and _is_plainly_time_first(*array.shape):
                break
            arrays += [array] * bool(array.size)
            if arrays and len(arrays[-1]) != len(arrays[0]):
                break
    return arrays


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


def time_first(item: Any) -> Any:
    """A (channels, steps) item as (steps, channels)."""
    if isinstance(item, Recordings):
        return Recordings(map(time_first, item.parts))
    array = as_numbers(item)
    return array.T if array.ndim == 2 else array


def with_time_first(items: Any) -> Any:
    """A list or an array of (channels, steps) items as (steps, channels)."""
    if isinstance(items, np.ndarray) and items.ndim == 3:
        return np.ascontiguousarray(items.swapaxes(1, 2))
    if isinstance(items, np.ndarray) and items.ndim == 2 and items.dtype.kind in "biuf":
        return items
    return list(LazyItems(time_first, items))
