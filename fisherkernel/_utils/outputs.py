"""Where large results go, and refusal of those that cannot fit before work is spent on them."""

import errno
import math
import mmap
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import DTypeLike

from .files import FilePath, draft_of
from .types import Array

_VECTORS = "Fit first, and then encode to a file with transform(X, out='vectors.npy')."
GRAM = (
    "Use FisherVector with a linear model, or FisherClassifier, which need no Gram matrix; "
    "or write it to a file with out='gram.npy'."
)


@cache
def memory_limit(root: Path = Path("/")) -> int:
    """The machine's memory, or less where a container or a batch system sets a limit."""
    limits = [psutil.virtual_memory().total]
    listing = root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else []:
        _, controllers, group = line.split(":", 2)
        # Version 2 of Linux's control groups names no controller. Every enclosing group counts.
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (Path(group), *Path(group).parents):
            file = root / "sys/fs/cgroup" / controllers / folder.relative_to("/") / name
            if file.exists() and (limit := file.read_text().strip()).isdigit():
                limits.append(int(limit))
    return min(limits)


def require_memory(n_bytes: int, what: str, advice: str = "") -> None:
    if n_bytes > (limit := memory_limit()):
        needs = f"{what} needs {n_bytes / 1e9:,.1f} GB, but the memory is {limit / 1e9:,.1f} GB."
        raise MemoryError(f"{needs} {advice}".rstrip())


@dataclass
class Output:
    """A result that goes to a new array, to the array `out`, or to a `.npy` file at `out`."""

    shape: tuple[int, ...]
    dtype: DTypeLike
    out: Array | FilePath | None = None
    advice: str = _VECTORS

    def __post_init__(self) -> None:
        size = math.prod(self.shape) * np.dtype(self.dtype).itemsize
        what = f"A result of {' by '.join(f'{length:,}' for length in self.shape)}"
        if self.out is None:
            require_memory(size, what, self.advice)
        elif isinstance(self.out, np.ndarray):
            if self.out.shape != self.shape or self.out.dtype.kind != "f":
                actual = f"{self.out.dtype} of {self.out.shape}"
                raise ValueError(f"out must be floats of shape {self.shape}, not {actual}.")
        # A full disk under a memory map kills the process, so look first.
        elif size > shutil.disk_usage(Path(self.out).resolve().parent).free:
            raise OSError(errno.ENOSPC, f"{what} needs {size / 1e9:,.1f} GB of disk", str(self.out))

    def fill(self, parts: Iterable[tuple[Any, Array]]) -> Array:
        """Write each part at its index."""
        if self.out is None or isinstance(self.out, np.ndarray):
            array = np.empty(self.shape, self.dtype) if self.out is None else self.out
            for where, values in parts:
                array[where] = values
                _release(array)
            return array
        with draft_of(self.out) as draft:
            np.lib.format.open_memmap(draft, "w+", self.dtype, self.shape)
            # Mapped only for each write: Windows neither renames nor deletes a mapped file.
            for where, values in parts:
                np.load(draft, "r+")[where] = values
        return np.load(self.out, "r+")


def _release(array: Array) -> None:
    """Let the system write a memory map's pages out, so that they do not pile up in the process."""
    # A private mapping (mode "c") would lose its changes.
    shared = isinstance(array, np.memmap) and array.mode in ("w+", "r+")
    if shared and isinstance(array.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        array.base.madvise(mmap.MADV_DONTNEED)
