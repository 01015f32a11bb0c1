"""Refuse arrays that cannot fit, before any work is spent on them."""

import math
from typing import Any

import numpy as np
import psutil

from .arrays import Array


def require_memory(n_bytes: int, what: str, advice: str = "") -> None:
    if n_bytes > (total := psutil.virtual_memory().total):
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB, but this machine has {total / 1e9:,.1f} GB. "
            f"{advice}".rstrip()
        )


def _output_array(shape: tuple[int, int], dtype: Any, out: Any, what: str, advice: str) -> Array:
    """`out` itself, a new `.npy` memory map at the path `out`, or an array in memory."""
    if out is None:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        require_memory(size, f"{what} of {shape[0]:,} by {shape[1]:,}", advice)
        return np.empty(shape, dtype)
    if not isinstance(out, np.ndarray):
        return np.lib.format.open_memmap(out, "w+", dtype, shape)
    if out.shape != shape or out.dtype.kind != "f":
        raise ValueError(f"out must be floats of shape {shape}, not {out.dtype} of {out.shape}.")
    return out


def vector_array(shape: tuple[int, int], dtype: Any, out: Any = None) -> Array:
    advice = "Fit first, and then encode to a file with transform(X, out='vectors.npy')."
    return _output_array(shape, dtype, out, "A matrix of vectors", advice)


def gram_array(shape: tuple[int, int], dtype: Any, out: Any = None) -> Array:
    advice = (
        "Use FisherVector with a linear model, or FisherClassifier, which need no Gram matrix; "
        "or write it to a file with out='gram.npy'."
    )
    return _output_array(shape, dtype, out, "A Gram matrix", advice)
