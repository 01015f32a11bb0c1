"""Which axis of an item is time. aeon and sktime put it last, and this package first."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from .._utils.errors import InputError, InputWarning, Part, Setting
from .._utils.types import Array, Item
from .batch import Recordings, parts_of
from .collection import Items, Listed
from .episode import Episode
from .numeric import as_numbers, is_numeric
from .padding import has_padding, without_padding

TimeAxis = Literal["auto", "first", "last"]
_SAMPLED_ITEMS = 32
_SAMPLED_SIDE = 512
# Series of so few steps, or with so many channels for each step, are rare.
_FEW_STEPS, _CHANNELS_PER_STEP = 6, 20
# A last axis as short as the first of these is never time; nor the second, if it is the shorter.
_FEW_CHANNELS, _SOME_CHANNELS = 4, 15


def require_time_first(items: Sequence[Item], owner: str = "") -> None:
    """Stop if the items look like (channels, steps). `owner` is the class that has the setting."""
    arrays = _sample(items)
    if not arrays or len({len(array) for array in arrays}) > 1:
        return
    n_steps, n_channels = arrays[0].shape
    advice = _advice(owner)
    widths = {array.shape[1] for array in arrays}
    if len(widths) > 1:
        if max(widths) <= n_steps and 2 * len(widths) <= len(arrays):
            # One item with a channel too many is named later.
            return
        raise InputError("the items differ in their last axis and not in their first. ", *advice)
    read_as = (
        f"items of shape {arrays[0].shape} would be {n_steps} step(s) of {n_channels} channels"
    )
    block = np.array([array[:_SAMPLED_SIDE, :_SAMPLED_SIDE] for array in arrays], np.float64)
    along_last, along_first = _smoothness(block), _smoothness(block.swapaxes(1, 2))
    if n_steps >= n_channels:
        if along_last > max(0.6, along_first + 0.3):
            raise InputError(f"{read_as}, but they are smooth along the last axis. ", *advice)
        return
    lopsided = n_channels >= n_steps * (3 if n_steps <= _FEW_STEPS else _CHANNELS_PER_STEP)
    if lopsided or (n_channels > _FEW_STEPS and along_last > 0.3):
        raise InputError(f"{read_as}. ", *advice)
    if n_channels > _FEW_STEPS and along_first < 0.3:
        warnings.warn(InputWarning(f"The {read_as}, and are read so. ", *advice), stacklevel=2)


def _advice(owner: str) -> list[Part]:
    before, after = (f"{owner}(", ")") if owner else ("", "")
    return [
        f"Give {before}",
        Setting("time_axis", "last"),
        f"{after} if an item is (channels, steps), as in aeon and sktime, or {before}",
        Setting("time_axis", "first"),
        f"{after} if it is (steps, channels).",
    ]


def _is_plainly_time_first(n_steps: int, n_channels: int) -> bool:
    return n_channels <= _FEW_CHANNELS or n_channels <= min(n_steps, _SOME_CHANNELS)


def _sample(items: Sequence[Item]) -> list[Array]:
    """Items with two axes. Two lengths settle the matter, so a lazy collection is hardly read."""
    arrays: list[Array] = []
    for index in range(0, len(items), max(len(items) // _SAMPLED_ITEMS, 1)):
        item = items[index]
        if isinstance(item, Episode) and (item.times is not None or item.events is not None):
            break
        sequence = parts_of(item)[0]
        if not is_numeric(sequence) or np.ndim(sequence) != 2:
            break
        array = as_numbers(sequence)
        if not array.size:
            continue
        if not arrays and _is_plainly_time_first(*array.shape):
            break
        arrays.append(array)
        if len(array) != len(arrays[0]):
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


def with_time_first(items: Items, time_axis: str) -> Items:
    """Each series as (steps, channels), and without its padding."""
    array = items.plain()
    if isinstance(array, np.ndarray) and (array.ndim == 3 or array.dtype.kind in "biuf"):
        # One array stays one, which is much quicker to pack.
        if time_axis == "last" and array.ndim == 3:
            items = Listed(np.ascontiguousarray(array.swapaxes(1, 2)))
        return items.apply(without_padding) if has_padding(items.plain()) else items
    if time_axis == "last":
        return items.apply(_transposed).apply(without_padding)
    return items if isinstance(array, np.ndarray) else items.apply(without_padding)


def _transposed(item: Item) -> Item:
    if isinstance(item, Recordings):
        return Recordings(map(_transposed, item.parts))
    if isinstance(item, Episode):
        return replace(item, values=_transposed(item.values))
    return as_numbers(item).T
