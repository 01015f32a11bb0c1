"""VLFeat through ctypes, as a peer. It needs the shared library (Debian: libvlfeat1)."""

import ctypes
from ctypes import POINTER, c_double, c_float, c_int, c_size_t, c_void_p
from ctypes.util import find_library

import numpy as np

PATH = find_library("vl")
_TYPES = {np.dtype(np.float32): 1, np.dtype(np.float64): 2}
_IMPROVED = 3


def _call(name, result, *arguments):
    function = getattr(ctypes.CDLL(PATH), name)
    function.restype = result
    return function(
        *(c_void_p(a.ctypes.data) if isinstance(a, np.ndarray) else a for a in arguments)
    )


def fisher_vector(descriptors, means, variances, weights, improved=False):
    arrays = descriptors, means, variances, weights
    descriptors, means, variances, weights = (
        np.ascontiguousarray(a, descriptors.dtype) for a in arrays
    )
    vector = np.empty(2 * means.size, descriptors.dtype)
    _call("vl_set_num_threads", None, c_size_t(1))
    _call(
        "vl_fisher_encode", c_size_t, vector, c_int(_TYPES[descriptors.dtype]), means,
        c_size_t(means.shape[1]), c_size_t(len(means)), variances, weights, descriptors,
        c_size_t(len(descriptors)), c_int(_IMPROVED * improved),
    )  # fmt: skip
    return vector


def dense_sift(grey, bin_size, step):
    """Flat-window descriptors of a smoothed float32 picture, and their x and y in pixels."""
    height, width = grey.shape
    handle = c_void_p(_call("vl_dsift_new_basic", c_void_p, width, height, step, bin_size))
    # The accessors are inline functions, so the library does not export them.
    fields = ctypes.cast(handle, POINTER(_DenseFilter)).contents
    fields.flat_window = 1
    _call("vl_dsift_process", None, handle, np.ascontiguousarray(grey, np.float32))
    descriptors = np.ctypeslib.as_array(fields.descriptors, (fields.n_frames, 128)).copy()
    frames = np.ctypeslib.as_array(fields.frames, (fields.n_frames, 4))[:, :2].copy()
    _call("vl_dsift_delete", None, handle)
    return descriptors, frames


class _DenseFilter(ctypes.Structure):
    _fields_ = (
        ("geometry", c_int * 13),
        ("flat_window", c_int),
        ("window_size", c_double),
        ("n_frames", c_int),
        ("descriptor_size", c_int),
        ("frames", POINTER(c_double)),
        ("descriptors", POINTER(c_float)),
    )


def train_gmm(rows, n_components):
    """Means, variances and weights from VLFeat's own EM, started by its k-means."""
    rows = np.ascontiguousarray(rows, np.float32)
    size, shape = c_size_t(rows.shape[1]), (n_components, rows.shape[1])
    _call("vl_set_num_threads", None, c_size_t(1))
    gmm = c_void_p(_call("vl_gmm_new", c_void_p, c_int(1), size, c_size_t(n_components)))
    _call("vl_gmm_set_initialization", None, gmm, c_int(0))
    _call("vl_gmm_set_max_num_iterations", None, gmm, c_size_t(30))
    _call("vl_gmm_cluster", c_double, gmm, rows, c_size_t(len(rows)))
    parameters = [
        np.ctypeslib.as_array(_call(f"vl_gmm_get_{name}", POINTER(c_float), gmm), dimensions).copy()
        for name, dimensions in {"means": shape, "covariances": shape, "priors": shape[:1]}.items()
    ]
    _call("vl_gmm_delete", None, gmm)
    return parameters
