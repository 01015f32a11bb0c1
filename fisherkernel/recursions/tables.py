"""Tables with a row for each observation and a column for each state, padded to whole vectors."""

import math
from ctypes import addressof, c_char
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .._utils.memo import remembered
from .._utils.types import Array
from .jit import compiled, helper
from .simd import BYTES, LANES, fetch, lanes_of, splat, store


class LogTable(NamedTuple):
    """log p(observation t | state k) is `values[rows[t], k]`; padding columns hold −inf."""

    values: Array
    rows: Array


def require_fit(holds: object) -> None:
    """The loops do not check their indices, so arrays that do not match must not reach them."""
    if not holds:
        raise ValueError("The model's parameters do not match each other or the data.")


def padded(n_states: int, dtype: DTypeLike = np.float64) -> int:
    lanes = lanes_of(dtype)
    return -(-n_states // lanes) * lanes


class _Buffer(np.ndarray):
    """Marks memory from `aligned`. It also stops numpy from giving it as a view's `base`."""


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
    """An uninitialised array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = _Buffer(size + BYTES, np.uint8)
    return np.ndarray(shape, dtype, buffer, -addressof(c_char.from_buffer(buffer.data)) % BYTES)


def pad(table: Array, fill: float, dtype: DTypeLike = np.float64) -> Array:
    """A copy whose last axis is filled up to whole vectors."""
    n_states = table.shape[-1]
    result = aligned((*table.shape[:-1], padded(n_states, dtype)), dtype)
    result[..., :n_states] = table
    result[..., n_states:] = fill
    return result


def widened(table: Array, fill: float, dtype: DTypeLike = np.float64) -> Array:
    """As `pad` for a (T, K) table, but with no copy if it was cut from a padded one.

    So plain tables pass between compiled loops at no cost.
    """
    whole = table.base
    n_rows, n_states = table.shape
    if (
        n_rows
        and isinstance(whole, np.ndarray)
        and isinstance(whole.base, _Buffer)
        and (table.dtype, table.strides) == (whole.dtype, whole.strides)
        and (whole.dtype, whole.shape[1:]) == (dtype, (padded(n_states, dtype),))
    ):
        first = _first_row(table, whole, fill)
        if first >= 0:
            return whole[first : first + n_rows]
    return pad(table, fill, dtype)


@compiled
def _first_row(table: Array, whole: Array, fill: float) -> int:
    """The row of `whole` that begins with `table` and ends in padding, or −1."""
    first, column = divmod(np.intp(table.ctypes.data - whole.ctypes.data), whole.strides[0])
    for k in range(table.shape[1], whole.shape[1]):
        # The chain recursion leaves a trace of its ε in the padding of posteriors.
        if whole[first, k] != fill and not abs(whole[first, k] - fill) < 1e-17:
            return -1
    return -1 if column else int(first)


def by_vector(table: Array, dtype: DTypeLike = np.float64) -> Array:
    """(K, ...) as (K / lanes, D, lanes), so that a pass over the channels reads memory in order."""
    lanes, size = lanes_of(dtype), table[0].size
    rows = np.zeros((padded(len(table), dtype), size), dtype)
    rows[: len(table)] = table.reshape(len(table), size)
    vectors = aligned((len(rows) // lanes, size, lanes), dtype)
    vectors[:] = rows.reshape(-1, lanes, size).swapaxes(1, 2)
    return vectors


remembered_by_vector = remembered(by_vector)


@helper
def fill(array: Array, value: float) -> None:
    """For float64 arrays of whole vectors. These compile much faster than slice assignment."""
    for at in range(0, array.size, LANES):
        store(array, at, splat(value, array))


@helper
def copy(source: Array, target: Array) -> None:
    for at in range(0, source.size, LANES):
        store(target, at, fetch(source, at))
