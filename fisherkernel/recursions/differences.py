"""Repeated differences of channels, centred on the step, with each sequence's ends repeated."""

from functools import lru_cache

import numpy as np

from .._utils.types import Array
from .jit import compiled
from .simd import element, put


@lru_cache(1024)
def plan_differences(
    n_channels: int, pairs: tuple[tuple[int, ...], ...], keep_values: bool
) -> tuple[Array, Array]:
    """For pairs of an order and a dilation: the differences to take, and the columns to keep.

    A difference is a source column, and how far ahead and behind it looks. It appends a column.
    """
    differences: list[tuple[int, int, int]] = []
    # The first column of each order of differences, by dilation.
    levels: dict[int, list[int]] = {}
    kept = [0] if keep_values else []
    for order, dilation in pairs:
        firsts = levels.setdefault(dilation, [0])
        while len(firsts) <= order:
            # An odd dilation cannot be split evenly, so the longer side alternates.
            ahead = (dilation + (len(firsts) - 1) % 2) // 2
            sources = range(firsts[-1], firsts[-1] + n_channels)
            firsts.append(n_channels + len(differences))
            differences += [(source, ahead, dilation - ahead) for source in sources]
        kept.append(firsts[order])
    outputs = np.array([first + channel for first in kept for channel in range(n_channels)])
    return np.array(differences, np.int64).reshape(-1, 3), outputs


def differences_of(values: Array, offsets: Array, differences: Array, kept: Array) -> Array:
    """The columns of a plan, for the sequences between `offsets`."""
    columns = np.empty((len(values), values.shape[1] + len(differences)), values.dtype)
    _fill(np.ascontiguousarray(values), offsets, differences, columns)
    return columns.take(kept, axis=1)


@compiled
def _fill(values: Array, offsets: Array, differences: Array, columns: Array) -> None:
    n_channels, size = values.shape[1], columns.shape[1]
    for sequence in range(len(offsets) - 1):
        first, stop = offsets[sequence], offsets[sequence + 1]
        for t in range(first, stop):
            for d in range(n_channels):
                put(columns, t * size + d, element(values, t * n_channels + d))
        for index in range(0, len(differences), n_channels):
            source, ahead, behind = differences[index]
            for t in range(first, stop):
                later = min(t + ahead, stop - 1) * size + source
                earlier = max(t - behind, first) * size + source
                for d in range(n_channels):
                    change = element(columns, later + d) - element(columns, earlier + d)
                    put(columns, t * size + n_channels + index + d, change)
