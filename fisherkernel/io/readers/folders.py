"""Several files as one data set: a file for each item, or a file for each class."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..._utils.errors import InputError, Way, input_error
from ..._utils.types import Array
from ...data.collection import LazyItems
from ...data.episode import values_of
from ...storage.bundles import load_set
from ...storage.numeric import read_fvecs
from ...tables.layout import NONE, SOURCE, Layout
from ...tables.spacing import are_even
from ...tables.spelling import as_labels, counted, listed
from .arrays import oriented
from .dataset import Dataset, compiled_pattern, matched_labels
from .edf import rates_in
from .fasta import FROM_HEADERS
from .formats import VAGUE, format_of_text
from .groups import FOLDERS
from .listing import Entry
from .options import Options
from .sets import sets_of
from .tables import recordings_dataset

ReadFile = Callable[[Path, Options], Dataset]


def format_of_entries(entries: list[Entry], options: Options) -> str:
    """Files with no suffix, or with `.txt`, go with the others."""
    telling = (entry.format for entry in entries if entry.format not in VAGUE)
    return next(telling, None) or format_of_text(entries[0].path, options.encoding)


def item_files(entries: list[Entry], form: str, options: Options) -> Dataset:
    """Arrays are read lazily, and pictures and sounds are given as paths."""
    paths, ids = [entry.path for entry in entries], [entry.id for entry in entries]
    data = Dataset(paths, ids, layout=Layout(ids=[SOURCE]))
    settings = ["label_pattern"]
    if options.choices.group == (NONE,):
        settings.append("group_column")
    if form == "picture":
        options.allow("pictures", *settings)
        data.kind = "images"
    elif form == "sound":
        options.allow("sounds", *settings)
        data.kind = "sound"
    elif form == "fvecs":
        options.allow(".fvecs files", *settings)
        data = replace(data, items=LazyItems(read_fvecs, paths), kind="descriptors")
    elif form == "npy":
        options.allow(".npy files", *settings, "time_axis")
        data = oriented(replace(data, items=LazyItems(load_set, paths)), options)
    elif form == "tensors":
        options.allow("a file of arrays for each item", *settings, "time_axis", "columns")
        data = sets_of(data, paths, options)
    else:
        data = recordings_dataset(paths, ids, options)
    if form == "edf":
        data.notes["rate"] = rates_in(paths[0], data.layout.values)
    in_folders = all(entry.folders for entry in entries)
    if in_folders and data.ids == ids:
        folders = pd.DataFrame({FOLDERS: ["/".join(entry.folders) for entry in entries]})
        data.static = folders.join(data.static)
    if options.label_pattern is not None:
        data.labels = matched_labels(data.ids, options.label_pattern, "file")
        data.notes["labels"] = "the pattern"
    elif in_folders and not options.choices.label and len(_classes(data)) < 2:
        # A label column in the tables themselves comes first, if it tells them apart.
        data.labels = as_labels(entry.folders[0] for entry in entries)
        data.notes["labels"] = "the folders' names"
    return data


def _classes(data: Dataset) -> frozenset[str]:
    if data.has_step_labels:
        labels = [parts.labels for parts in data.segments or () if parts.labels is not None]
        return frozenset(np.concatenate(labels).tolist())
    return frozenset(() if data.labels is None else data.labels.tolist())


def collection_files(entries: list[Entry], options: Options, read_file: ReadFile) -> Dataset:
    """Files that each hold many items. Their labels count, and else their names do."""
    pattern = options.label_pattern
    by_name = pattern is not None and all(compiled_pattern(pattern).search(e.id) for e in entries)
    options = replace(options, label_pattern=None) if by_name else options
    parts = [read_file(entries[0].path, options)]
    # The first file settles the layout, so that the channels of all are in one order.
    layout = parts[0].layout if parts[0].layout.form else replace(parts[0].layout, residues=None)
    is_new = replace(options.trained, time_axis=None) == Layout()
    if is_new and layout.interval:
        # The first file's steps are even, but the others may have another rate.
        timed = replace(options, trained=replace(layout, timed=True, interval=None))
        episodes = (item for entry in entries for item in read_file(entry.path, timed).items)
        if not are_even([episode.times for episode in episodes]):
            layout, parts = timed.trained, [read_file(entries[0].path, timed)]
    if is_new:
        options = replace(options, trained=layout)
    parts += [read_file(entry.path, options) for entry in entries[1:]]
    if is_new and layout.form == "wide" and layout.values and not options.choices.values:
        _refuse_label_among_steps(parts, layout.values)
    data = _concatenated(parts, entries)
    sizes = [len(part.ids) for part in parts]
    if by_name and pattern is not None:
        names = matched_labels([entry.id for entry in entries], pattern, "file")
        data.labels, data.notes["labels"] = np.repeat(names, sizes), "the pattern"
    elif not _are_labelled(parts, entries):
        in_folders = all(entry.folders for entry in entries)
        names = as_labels(entry.folders[0] if in_folders else entry.stem for entry in entries)
        data.labels = np.repeat(names, sizes)
        data.notes["labels"] = f"the {'folders' if in_folders else 'files'}' names"
    return data


def _refuse_label_among_steps(parts: list[Dataset], steps: list[str]) -> None:
    """A file that holds one class may still have its label, as a column that is constant."""
    for end in (0, -1):
        values = [{float(np.ravel(values_of(item))[end]) for item in part.items} for part in parts]
        is_constant = all(len(distinct) == 1 for distinct in values)
        if is_constant and len(set().union(*values)) > 1 and len(parts[0].ids) > 2:
            cause = f"the column {steps[end]!r} has one value in each file, as a label would."
            ways: list[Way] = [{name: steps[end]} for name in ("label_column", "skip_columns")]
            raise InputError(cause, ways=ways)


def _are_labelled(parts: list[Dataset], entries: list[Entry]) -> bool:
    labelled = [part.labels is not None and part.notes["labels"] != FROM_HEADERS for part in parts]
    classes = set(map(_classes, parts))
    if any(labelled) and not all(labelled):
        raise input_error(
            f"{entries[labelled.index(True)].id} has labels of its own, but "
            f"{entries[labelled.index(False)].id} has none.",
            "To take them from the files' names, give {label_pattern}.",
        )
    stems = {entry.stem for entry in entries}
    if entries[0].split and len(stems) > 1 and all(len(labels) > 1 for labels in classes):
        names = listed(entry.id for entry in entries)
        raise ValueError(f"it holds several {entries[0].split} sets ({names}); name one.")
    every_class = frozenset().union(*classes)
    if not any(labelled) and len(classes) == 1 and len(every_class) > 1:
        raise input_error(
            f"the classes could be the files or, in their headers, {listed(sorted(every_class))}.",
            "Give a {label_pattern} that matches the files' names or the headers.",
        )
    return all(labelled) and len(every_class) > 1


def _concatenated(parts: list[Dataset], entries: list[Entry]) -> Dataset:
    ids = [name for part in parts for name in part.ids]
    if len(set(ids)) < len(ids) or any(part.ids == counted(len(part.ids)) for part in parts):
        pairs = zip(parts, entries, strict=True)
        ids = [f"{entry.id}/{name}" for part, entry in pairs for name in part.ids]
    grouped = [part.groups is not None for part in parts]
    if any(grouped) and not all(grouped):
        raise ValueError(f"{entries[grouped.index(False)].id} has no groups, but other files have.")
    return replace(
        parts[0],
        items=[item for part in parts for item in part.items],
        ids=ids,
        labels=_joined([part.labels for part in parts]),
        groups=_joined([part.groups for part in parts]),
        static=pd.concat([part.static for part in parts], join="inner"),
        segments=parts[0].segments and [s for part in parts for s in part.segments or ()],
    )


def _joined(arrays: list[Array | None]) -> Array | None:
    present = [array for array in arrays if array is not None]
    return np.concatenate(present) if len(present) == len(arrays) else None
