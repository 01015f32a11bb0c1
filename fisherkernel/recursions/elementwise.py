"""Maps of single values that take several passes, or many mispredicted branches, in numpy."""

import math

import numpy as np

from .._utils.types import Array
from .jit import allocating, compiled, inlined, reordering
from .simd import element

_BLOCK = 128


@allocating
def interpolate(values: Array, knots: Array, heights: Array) -> Array:
    """`np.interp` for each column of `values`, keeping NaN.

    Each row of `knots` rises, and is padded with +inf to one more than a power of two.
    """
    result = np.empty_like(values)
    lows, block = np.empty(_BLOCK, np.int64), np.empty(_BLOCK)
    for first in range(0, len(values), _BLOCK):
        count = min(_BLOCK, len(values) - first)
        for d in range(values.shape[1]):
            xs, ys = knots[d], heights[d]
            for t in range(count):
                lows[t], block[t] = 0, values[first + t, d]
            # Many binary searches advance together, without branches, so that none waits.
            step = knots.shape[1] // 2
            while step:
                for t in range(count):
                    lows[t] += step * (element(xs, lows[t] + step) <= block[t])
                step //= 2
            for t in range(count):
                left, right = element(xs, lows[t]), element(xs, lows[t] + 1)
                base, top = element(ys, lows[t]), element(ys, lows[t] + 1)
                fraction = (block[t] - left) / (right - left)
                result[first + t, d] = base + (0.0 if fraction < 0 else fraction) * (top - base)
    return result


@compiled
def take_columns(values: Array, columns: Array, out: Array, start: int) -> None:
    """`out[:, start : start + len(columns)] = values[:, columns]`, in one pass."""
    for row in range(len(values)):
        for index in range(len(columns)):
            out[row, np.uint64(start + index)] = values[row, np.uint64(columns[index])]


@inlined
def squared_length(before: float, longest: float) -> float:
    """1, or 1 + log(before / longest) for a vector whose squared length was past `longest`."""
    return 1 + math.log(before / longest) if before > longest else 1.0


@reordering
def improve(vectors: Array, factors: Array, longest: float) -> None:
    """Multiply by the factors, take signed roots, and scale to `squared_length`, in place."""
    for row in range(len(vectors)):
        total = np.float32(0)
        for column in range(len(factors)):
            total += abs(vectors[row, column] * factors[column])
        gain = np.float32(squared_length(total, longest) / total if total else 0)
        for column in range(len(factors)):
            white = vectors[row, column] * factors[column]
            vectors[row, column] = math.copysign(math.sqrt(abs(white) * gain), white)
