"""Inner products with vectors that are kept as bytes."""

import numpy as np

from .._utils.types import Array
from .jit import reordering


@reordering
def _products(codes: Array, whole: Array, high: Array, out: Array) -> None:
    for row in range(len(codes)):
        total = np.float32(0)
        for column in range(codes.shape[1]):
            code = codes[row, column]
            upper = np.uint8(code >> 4)
            total += np.float32(code) * whole[column] + np.float32(upper) * high[column]
        out[row] = total


def byte_products(codes: Array, whole: Array, high: Array) -> Array:
    """codes @ whole + (codes >> 4) @ high, for a matrix of bytes."""
    if codes.dtype != np.uint8 or not codes.shape[1:] == whole.shape == high.shape:
        raise ValueError("The codes do not fit the query.")
    out = np.empty(len(codes), np.float32)
    _products(np.ascontiguousarray(codes), whole.astype(np.float32), high.astype(np.float32), out)
    return out
