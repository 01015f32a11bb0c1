"""Read whatever a path holds: a file by its suffix, a folder, or several of them."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...tables.layout import SOURCE, Choices, Layout
from ...tables.spelling import composed, listed
from ..files import FilePath, naming, stem_of
from .arrays import bundle_dataset, bundle_splits, npy_dataset
from .dataset import Dataset, Options, as_names
from .fasta import sequences_of
from .folders import collection_files, format_of_entries, item_files
from .formats import ONE_ITEM, format_of, format_of_text, refusal
from .listing import Entry, Listing, list_files
from .numeric import load_npy
from .residues import without_gaps
from .series import series_of
from .splits import SPLITS, chosen_split
from .windows import settled_window, windowed

Columns = str | Sequence[str] | None


def read(
    path: Any,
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

    An argument that does not apply to the data is an error. Messages name the arguments as the
    command line spells them, such as `--id-column`.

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
        raise ValueError(f"--time-axis is first or last, not {time_axis!r}.")
    names = (id_column, time_column, label_column, group_column, columns, skip_columns)
    ids, time, label, group, values, skipped = map(as_names, names)
    window, stride = settled_window(window, stride, layout)
    if timeline and window is None:
        raise ValueError("timeline does not apply without a window.")
    choices = Choices(ids, time, label, group, values, skipped, date_format, window)
    axis = None if time_axis == "auto" else time_axis
    options = Options(
        labels, label_pattern, choices, encoding, sheet, axis, split, layout, timeline
    )
    if labels is not None and label_pattern is not None:
        raise ValueError("Give --labels or --label-pattern, not both.")
    data = _read(path, options)
    if window is None:
        return data
    with nullcontext() if hasattr(path, "iloc") else naming(listed(_as_paths(path), 3, None)):
        return windowed(data, window, stride, layout)


def _read(path: Any, options: Options) -> Dataset:
    if hasattr(path, "iloc"):
        return _labelled(lambda own: _frame(path, own), "table", options)
    paths = _as_paths(path)
    if len(paths) == 1 and not paths[0].is_dir():
        with naming(paths[0]):
            form = _format(paths[0], options)
            return _labelled(lambda own: _read_file(paths[0], own), form, options)
    with naming(listed(paths, 3, None)):
        return _read_listing(list_files(paths, options.labels), options, len(paths) > 1)


def splits_of(path: FilePath | Sequence[FilePath], labels: FilePath | None = None) -> list[str]:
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
    paths, found = _as_paths(path), []
    if len(paths) > 1 or paths[0].is_dir():
        with naming(listed(paths, 3, None)):
            listing = list_files(paths, labels)
        paths, found = [entry.path for entry in listing.entries], listing.splits
    if len(paths) == 1 and format_of(paths[0]) in ("npz", "mat"):
        found = bundle_splits(paths[0])
    return [split for split in SPLITS if split in found]


def _as_paths(path: FilePath | Sequence[FilePath]) -> list[Path]:
    paths = [Path(path)] if isinstance(path, str | os.PathLike) else list(map(Path, path))
    if not paths:
        raise ValueError("The list of paths is empty.")
    for own in paths:
        own.stat()
    return paths


def _format(path: Path, options: Options) -> str:
    form = format_of(path)
    if form in ("text", "bare") or (form == "note" and path.suffix.lower() in ("", ".txt")):
        return format_of_text(path, options.encoding)
    return form


def _frame(frame: Any, options: Options) -> Dataset:
    from .tables import frame_dataset

    return without_gaps(frame_dataset(frame, options), options.trained)


def _read_file(path: Path, options: Options) -> Dataset:
    form = _format(path, options)
    if _is_one_item(path, form, options.trained or Layout()):
        data = item_files([Entry(path, composed(path.name), (), stem_of(path))], form, options)
        return replace(data, items=list(data.items))
    if form in ("fasta", "fastq"):
        return without_gaps(sequences_of(path, options, form == "fastq"), options.trained)
    if form == "table":
        from .tables import table_dataset

        return without_gaps(table_dataset(path, options), options.trained)
    readers = {"ts": series_of, "npy": npy_dataset, "npz": bundle_dataset, "mat": bundle_dataset}
    if form not in readers:
        raise refusal(path)
    return readers[form](path, options)


def _is_one_item(path: Path, form: str, trained: Layout) -> bool:
    """An array or a bare matrix is, if the model was trained on a file for each item."""
    if form in ("picture", "sound", "fvecs"):
        return True
    if SOURCE not in trained.ids:
        return False
    return load_npy(path).ndim < 3 if form == "npy" else form == "table" and bool(trained.time_axis)


def _labelled(read_data: Any, form: str, options: Options, all_used: bool = True) -> Dataset:
    """The data, with the labels of `options.labels` if it names a table."""
    if options.labels is None:
        return read_data(options)
    from .labels import join_labels, own_options

    own, theirs = own_options(options, form == "table")
    if form not in ("table", "fasta", "fastq", "ts") and theirs.encoding:
        own = replace(own, encoding=None)
    return join_labels(read_data(own), options.labels, theirs, all_used)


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
            raise ValueError(f"each of {names} could hold the labels; name one with --labels.")
        options = replace(options, labels=listing.labels[0].path if listing.labels else None)
    form = format_of_entries(entries, options)

    def read_data(own: Options) -> Dataset:
        alone = len(entries) == 1 and not entries[0].folders
        if form == "npy":
            trained_on_items = own.trained is not None and SOURCE in own.trained.ids
            whole = not entries[0].folders and (named or (alone and bool(splits or own.labels)))
            one_each = trained_on_items or not whole
        elif form == "table" and not alone:
            from .tables import holds_one_recording

            # Files that are named and not labelled are classes: `fit pos.csv neg.csv`.
            labelled = bool(entries[0].folders or own.labels or own.label_pattern)
            one_each = holds_one_recording(entries[0].path, own, labelled or not named)
        else:
            one_each = form in ONE_ITEM
        if one_each:
            return item_files(entries, form, own)
        return (
            _read_file(entries[0].path, own)
            if alone
            else collection_files(entries, own, _read_file)
        )

    data = _labelled(read_data, form, options, all_used=not splits)
    unused = [e.id for e in listing.left_out + listing.labels if e.path != options.labels]
    if unused:
        data.notes["files"] = listed(unused, 5)
    return data
