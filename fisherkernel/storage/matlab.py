"""The arrays of a MATLAB file."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._utils.outputs import require_memory
from .._utils.types import Array
from .files import FilePath
from .hdf5 import dataset_array, datasets_in, opened_hdf5


def matlab_arrays(path: FilePath) -> dict[str, Array]:
    """With the fields of a struct, and without what is empty or is a struct within a struct."""
    from scipy.io import matlab

    with open(path, "rb") as file:
        try:
            if matlab.matfile_version(file)[0] == 2:
                content = _content_of_hdf5(path)
            else:
                for name, shape, _ in matlab.whosmat(file):
                    require_memory(8 * int(np.prod(shape, dtype=object)), f"The array {name}")
                content = matlab.loadmat(file)
        except (matlab.MatReadError, OSError, IndexError, TypeError) as error:
            raise ValueError(f"the file is truncated or damaged ({error}).") from error
    content |= {name: value.toarray() for name, value in content.items() if issparse(value)}
    arrays = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
    for value in list(arrays.values()):
        if value.dtype.names and value.size == 1:
            arrays |= {field: np.asarray(value[field].item()) for field in value.dtype.names}
    return {
        # Blanks pad the rows of a matrix of characters.
        name: np.char.rstrip(value) if value.dtype.kind == "U" else value
        for name, value in arrays.items()
        if value.size and not value.dtype.names and not name.startswith("__")
    }


def _content_of_hdf5(path: FilePath) -> dict[str, Any]:
    """Format 7.3, in which #refs# holds the cells. Sparse matrices and objects are left out."""
    with opened_hdf5(path) as file:
        return {
            name.rpartition("/")[2]: _variable(dataset)
            for name, dataset in datasets_in(file).items()
            if name.count("/") < 2 and not name.startswith("#") and _is_plain(dataset)
        }


def _is_plain(node: Any) -> bool:
    return "MATLAB_class" in node.attrs and "MATLAB_object_decode" not in node.attrs


def _variable(dataset: Any, is_cell: bool = False) -> Array:
    """As `loadmat` gives it. MATLAB writes the axes in reverse."""
    if "MATLAB_empty" in dataset.attrs:
        return np.empty((0, 0))
    values = dataset_array(dataset).T
    if dataset.attrs["MATLAB_class"] == b"char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in values])
    if values.dtype != object:
        return values
    cells = [dataset.file[reference] for reference in values.flat]
    if is_cell or not all(hasattr(cell, "dtype") and _is_plain(cell) for cell in cells):
        return np.empty((0, 0))
    arrays = (_variable(cell, is_cell=True) for cell in cells)
    return np.fromiter(arrays, object, len(cells)).reshape(values.shape)
