"""Readers of one format each, whatever the file's suffix."""

from collections.abc import Sequence
from pathlib import Path

from ...storage.files import FilePath
from .arrays import bundle_dataset, npy_dataset
from .dataset import Dataset
from .fasta import sequences_of
from .options import Options
from .reading import finished, read, read_with
from .series import series_of
from .tables import table_dataset


def read_fasta(
    path: FilePath, *, label_pattern: str | None = None, encoding: str | None = None
) -> Dataset:
    """Read sequences as upper-case strings, without alignment gaps or a trailing `*`.

    Labels come from headers such as `>id label=x`, `>id x`, `>id|x` or a bare `>x`, and groups
    from `group=x`.

    Parameters
    ----------
    path : str or path
    label_pattern : str, optional
        A regular expression whose first group, or whole match, is the label in a header.
    encoding : str, optional

    Returns
    -------
    Dataset
    """
    return sequences_of(path, Options(label_pattern=label_pattern, encoding=encoding))


def read_ts(path: FilePath, *, encoding: str | None = None) -> Dataset:
    """Read the `.ts` format of aeon and sktime.

    Parameters
    ----------
    path : str or path
    encoding : str, optional

    Returns
    -------
    Dataset
        Each item is (T, D). Missing values are NaN, and those that pad the end are dropped.
    """
    return series_of(path, Options(encoding=encoding))


def read_table(
    path: FilePath,
    *,
    id_column: str | Sequence[str] | None = None,
    time_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
    columns: Sequence[str] | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a table of series or of sequences.

    Parameters
    ----------
    path : str or path
    id_column, time_column, label_column, group_column, columns, encoding
        As in `read`.

    Returns
    -------
    Dataset
    """
    given = {name: value for name, value in locals().items() if name != "path"}
    return read_with(lambda options: finished(table_dataset(path, options), options), given)


def read_npy(path: FilePath, *, time_axis: str | None = None) -> Dataset:
    """Read an array whose axis 0 counts items: (n, T) or (n, T, D).

    Parameters
    ----------
    path : str or path
    time_axis : {"first", "last"}, optional
        "last" reads (n, D, T).

    Returns
    -------
    Dataset
    """
    return npy_dataset(path, Options(time_axis=time_axis))


def read_npz(path: FilePath, *, time_axis: str | None = None) -> Dataset:
    """Read `X`, and `y`, `ids` and `groups` if they are there. With `lengths`, X is stacked.

    Parameters
    ----------
    path : str or path
    time_axis : {"first", "last"}, optional
        "last" reads (n, D, T).

    Returns
    -------
    Dataset
    """
    return bundle_dataset(path, Options(time_axis=time_axis))


def read_folder(path: FilePath) -> Dataset:
    """Read class folders with a file for each item, or a folder with a file for each class.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Dataset
        Arrays are read lazily, and pictures are given as paths.
    """
    if not Path(path).is_dir():
        raise NotADirectoryError(f"{path} is not a folder.")
    return read(path)
