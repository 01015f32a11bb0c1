"""Files of named arrays, and the one among those that is a set of descriptors."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.errors import InputError, Way
from .._utils.extras import require
from .._utils.outputs import require_memory
from .._utils.types import Array
from .files import FilePath, naming, suffix_of
from .hdf5 import dataset_array, datasets_in, opened_hdf5
from .matlab import matlab_arrays
from .numeric import checked_archive, load_npy, member_array, member_shape, read_fvecs

# None for what cannot be loaded, such as pickled objects.
Shapes = dict[str, tuple[int, ...] | None]
HDF5 = ".h5", ".hdf5", ".hdf", ".he5"
SET_SUFFIXES = (*HDF5, ".safetensors", ".npz", ".mat", ".npy", ".fvecs")
PICKLES = ".pt", ".pth", ".pkl", ".pickle", ".joblib"
PICKLE_REFUSAL = (
    "a pickle can run any code, and so is never opened. Load it yourself if you trust it, and pass "
    "the tensors, or save them as .safetensors or .npy."
)
_SET_NAMES = "features", "feats", "embeddings", "tokens", "descriptors"
# A matrix of no more columns, beside a wider one, holds coordinates or boxes.
_COORDINATES = 4
_TENSOR_TYPES = {
    "F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "I16": "<i2", "I8": "i1",
    "U64": "<u8", "U32": "<u4", "U16": "<u2", "U8": "u1", "BOOL": "?",
}  # fmt: skip


@contextmanager
def opened_bundle(path: FilePath) -> Iterator[tuple[Shapes, Callable[[str], Array]]]:
    """The shapes of a file's arrays, and a function that reads one."""
    suffix = suffix_of(path)
    if suffix == ".mat":
        arrays = matlab_arrays(path)
        yield {name: array.shape for name, array in arrays.items()}, arrays.__getitem__
    elif suffix in HDF5:
        with opened_hdf5(path) as file:
            datasets = datasets_in(file)
            shapes = {name: dataset.shape for name, dataset in datasets.items()}
            yield shapes, lambda name: dataset_array(datasets[name])
    elif suffix == ".safetensors":
        tensors = _tensors_in(path)
        shapes = {name: tuple(tensor["shape"]) for name, tensor in tensors.items()}
        yield shapes, lambda name: _tensor_array(tensors[name])
    else:
        with checked_archive(path) as archive:
            members = {name.removesuffix(".npy"): name for name in archive.namelist()}
            shapes = {name: member_shape(archive, member) for name, member in members.items()}
            yield shapes, lambda name: member_array(archive, members[name])


def _tensors_in(path: FilePath) -> dict[str, dict[str, Any]]:
    safetensors = require("safetensors", "arrays")
    require_memory(2 * Path(path).stat().st_size, f"The content of {path}")
    try:
        return dict(sorted(safetensors.deserialize(Path(path).read_bytes())))
    except safetensors.SafetensorError as error:
        raise ValueError(f"the file is truncated or damaged ({error}).") from error


def _tensor_array(tensor: dict[str, Any]) -> Array:
    if tensor["dtype"] == "BF16":
        # numpy lacks this type, which is the upper half of a float32.
        values = (np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16).view(np.float32)
    elif tensor["dtype"] in _TENSOR_TYPES:
        values = np.frombuffer(tensor["data"], _TENSOR_TYPES[tensor["dtype"]])
    else:
        raise ValueError(f"its type {tensor['dtype']} is not read; save it as float16.")
    return values.reshape(tensor["shape"])


def is_set_name(name: str) -> bool:
    return name.rpartition("/")[2].lower() in _SET_NAMES


def set_array_in(shapes: Shapes) -> str:
    """The name of the only matrix that is named as a set, or else is wide, or else is there."""
    matrices = {
        name: shape
        for name, shape in shapes.items()
        if shape and len(shape) > 1 and "coord" not in name.lower()
    }
    wide = [name for name, shape in matrices.items() if shape[-1] > _COORDINATES]
    # One row may be a set of one descriptor, or else a vector, which in MATLAB has two axes.
    long = [name for name in wide if math.prod(matrices[name][:-1]) != 1]
    candidates = list(filter(is_set_name, matrices)) or long or wide or list(matrices)
    if not candidates:
        raise ValueError(f"it holds no matrix of descriptors, only {sorted(shapes)[:10]}.")
    if len(candidates) > 1:
        ways: list[Way] = [{"columns": name} for name in candidates]
        raise InputError(f"each of {candidates[:10]} could hold the descriptors.", ways=ways)
    return candidates[0]


def load_set(path: FilePath, name: str | None = None) -> Array:
    """The descriptors in a file. `name` says which array they are, where there are several."""
    values = _array_in(path, name)
    return values.reshape(without_batch_axis(values.shape))


def without_batch_axis(shape: tuple[int, ...]) -> tuple[int, ...]:
    """A network gives even one item as a batch."""
    return shape[1:] if len(shape) > 2 and shape[0] == 1 else shape


def _array_in(path: FilePath, name: str | None) -> Array:
    suffix = suffix_of(path)
    if suffix in (".npy", ".fvecs"):
        return load_npy(path) if suffix == ".npy" else read_fvecs(path)
    with naming(path):
        if suffix in PICKLES:
            raise ValueError(PICKLE_REFUSAL)
        if suffix not in SET_SUFFIXES:
            raise ValueError(f"a file of descriptors ends in one of {' '.join(SET_SUFFIXES)}.")
        with opened_bundle(path) as (shapes, load):
            if name is not None and name not in shapes:
                raise ValueError(f"it has no array {name}, only {sorted(shapes)[:10]}.")
            return load(set_array_in(shapes) if name is None else name)
