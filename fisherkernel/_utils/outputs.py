"""Where large results go, and refusal of those that cannot fit before work is spent on them."""

import errno
import math
import mmap
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from .types import Array

_MEMORY = psutil.virtual_memory().total


def require_memory(n_bytes: int, what: str, advice: str = "") -> None:
    if n_bytes > _MEMORY:
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB, but this machine has {_MEMORY / 1e9:,.1f} GB. "
            f"{advice}".rstrip()
        )


def release(array: Array) -> None:
    """Let the system write a memory map's pages out, so that they do not pile up in the process."""
    # A private mapping (mode "c") would lose its changes.
    shared = isinstance(array, np.memmap) and array.mode in ("w+", "r+")
    if shared and isinstance(array.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        array.base.madvise(mmap.MADV_DONTNEED)


@contextmanager
def draft_of(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A new file's path. It takes the place of `path` only if the block completes."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _output(
    shape: tuple[int, int], dtype: Any, out: Any, what: str, advice: str
) -> Iterator[Array]:
    """An array in memory, `out` itself, or a `.npy` memory map at the path `out`."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    what = f"{what} of {shape[0]:,} by {shape[1]:,}"
    if out is None:
        require_memory(size, what, advice)
        yield np.empty(shape, dtype)
    elif isinstance(out, np.ndarray):
        if out.shape != shape or out.dtype.kind != "f":
            raise ValueError(
                f"out must be floats of shape {shape}, not {out.dtype} of {out.shape}."
            )
        yield out
    else:
        with draft_of(out) as draft:
            # A full disk under a memory map kills the process, so look first.
            if size > shutil.disk_usage(draft).free:
                raise OSError(errno.ENOSPC, f"{what} needs {size / 1e9:,.1f} GB of disk")
            mapped = np.lib.format.open_memmap(draft, "w+", dtype, shape)
            yield mapped
            mapped.flush()


def vector_output(
    shape: tuple[int, int], dtype: Any, out: Any = None
) -> AbstractContextManager[Array]:
    advice = "Fit first, and then encode to a file with transform(X, out='vectors.npy')."
    return _output(shape, dtype, out, "A matrix of vectors", advice)


def gram_output(
    shape: tuple[int, int], dtype: Any, out: Any = None
) -> AbstractContextManager[Array]:
    advice = (
        "Use FisherVector with a linear model, or FisherClassifier, which need no Gram matrix; "
        "or write it to a file with out='gram.npy'."
    )
    return _output(shape, dtype, out, "A Gram matrix", advice)
