"""Tables with a row for each observation and a column for each state, padded to whole vectors."""

from typing import Any, NamedTuple

import numpy as np

from .._utils.types import Array
from .jit import compiled
from .simd import BYTES, LANES, fetch, lanes_of, splat, store


class LogTable(NamedTuple):
    """log p(observation t | state k) is `values[rows[t], k]`; padding columns hold −inf."""

    values: Array
    rows: Array

    @classmethod
    def by_step(cls, values: Array) -> "LogTable":
        return cls(values, np.arange(len(values)))


def require_fit(holds: Any) -> None:
    """The loops do not check their indices, so arrays that do not match must not reach them."""
    if not holds:
        raise ValueError("The model's parameters do not match each other or the data.")


def padded(n_states: int, dtype: Any = np.float64) -> int:
    lanes = lanes_of(dtype)
    return -(-n_states // lanes) * lanes


def aligned(shape: tuple[int, ...], dtype: Any = np.float64) -> Array:
    """An uninitialised array that starts on a cache line, so that no vector straddles two."""
    size = np.dtype(dtype).itemsize
    for length in shape:
        size *= length
    buffer = np.empty(size + BYTES, dtype=np.uint8)
    return np.ndarray(shape, dtype, buffer, -buffer.__array_interface__["data"][0] % BYTES)


def pad(table: Array, fill: float, dtype: Any = np.float64) -> Array:
    """A copy whose last axis is filled up to whole vectors."""
    n_states = table.shape[-1]
    result = aligned((*table.shape[:-1], padded(n_states, dtype)), dtype)
    result[..., :n_states] = table
    result[..., n_states:] = fill
    return result


def by_vector(table: Array, dtype: Any = np.float64) -> Array:
    """(K, D) as (K / lanes, D, lanes), so that a pass over the channels reads memory in order."""
    vectors = pad(table.T, 0.0, dtype).reshape(table.shape[1], -1, lanes_of(dtype))
    return pad(vectors.transpose(1, 0, 2), 0.0, dtype)


@compiled
def fill(array: Array, value: float) -> None:
    """For float64 arrays of whole vectors. These compile much faster than slice assignment."""
    for at in range(0, array.size, LANES):
        store(array, at, splat(value, array))


@compiled
def copy(source: Array, target: Array) -> None:
    for at in range(0, source.size, LANES):
        store(target, at, fetch(source, at))
