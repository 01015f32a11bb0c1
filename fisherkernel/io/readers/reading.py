"""Read whatever a path holds: a file by its suffix, a folder, or several of them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from ..._utils.errors import InputError, Setting, Way
from ...data.collection import LazyItems
from ...data.containers import arrow_to_pandas, is_frame
from ...storage.files import FilePath, naming
from ...storage.numeric import load_npy
from ...tables.advice import advised, counted_noun, size_of
from ...tables.layout import SOURCE, Layout
from ...tables.spelling import listed
from .arrays import bundle_dataset, bundle_splits, npy_dataset
from .dataset import Dataset
from .fasta import sequences_of
from .folders import ReadFile, collection_files, format_of_entries, item_files
from .formats import ONE_ITEM, VAGUE, format_of, format_of_text, refusal
from .groups import with_groups
from .labels import read_labelled
from .listing import Listing, entry_of, list_files
from .matlab import holds_recording
from .options import Options
from .series import series_of
from .sets import holds_one_set
from .splits import SPLITS, chosen_split
from .tables import are_parts, frame_dataset, holds_one_recording, parts_dataset, table_dataset
from .windows import windowed

Columns = str | Sequence[str] | None
Paths = FilePath | Sequence[FilePath]
_READERS: dict[str, ReadFile] = {
    "fasta": sequences_of, "fastq": partial(sequences_of, fastq=True), "table": table_dataset,
    "ts": series_of, "npy": npy_dataset, "npz": bundle_dataset, "mat": bundle_dataset,
    "tensors": bundle_dataset,
}  # fmt: skip
_NOT_SETTINGS = ("path", "timeline", "layout")


def read(
    path: Paths | pd.DataFrame,
    labels: FilePath | None = None,
    *,
    label_pattern: str | None = None,
    id_column: Columns = None,
    time_column: Columns = None,
    label_column: str | None = None,
    group_column: str | None = None,
    channel_column: str | None = None,
    columns: Columns = None,
    skip_columns: Columns = None,
    covariates: Columns = None,
    missing: str | float | Sequence[str | float] | None = None,
    resample: str | float | None = None,
    series_in_columns: bool = False,
    date_format: str | None = None,
    separator: str | None = None,
    header: int | str | None = None,
    skip_lines: int | Sequence[int] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    time_axis: str | None = None,
    kind: str | None = None,
    split: str | None = None,
    window: int | None = None,
    stride: int | None = None,
    max_gap: float | None = None,
    window_label: str | None = None,
    last_window: bool = False,
    timeline: bool = False,
    layout: Layout | None = None,
) -> Dataset:
    """Load time series, sequences, images or sounds, with their labels, from files or a table.

    It reads CSV and other delimited text, workbooks, FASTA, FASTQ, `.ts`, `.npy`, `.npz`, `.mat`,
    HDF5, safetensors, EDF and BDF files, and folders of pictures or sounds. Text may be gzipped. A
    setting that is left as None is worked out from the data, unless its entry says otherwise. An
    item is an `Episode` if the steps are uneven in time, or if it has covariates or events beside
    its values.

    Where two readings are plausible it stops, and lists arguments that it has tried on the data. An
    argument that does not apply to the data is an error. The items of a file with a row for each
    step are sorted by id; those of a DataFrame keep the order in which they first appear.

    Parameters
    ----------
    path : str, path, list of these, or DataFrame
        A file, a folder, several of either, or a table in memory.
    labels : str, path or None, default=None
        A table of ids and labels, or of labels alone in the items' order. They replace any in the
        data, and `label_column` and `group_column` are then that table's.
    label_pattern : str or None, default=None
        A regular expression whose first group, or whole match, is the label in a FASTA header, a
        file's name or a table's id. None uses no pattern.
    id_column : str, list of str or None, default=None
        The columns that tell the items apart; "none" says that there is none. Here and below, a
        column of a table with no header is named by its number from 1.
    time_column : str, list of str or None, default=None
        The columns that order an item's rows; "none" says that there is none.
    label_column : str or None, default=None
        The column of labels, or their array in an `.npz` or `.mat` file.
    group_column : str or None, default=None
        The column of groups, such as subjects, or their array in an `.npz` or `.mat` file.
    channel_column : str or None, default=None
        In a stacked table, the column that names the channel of each row's value.
    columns : str, list of str or None, default=None
        The columns that hold the values, in this order. "a:z" is a range. They may also name the
        channels of a stacked table, or an array in a file of several. One of text, beside numbers,
        holds each step's event.
    skip_columns : str, list of str or None, default=None
        Columns, ranges of columns, or channels of a stacked table to leave out.
    covariates : str, list of str or None, default=None
        Columns, ranges of columns, or variables of a stacked table that describe whole items, such
        as an age. Each item gets its first value of each. None uses no covariate.
    missing : str, number, list of these or None, default=None
        The values that mean missing, such as -1, beside an empty cell, `NA` and `?`.
    resample : str, number or None, default=None
        Average each channel in bins of time this wide: a number in the units of the times or, for
        dates, a duration such as "1h". None keeps each time as a step.
    series_in_columns : bool, default=False
        Whether each column is a series, whose id is the column's name.
    date_format : str or None, default=None
        The form of the times, such as "%d/%m/%Y".
    separator : str or None, default=None
        What separates the fields of a text file: one character, "tab" or "space".
    header : int, "none" or None, default=None
        The number of the line, from 1, that names the columns; "none" says that no line does.
    skip_lines : int, list of int or None, default=None
        The numbers of lines to leave out, from 1.
    encoding : str or None, default=None
        The encoding of text that is not UTF-8.
    sheet : str or None, default=None
        The sheet of a workbook that has several.
    time_axis : {"first", "last"} or None, default=None
        Whether an item of an array is (steps, channels) or (channels, steps).
    kind : {"descriptors"} or None, default=None
        Says that the items are sets, which have no time axis. A file of arrays that holds one
        matrix is then one item.
    split : {"train", "validation", "test"} or None, default=None
        The set to read from data that holds several.
    window : int or None, default=None
        Cut each recording into items of this many steps. No window crosses a gap in time. None
        keeps recordings whole, unless `layout` has a window.
    stride : int or None, default=None
        The steps from one window's start to the next. None is that of `layout`, or else `window`.
    max_gap : float or None, default=None
        The longest time between two steps of a window, in the units of the times or, for dates, in
        seconds. None is five times a recording's median step.
    window_label : {"whole", "last"} or None, default=None
        With a column of labels, "whole" keeps only the windows whose steps all have one label, and
        "last" gives each window that of its last step. None is "last" if the label changes at over
        a third of the steps, or is a number of over 20 values that mostly last for less than a
        window.
    last_window : bool, default=False
        Whether to give only the window that ends at each recording's last step.
    timeline : bool, default=False
        Whether to read no column of labels, so that windows cover each recording, for prediction.
    layout : Layout or None, default=None
        The `layout` of an earlier result, which is then followed with no guessing.

    Returns
    -------
    Dataset
        Its `items`, `labels` and `groups` are the `X`, `y` and `groups` of an estimator.

    Examples
    --------
    A table with a row for each time step:

    >>> import pandas as pd
    >>> from fisherkernel.io import read
    >>> table = pd.DataFrame({"id": list("aaabb"), "time": [0, 1, 2, 0, 1]})
    >>> table["x"], table["label"] = [0.1, 0.4, 0.2, 1.5, 1.2], ["walk"] * 3 + ["run"] * 2
    >>> data = read(table)
    >>> [item.shape for item in data.items], data.labels.tolist()
    ([(3, 1), (2, 1)], ['walk', 'run'])
    """
    given = {name: value for name, value in locals().items() if name not in _NOT_SETTINGS}
    source = arrow_to_pandas(path) if is_frame(path) else _as_paths(path)
    return read_with(partial(_read_source, source), given, layout, timeline)


def read_with(
    read_data: Callable[[Options], Dataset],
    given: Way,
    layout: Layout | None = None,
    timeline: bool = False,
) -> Dataset:
    """`read_data` with the arguments of `read` that are `given`, and with advice if it stops."""
    options = Options(trained=layout or Layout(), timeline=timeline)
    given = {
        name: value for name, value in given.items() if value is not None and value is not False
    }
    return advised(lambda settings: read_data(options.with_settings(settings)), given, _outcome)


def _outcome(data: Dataset) -> str:
    notes = [
        f"; {title} from {data.notes[title]}"
        for title in ("labels", "groups")
        if data.notes.get(title)
    ]
    if data.kind != "auto":
        return counted_noun(len(data.ids), "item")
    return size_of(data.items, lazy=isinstance(data.items, LazyItems)) + "".join(notes)


def _read_source(source: list[Path] | pd.DataFrame, options: Options) -> Dataset:
    if isinstance(source, pd.DataFrame):
        return finished(read_labelled(partial(frame_dataset, source), "table", options), options)
    name = listed(source, 3, None)
    with naming(name):
        if len(source) == 1 and not source[0].is_dir():
            data = read_labelled(
                partial(_read_file, source[0]), _format(source[0], options), options
            )
        else:
            data = _read_listing(list_files(source, options.labels), options, len(source) > 1)
        return replace(finished(data, options), name=name)


def finished(data: Dataset, options: Options) -> Dataset:
    """With its groups, and cut into windows."""
    if options.are_sets:
        if data.kind not in ("auto", "descriptors"):
            raise InputError(Setting("kind", "descriptors"), " does not apply to these files.")
        data = replace(data, kind="descriptors")
    data = with_groups(data, options)
    return data if options.choices.window is None else windowed(data, options)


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
    if len(paths) == 1 and format_of(paths[0]) in ("npz", "mat", "tensors"):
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
    is_set = holds_one_set(path, form, options, alone=True)
    if is_set or _is_one_item(path, form, options):
        data = item_files([entry_of(path, ())], _as_set(form) if is_set else form, options)
        return replace(data, items=list(data.items))
    if form not in _READERS:
        raise refusal(path)
    return _READERS[form](path, options)


def _as_set(form: str) -> str:
    """Every file of named arrays is read in one way, once it is known to hold one item."""
    return form if form == "npy" else "tensors"


def _is_one_item(path: Path, form: str, options: Options) -> bool:
    """An array or a bare matrix is, if the model was trained on a file for each item."""
    if form in ("picture", "sound", "fvecs", "edf"):
        return True
    if form == "mat":
        return holds_recording(path, options)
    trained = options.trained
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
            ways: list[Way] = [{"labels": str(entry.path)} for entry in listing.labels]
            raise InputError(f"each of {names} could hold the labels.", ways=ways)
        options = replace(options, labels=listing.labels[0].path if listing.labels else None)
    form = format_of_entries(entries, options)

    def read_data(options: Options) -> Dataset:
        first = entries[0]
        alone = len(entries) == 1 and not first.folders
        if are_parts(entries, options):
            return parts_dataset(entries, options)
        if holds_one_set(first.path, form, options, alone=alone):
            return item_files(entries, _as_set(form), options)
        if form == "tensors":
            one_each = False
        elif form == "mat":
            one_each = holds_recording(first.path, options)
        elif form == "npy":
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
