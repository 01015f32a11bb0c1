"""Read whatever a path holds: a file by its suffix, a folder, or several of them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from ..._utils.errors import InputError, Setting, input_error
from ...data.containers import arrow_to_pandas, is_frame
from ...tables.layout import SOURCE, Choices, Layout
from ...tables.spelling import listed
from ..files import FilePath, naming
from .arrays import bundle_dataset, bundle_splits, npy_dataset
from .dataset import Dataset, Options, as_names
from .fasta import sequences_of
from .folders import ReadFile, collection_files, format_of_entries, item_files
from .formats import ONE_ITEM, VAGUE, format_of, format_of_text, refusal
from .labels import read_labelled
from .listing import Listing, entry_of, list_files
from .numeric import load_npy
from .series import series_of
from .splits import SPLITS, chosen_split
from .tables import frame_dataset, holds_one_recording, table_dataset
from .windows import settled_window, windowed

Columns = str | Sequence[str] | None
Paths = FilePath | Sequence[FilePath]
_READERS: dict[str, ReadFile] = {
    "fasta": sequences_of, "fastq": partial(sequences_of, fastq=True), "table": table_dataset,
    "ts": series_of, "npy": npy_dataset, "npz": bundle_dataset, "mat": bundle_dataset,
}  # fmt: skip


def read(
    path: Paths | pd.DataFrame,
    labels: FilePath | None = None,
    *,
    label_pattern: str | None = None,
    id_column: Columns = None,
    time_column: Columns = None,
    label_column: str | None = None,
    group_column: str | None = None,
    columns: Columns = None,
    skip_columns: Columns = None,
    date_format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    time_axis: str | None = None,
    split: str | None = None,
    window: int | None = None,
    stride: int | None = None,
    timeline: bool = False,
    layout: Layout | None = None,
) -> Dataset:
    """Read a file, which may be gzipped, a folder, a list of these, or a DataFrame.

    An argument that does not apply to the data is an error. The items of a file with a row for
    each step are sorted by id; those of a DataFrame keep the order in which they first appear.

    Parameters
    ----------
    path : str, path, list of these, or DataFrame
    labels : str or path, optional
        A table of ids and labels, or of labels alone in the items' order. They replace any in
        the data, and `label_column` and `group_column` are then that table's.
    label_pattern : str, optional
        A regular expression whose first group, or whole match, is the label in a FASTA header,
        a file's name or a table's id.
    id_column, time_column : str or list of str, optional
        The columns that tell the items apart, and those that order an item's rows. A column of
        a table with no header is named by its number from 1. "none" says that there is none.
    label_column, group_column : str, optional
        A column, or an array of an `.npz` or `.mat` file.
    columns : list of str, optional
        The columns that hold the values, in this order.
    skip_columns : list of str, optional
        Columns to leave out.
    date_format : str, optional
        The form of the times, such as "%d/%m/%Y".
    encoding : str, optional
        The encoding of text that is not UTF-8.
    sheet : str, optional
        The sheet of a workbook that has several.
    time_axis : {"first", "last"}, optional
        Whether an item of an array is (steps, channels) or (channels, steps).
    split : {"train", "validation", "test"}, optional
        The set to read from data that holds several.
    window : int, optional
        Cut each recording into items of this many steps. None crosses a gap in time or, if a
        column of labels is read, a change of label.
    stride : int, optional
        The steps from one window's start to the next; by default `window`.
    timeline : bool
        Read no column of labels, so that the windows cover each recording, for prediction.
    layout : Layout, optional
        The `layout` of an earlier result, which is then followed with no guessing.

    Returns
    -------
    Dataset
    """
    if time_axis not in (None, "auto", "first", "last"):
        raise InputError(Setting("time_axis"), f" is first or last, not {time_axis!r}.")
    if labels is not None and label_pattern is not None:
        both = Setting("labels"), " or ", Setting("label_pattern")
        raise InputError("Give ", *both, ", not both.")
    names = (id_column, time_column, label_column, group_column, columns, skip_columns)
    ids, time, label, group, values, skipped = map(as_names, names)
    layout = layout or Layout()
    window = settled_window(window, stride, layout)
    if timeline and window is None:
        raise ValueError("timeline does not apply without a window.")
    choices = Choices(ids, time, label, group, values, skipped, date_format, window)
    axis = None if time_axis == "auto" else time_axis
    options = Options(
        labels, label_pattern, choices, encoding, sheet, axis, split, layout, timeline
    )
    if is_frame(path):
        data = read_labelled(partial(frame_dataset, arrow_to_pandas(path)), "table", options)
        return data if window is None else windowed(data, window, stride, layout)
    paths = _as_paths(path)
    with naming(listed(paths, 3, None)):
        if len(paths) == 1 and not paths[0].is_dir():
            data = read_labelled(partial(_read_file, paths[0]), _format(paths[0], options), options)
        else:
            data = _read_listing(list_files(paths, labels), options, named=len(paths) > 1)
        return data if window is None else windowed(data, window, stride, layout)


def splits_of(path: Paths, labels: FilePath | None = None) -> list[str]:
    """The sets that a folder, or a file of arrays, is divided into.

    Parameters
    ----------
    path : str, path or list of these
    labels : str or path, optional
        A table of labels, which is not taken for data.

    Returns
    -------
    list of str
        Those of "train", "validation" and "test" that are there, for the `split` of `read`.
    """
    paths = _as_paths(path)
    splits = []
    if len(paths) > 1 or paths[0].is_dir():
        with naming(listed(paths, 3, None)):
            listing = list_files(paths, labels)
        paths = [entry.path for entry in listing.entries]
        splits = listing.splits
    if len(paths) == 1 and format_of(paths[0]) in ("npz", "mat"):
        splits = bundle_splits(paths[0])
    return [split for split in SPLITS if split in splits]


def _as_paths(path: Paths) -> list[Path]:
    paths = [Path(path)] if isinstance(path, str | os.PathLike) else list(map(Path, path))
    if not paths:
        raise ValueError("The list of paths is empty.")
    for listed_path in paths:
        listed_path.stat()
    return paths


def _format(path: Path, options: Options) -> str:
    form = format_of(path)
    if form in VAGUE or (form == "note" and path.suffix.lower() in ("", ".txt")):
        return format_of_text(path, options.encoding)
    return form


def _read_file(path: Path, options: Options) -> Dataset:
    form = _format(path, options)
    if _is_one_item(path, form, options.trained):
        data = item_files([entry_of(path, ())], form, options)
        return replace(data, items=list(data.items))
    if form not in _READERS:
        raise refusal(path)
    return _READERS[form](path, options)


def _is_one_item(path: Path, form: str, trained: Layout) -> bool:
    """An array or a bare matrix is, if the model was trained on a file for each item."""
    if form in ("picture", "sound", "fvecs"):
        return True
    if SOURCE not in trained.ids:
        return False
    return load_npy(path).ndim < 3 if form == "npy" else form == "table" and bool(trained.time_axis)


def _read_listing(listing: Listing, options: Options, named: bool) -> Dataset:
    """`named` says that the user named the files, so that each is read as it would be alone."""
    splits = listing.splits
    if splits:
        listing = listing.of_split(chosen_split(splits, options.split))
        options = replace(options, split=None)
    entries = listing.entries
    has_classes = len({entry.folders[:1] for entry in entries}) > 1
    if options.labels is None and options.label_pattern is None and not has_classes:
        if len(listing.labels) > 1:
            names = listed(entry.id for entry in listing.labels)
            raise input_error(f"each of {names} could hold the labels;", "name one with {labels}.")
        options = replace(options, labels=listing.labels[0].path if listing.labels else None)
    form = format_of_entries(entries, options)

    def read_data(options: Options) -> Dataset:
        first = entries[0]
        alone = len(entries) == 1 and not first.folders
        if form == "npy":
            whole = not first.folders and (named or (alone and bool(splits or options.labels)))
            one_each = SOURCE in options.trained.ids or not whole
        elif form == "table" and not alone:
            # Files that are named and not labelled are classes: `fit pos.csv neg.csv`.
            labelled = bool(first.folders or options.labels or options.label_pattern)
            one_each = holds_one_recording(first.path, options, labelled or not named)
        else:
            one_each = form in ONE_ITEM
        if one_each:
            return item_files(entries, form, options)
        if alone:
            return _read_file(first.path, options)
        return collection_files(entries, options, _read_file)

    data = read_labelled(read_data, form, options, all_used=not splits)
    unused = [e.id for e in listing.left_out + listing.labels if e.path != options.labels]
    if unused:
        data.notes["files"] = listed(unused, 5)
    return data
