"""Binary arrays: `.npy`, `.npz` and `.fvecs`."""

import math
import os
import tokenize
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ..._utils.files import open_binary
from ..._utils.outputs import require_memory
from ..._utils.types import Array
from ...data.collection import split_lengths
from ..files import FilePath, naming
from .dataset import Dataset, as_text, counted

# Deflate cannot shrink data by more than this.
_MOST_COMPRESSION = 1032
_KEYS = {"items": ("x", "data"), "labels": ("y", "labels"), "ids": ("ids",), "groups": ("groups",)}


def _read_array(stream: Any, most_bytes: int) -> Array:
    """An array in `.npy` form, whose claimed size is checked before anything is allocated."""
    npy = np.lib.format
    try:
        older = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if older else npy.read_array_header_2_0)(
            stream
        )
    except (tokenize.TokenError, SyntaxError, TypeError) as error:
        raise ValueError(f"an array's header is damaged ({error}).") from error
    if dtype.hasobject:
        raise ValueError(
            "it holds pickled objects, which are not safe to load. Save sequences stacked as X, "
            "with their lengths, in an .npz file."
        )
    size = math.prod(max(abs(side), 1) for side in shape) * max(dtype.itemsize, 1) * all(shape)
    if size > most_bytes or max(shape, default=0) > 2**32:
        raise ValueError(f"it is truncated or forged: it claims an array of {size:,} bytes.")
    require_memory(size, f"An array of shape {shape}")
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


def checked_archive(path: FilePath) -> zipfile.ZipFile:
    """A zip file whose members are no larger than its own size allows, and fit in memory."""
    archive = zipfile.ZipFile(path)
    claimed = sum(member.file_size for member in archive.infolist())
    plain = all(
        m.compress_type in (0, 8) and not m.flag_bits & 0x61 and m.header_offset >= 0
        for m in archive.infolist()
    )
    try:
        if not plain or claimed > _MOST_COMPRESSION * os.path.getsize(path):
            raise ValueError(f"it is encrypted, damaged or forged: it claims {claimed:,} bytes.")
        require_memory(claimed, f"The content of {path}")
    except BaseException:
        archive.close()
        raise
    return archive


def member_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as stream:
        return _read_array(stream, archive.getinfo(name).file_size)


def load_npy(path: FilePath) -> Array:
    packed = Path(path).suffix.lower() == ".gz"
    with naming(path), open_binary(path) as stream:
        return _read_array(stream, os.path.getsize(path) * (_MOST_COMPRESSION if packed else 1))


def read_npy(path: FilePath) -> Dataset:
    """Read an array whose axis 0 counts items: (n, T) or (n, T, D)."""
    items = load_npy(path)
    with naming(path):
        return Dataset(_checked_items(items), counted(len(np.atleast_1d(items))))


def _checked_items(items: Array) -> Array:
    if items.ndim < (1 if items.dtype.kind == "U" else 2):
        raise ValueError(f"the array has shape {items.shape}, but axis 0 must count sequences.")
    return items


def read_npz(path: FilePath) -> Dataset:
    """Read `X`, and `y`, `ids` and `groups` if they are there. With `lengths`, X is stacked."""
    with naming(path), checked_archive(path) as archive:
        names = {name.lower().removesuffix(".npy"): name for name in archive.namelist()}
        found = {
            role: member_array(archive, names[key])
            for role, keys in {**_KEYS, "lengths": ("lengths",)}.items()
            for key in keys[::-1]
            if key in names
        }
        if "items" not in found:
            raise ValueError(f"there is no array X, only {', '.join(names)}.")
        items, lengths = found.pop("items"), found.pop("lengths", None)
        collection = (
            _checked_items(items)
            if lengths is None
            else split_lengths(np.atleast_1d(items), lengths)
        )
        text = {}
        for role, values in found.items():
            if values.size != len(collection):
                raise ValueError(
                    f"there are {len(collection)} items but {role} of shape {values.shape}."
                )
            text[role] = values.ravel().astype(str).tolist()
    ids = text.get("ids") or counted(len(collection))
    return Dataset(collection, ids, as_text(text.get("labels")), as_text(text.get("groups")))


def read_fvecs(path: FilePath) -> Array:
    """Read one set of descriptors, (T, D): rows of an int32 length and that many float32."""
    with naming(path), open_binary(path) as stream:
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
