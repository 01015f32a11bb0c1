"""How loops are compiled. There is no `fastmath`, which would turn −inf into NaN."""

import gc
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable

from .cache import Cache

Loop = Callable[..., Any]

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def allocating(function: Loop, **options: object) -> Loop:
    """For a loop that Python calls. It is compiled on first use, and runs free of the GIL."""
    loop = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    name = f"{function.__module__.removeprefix(f'{__package__}.')}.{function.__name__}"
    loop._cache = Cache(name)  # noqa: SLF001  (numba has no public way to set a cache)
    return loop


def compiled(function: Loop) -> Loop:
    """The same for one that makes no array. It counts no references, and compiles sooner."""
    return allocating(function, _nrt=False)


def reordering(function: Loop) -> Loop:
    """The same for sums of finite numbers, which may be reordered to run in vector lanes."""
    return allocating(function, _nrt=False, fastmath={"reassoc", "contract"})


def helper(function: Loop) -> Loop:
    """For a function that makes no array, and that only loops call."""
    return register_jitable(_nrt=False, **_OPTIONS)(function)


def inlined(function: Loop) -> Loop:
    """For a helper that is too small to be worth a call."""
    return register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function)


@cache
def _announce() -> None:
    if sys.stderr and sys.stderr.isatty():
        print("fisherkernel: compiling for this processor, and caching if it can.", file=sys.stderr)


class _Compiling(event.Listener):
    """Say why there is a wait, and pause the garbage collector, which takes a tenth of it."""

    paused_for: object = None

    def on_start(self, start: event.Event) -> None:
        loop = start.data["dispatcher"]
        if (loop.py_func.__module__ or "").startswith(f"{__package__}."):
            _announce()
            if gc.isenabled():
                self.paused_for = loop
                gc.disable()

    def on_end(self, end: event.Event) -> None:
        if end.data["dispatcher"] is self.paused_for:
            self.paused_for = None
            gc.enable()


event.register("numba:compile", _Compiling())
