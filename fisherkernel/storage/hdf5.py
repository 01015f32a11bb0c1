"""The arrays of an HDF5 file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._utils.extras import require
from .._utils.outputs import require_memory
from .._utils.types import Array
from .files import FilePath


@contextmanager
def opened_hdf5(path: FilePath) -> Iterator[Any]:
    h5py = require("h5py", "arrays")
    with open(path, "rb") as stream:
        try:
            with h5py.File(stream) as file:
                yield file
        except (OSError, RuntimeError, KeyError) as error:
            raise ValueError(f"it is damaged, or is no HDF5 file ({error}).") from error


def datasets_in(file: Any) -> dict[str, Any]:
    """By their paths. No link is followed, since it may lead to another file."""
    nodes: dict[str, Any] = {}
    file.visititems(nodes.__setitem__)
    return {path: node for path, node in nodes.items() if hasattr(node, "dtype")}


def dataset_array(dataset: Any) -> Array:
    if dataset.external or dataset.is_virtual:
        raise ValueError(f"the array {dataset.name} lies in another file, which is not read.")
    require_memory((dataset.size or 0) * dataset.dtype.itemsize, f"The array {dataset.name}")
    if require("h5py", "arrays").check_string_dtype(dataset.dtype):
        return np.array(dataset.asstr("utf-8")[()], str)
    return np.asarray(dataset[()])
