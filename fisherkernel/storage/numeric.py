"""Single binary arrays, whose claimed size is checked before it is allocated."""

import gzip
import math
import os
import tokenize
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np

from .._utils.outputs import require_memory
from .._utils.types import Array
from .files import FilePath, is_gzipped, naming
from .streams import FREE_SIZE, MOST_COMPRESSION, open_bytes

# Deflate cannot shrink data by more than this.
_MOST_COMPRESSION = 1032


def _read_header(stream: IO[bytes] | gzip.GzipFile) -> tuple[tuple[int, ...], np.dtype]:
    npy = np.lib.format
    try:
        older = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if older else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
    except (tokenize.TokenError, SyntaxError, TypeError) as error:
        raise ValueError(f"an array's header is damaged ({error}).") from error
    return shape, dtype


def _read_array(stream: IO[bytes] | gzip.GzipFile, most_bytes: int) -> Array:
    """An array in `.npy` form, whose claimed size is checked before anything is allocated."""
    shape, dtype = _read_header(stream)
    if dtype.hasobject:
        raise ValueError(
            "it holds pickled objects, which are not safe to load. Save sequences stacked as X, "
            "with their lengths, in an .npz file."
        )
    size = abs(math.prod(shape)) * max(dtype.itemsize, 1)
    if size > most_bytes or max(shape, default=0) > 2**32:
        raise ValueError(f"it is truncated or forged: it claims an array of {size:,} bytes.")
    require_memory(size, f"An array of shape {shape}")
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)


@contextmanager
def checked_archive(path: FilePath) -> Iterator[zipfile.ZipFile]:
    """A zip file whose members are no larger than its own size allows, and fit in memory."""
    with zipfile.ZipFile(path) as archive:
        claimed = sum(member.file_size for member in archive.infolist())
        plain = all(
            m.compress_type in (0, 8) and not m.flag_bits & 0x61 and m.header_offset >= 0
            for m in archive.infolist()
        )
        if not plain or claimed > _MOST_COMPRESSION * os.path.getsize(path):
            raise ValueError(f"it is encrypted, damaged or forged: it claims {claimed:,} bytes.")
        require_memory(claimed, f"The content of {path}")
        yield archive


def member_shape(archive: zipfile.ZipFile, name: str) -> tuple[int, ...] | None:
    """None unless it is an array that is safe to load."""
    if not name.endswith(".npy"):
        return None
    with archive.open(name) as stream:
        shape, dtype = _read_header(stream)
    return None if dtype.hasobject else shape


def member_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as stream:
        return _read_array(stream, archive.getinfo(name).file_size)


def load_npy(path: FilePath) -> Array:
    size, packed = os.path.getsize(path), is_gzipped(path)
    with naming(path), gzip.open(path) if packed else open(path, "rb") as stream:
        return _read_array(stream, max(size * MOST_COMPRESSION, FREE_SIZE) if packed else size)


def read_fvecs(path: FilePath) -> Array:
    """Read one set of descriptors: rows of an int32 length and that many float32.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    ndarray of shape (T, D)
    """
    with naming(path), open_bytes(path) as stream:
        content = stream.read()
        if not content:
            return np.empty((0, 0), np.float32)
        width = int.from_bytes(content[:4], "little", signed=True)
        if width < 1 or len(content) % (4 * (width + 1)):
            raise ValueError(f"its {len(content):,} bytes are not whole vectors of length {width}.")
        rows = np.frombuffer(content, "<i4").reshape(-1, width + 1)
        if (rows[:, 0] != width).any():
            raise ValueError(f"vector {(rows[:, 0] != width).argmax() + 1} has another length.")
    return rows[:, 1:].view("<f4").copy()
