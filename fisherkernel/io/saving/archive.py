"""Saved models: a zip file of `model.json` and numbered `.npy` arrays."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from ... import __version__
from ..._utils.types import Array
from ...storage.files import FilePath, naming, replacing
from ...storage.numeric import checked_archive, member_array
from .codec import decode, encode
from .migrations import MIGRATIONS

FORMAT_VERSION = len(MIGRATIONS) + 1
_FORMAT = "fisherkernel"
_MANIFEST = "model.json"
_LARGEST_MANIFEST = 1 << 28


def save(estimator: object, path: FilePath) -> None:
    """Save one of this package's estimators, or a Pipeline of them with scikit-learn's.

    The file is replaced only once the new one is complete.

    Parameters
    ----------
    estimator : estimator
    path : path
    """
    arrays: list[Array] = []
    manifest = {"format": _FORMAT, "version": FORMAT_VERSION, "written_by": __version__}
    text = json.dumps(manifest | {"estimator": encode(estimator, arrays)})
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), text, zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=array.nbytes > 2**30) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: FilePath) -> Any:
    """Open a saved estimator. Nothing is unpickled, and only trusted classes are built.

    Parameters
    ----------
    path : path
        A file that this or any earlier release saved.

    Returns
    -------
    estimator
    """
    with _opened(path) as (archive, manifest):
        array = cache(lambda number: member_array(archive, f"{number}.npy"))
        try:
            root = manifest["estimator"]
            for migrate in MIGRATIONS[manifest["version"] - 1 :]:
                root = migrate(root)
            return decode(root, array)
        except (LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
            raise ValueError(f"the model is damaged ({type(error).__name__}: {error}).") from error


def read_versions(path: FilePath) -> tuple[int, str]:
    """A saved file's format version, and the version of the package that wrote it."""
    with _opened(path) as (_, manifest):
        return manifest["version"], str(manifest.get("written_by"))


@contextmanager
def _opened(path: FilePath) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    with naming(path):
        with open(path, "rb") as stream:
            if stream.read(2) != b"PK":
                raise ValueError("this is not a fisherkernel model.")
        with checked_archive(path) as archive:
            yield archive, _manifest(archive)


def _manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    if _MANIFEST not in archive.namelist():
        raise ValueError("this is not a fisherkernel model.")
    if (size := archive.getinfo(_MANIFEST).file_size) > _LARGEST_MANIFEST:
        raise ValueError(f"the model claims a description of {size:,} bytes.")
    try:
        manifest = json.loads(archive.read(_MANIFEST))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the model is damaged ({error}).") from error
    if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT:
        raise ValueError("this is not a fisherkernel model.")
    if manifest.get("version") not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"the model has format version {manifest.get('version')}, which is newer than this "
            f"fisherkernel reads ({FORMAT_VERSION}); upgrade fisherkernel."
        )
    return manifest
