"""How loops are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, free of the GIL, and cache on disk where there is a place to write.

    The cache notices edits to the function's own file only: after changing `simd.py`, delete
    `__pycache__`. There is no `fastmath`, which would turn −inf into NaN.
    """
    try:
        return njit(nogil=True, error_model="numpy", cache=True)(function)
    except RuntimeError:
        return njit(nogil=True, error_model="numpy")(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a helper of compiled loops that is too small to be worth a call."""
    return njit(inline="always")(function)
