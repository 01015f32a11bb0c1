"""Tables in files: text, Excel and Parquet. Each becomes a DataFrame, a layout and then items."""

import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from ..._utils.errors import InputError, Setting
from ..._utils.extras import require
from ..._utils.outputs import require_memory
from ...storage.files import FilePath, naming, suffix_of
from ...storage.streams import open_text
from ...tables.following import layout_for
from ...tables.frames import Part, joined, table_of
from ...tables.items import cut
from ...tables.layout import SOURCE, Choices
from ...tables.names import plain_name, role_of
from ...tables.profile import Profile
from ...tables.sources import item_facts
from ...tables.spelling import natural_order
from ...tables.table import Table
from .arrays import oriented
from .batches import batches, parsed_together
from .dataset import Dataset, matched_labels
from .delimited import Opener, read_delimited
from .edf import SUFFIXES as EDF
from .edf import edf_table
from .listing import Entry
from .matlab import recording_table
from .options import SHEET_SETTINGS, TABLE_SETTINGS, TEXT_SETTINGS, Options
from .residues import without_gaps
from .workbooks import sheet_as_text

EXCEL = (".xlsx", ".xlsm")
PARQUET = (".parquet", ".pq")
_BINARY = (*EXCEL, *PARQUET, *EDF, ".mat")
_PART = re.compile(r"(^|/)(part|shard|[0-9a-f]{32})[-._]?\d[^/]*$|-of-\d+[^/]*$")
_PART_OR_ITEM = re.compile(r"(chunk|data)[-._]?\d")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def table_dataset(path: FilePath, options: Options) -> Dataset:
    with naming(path):
        return _dataset(*load_table(path, options), options)


def frame_dataset(frame: pd.DataFrame, options: Options) -> Dataset:
    options.allow("a DataFrame", *TABLE_SETTINGS)
    return _dataset(*table_of(frame, options.choices), options)


def recordings_dataset(paths: Sequence[Path], ids: Sequence[str], options: Options) -> Dataset:
    """A table for each item, with a row for each step. The first bad file stops it."""
    chosen, trained = options.choices, options.trained
    skipped = set(map(plain_name, chosen.skipped or ()))
    needed = [*replace(chosen, skipped=None).names, *trained.values, *trained.time]

    def is_spare(name: str) -> bool:
        is_unused = (chosen.values or trained.values) and role_of(name) not in ("time", "label")
        is_needed = plain_name(name) in map(plain_name, needed)
        return plain_name(name) in skipped or bool(is_unused and not is_needed)

    def checked(table: Table) -> Table:
        table.blank([*(chosen.missing or ()), *trained.missing])
        # Stacked covariates may put text among the readings.
        if not (chosen.covariates or trained.covariates):
            _require_numbers(table, [n for n in table.names if not (is_spare(n) or role_of(n))])
        return table

    def parts() -> Iterator[Part]:
        nonlocal chosen
        for batch in batches(paths):
            if together := _loaded_together(batch, for_files, checked):
                yield together
                continue
            for path in batch:
                with naming(path):
                    table, chosen = load_table(path, for_files)
                    checked(table)
                yield table, [len(table)]

    for_files = replace(options, time_axis=None)
    table = joined(parts(), ids, is_spare)
    data = _dataset(table, chosen, options)
    if all(name.isdigit() for name in data.layout.values):
        # Columns with no names could be the steps.
        return oriented(data, options)
    if suffix_of(paths[0]) not in (".mat", *EDF):
        options.allow("tables with named columns", *TEXT_SETTINGS, "sheet")
    return data


def _loaded_together(
    paths: list[Path], options: Options, checked: Callable[[Table], Table]
) -> Part | None:
    """None unless the files are plainly alike. One by one, a fault gets its own file's name."""
    are_text = all(suffix_of(path) not in _BINARY for path in paths)
    if len(paths) < 2 or not are_text or options.text.skip_lines:
        return None
    key = tuple(paths), options.text
    try:
        if key not in options.loaded:
            options.loaded[key] = parsed_together(paths, options, partial(_parsed, options=options))
        table, sizes = options.loaded[key]
        return checked(table), sizes
    except ValueError:
        return None


def _require_numbers(table: Table, names: list[str]) -> None:
    """With no ways to try, which would take all the other files."""
    for name in names:
        try:
            if table.kind(name) == "number":
                table.numbers(name)
        except InputError as error:
            advice = " Mend it, or give ", Setting("skip_columns", name), "."
            raise InputError(*error.parts, *advice) from None


def are_parts(entries: Sequence[Entry], options: Options) -> bool:
    """Whether files are the parts of one Parquet table, as Spark, Dask and pandas write them."""
    if any(suffix_of(entry.path) not in PARQUET for entry in entries):
        return False
    # Folders with plain names are classes.
    classes = {tuple(name for name in entry.folders if "=" not in name) for entry in entries}
    if len(classes) > 1:
        return False
    if all(_PART.search(entry.id) or "=" in entry.id.rpartition("/")[0] for entry in entries):
        return True
    could_be = all(_PART_OR_ITEM.match(entry.path.name) for entry in entries)
    return could_be and not holds_one_recording(entries[0].path, options, by_default=True)


def parts_dataset(entries: Sequence[Entry], options: Options) -> Dataset:
    """A folder such as `label=walk` gives its files' rows that value."""
    options.allow("Parquet files", *TABLE_SETTINGS)
    frames = []
    for entry in entries:
        keys = [folder.partition("=") for folder in entry.id.split("/")[:-1] if "=" in folder]
        values = {name: unquote(value).replace(_NO_VALUE, "") for name, _, value in keys}
        with naming(entry.path):
            frames.append(_parquet(entry.path).assign(**values))
            if set(frames[-1].columns) != set(frames[0].columns):
                raise ValueError(f"its columns are not those of {entries[0].id}.")
    table, choices = table_of(pd.concat(frames), options.choices)
    table.from_file = True
    return _dataset(table, choices, options)


def holds_one_recording(path: Path, options: Options, by_default: bool) -> bool:
    """Whether a table is the steps of one item, and not a collection of items.

    `by_default` is the answer for a bare matrix, which could be either.
    """
    trained, chosen = options.trained, options.choices.ids
    if trained.form is not None:
        return SOURCE in trained.ids and not chosen
    if chosen is not None or options.choices.series_in_columns:
        return False
    with naming(path):
        table, _ = load_table(path, replace(options, time_axis=None))
    profile = Profile(table, Choices(), trained)
    if len(table) == 1 or any(column.holds_sequences for column in profile.free):
        return False
    if not table.header:
        return by_default
    # An id with several values tells items apart, unless it only numbers the rows.
    ids = [c for c in profile.free if c.role in ("id", "group") and c.n_distinct > 1]
    ids = [column for column in ids if not profile.goes_with_time(column)]
    if any(not c.is_number or (c.is_whole and c.n_distinct < len(table)) for c in ids):
        return False
    numbered, timed = profile.numbered, any(column.hints_at("time") for column in profile.free)
    return not numbered or numbered.are_channels or timed or (by_default and not numbered.are_steps)


def load_table(path: FilePath, options: Options, as_text: bool = False) -> tuple[Table, Choices]:
    """A file's cells, and the choices with those that the file's own index makes."""
    choices, suffix = options.choices, suffix_of(path)
    if suffix in EDF:
        options.allow("an EDF or BDF recording", *TABLE_SETTINGS)
        return edf_table(path, options), choices
    if suffix == ".mat":
        options.allow("a recording in a .mat file", *TABLE_SETTINGS)
        return recording_table(path, options)
    if suffix in PARQUET:
        options.allow("a Parquet file", *TABLE_SETTINGS)
        table, choices = table_of(_parquet(path), choices)
        table.from_file = True
        return table, choices
    if suffix in EXCEL:
        options.allow("a workbook", *SHEET_SETTINGS, "sheet")
    else:
        options.allow("a table of text", *TEXT_SETTINGS)
    key = str(path), options.sheet, options.text, as_text
    if key not in options.loaded:
        if suffix in EXCEL:
            opener: Opener = partial(io.StringIO, sheet_as_text(path, options.sheet))
            options, size = replace(options, text=replace(options.text, separator="\t")), 0
        else:
            opener = partial(open_text, path, options.encoding)
            size = os.path.getsize(path)
        options.loaded[key] = _parsed(opener, size, options, as_text)
        options.loaded[key].file_name = Path(path).name
    return options.loaded[key], choices


def _parsed(opener: Opener, size: int, options: Options, as_text: bool = False) -> Table:
    choices, trained = options.choices, options.trained
    codes = [*(choices.ids or ()), *(choices.label or ()), *(choices.group or ())]
    if trained.header:
        codes += filter(None, (trained.label, trained.group, *trained.ids, *trained.categories))
    names = [*choices.names, *codes, *trained.values, *trained.time]
    text = replace(options.text, seeks_axes=trained.header or not trained.form)
    return read_delimited(opener, size, text, names, None if as_text else codes)


def _parquet(path: FilePath) -> pd.DataFrame:
    parquet = require("pyarrow.parquet", "tables")
    with Path(path).open("rb") as file:
        try:
            facts = parquet.read_metadata(file)
            size = 8 * facts.num_rows * facts.num_columns
            require_memory(size, f"A table of {facts.num_rows:,} rows")
            return pd.read_parquet(file)
        except OSError as error:
            raise ValueError(f"the file is truncated or damaged ({error}).") from error


def _dataset(table: Table, choices: Choices, options: Options) -> Dataset:
    layout = layout_for(table, choices, options.trained)
    if options.timeline and layout.window:
        layout = replace(layout, label=None)
    data = Dataset(**vars(cut(table, layout)), layout=layout)
    data.static = item_facts(
        table, layout, (options.trained if options.trained.form else layout).skipped
    )
    # Sorted, a file's order of rows changes nothing. A DataFrame's items keep the order in which
    # an estimator takes them, so that these labels fit that DataFrame.
    if table.from_file and layout.form == "long" and SOURCE not in layout.ids:
        data = _sorted_by_id(data)
    if layout.header and layout.values and layout.form not in ("sequence", "columns"):
        data.columns = layout.values
    for title, name in (("labels", layout.label), ("groups", layout.group)):
        if name is not None:
            data.notes[title] = f"the column {name}"
    if options.label_pattern is not None:
        if choices.label:
            both = Setting("label_pattern"), " or ", Setting("label_column")
            raise InputError("give ", *both, ", not both.")
        data.labels = matched_labels(data.ids, options.label_pattern, "id")
        data.notes["labels"] = "the pattern"
    return without_gaps(data, options.trained)


def _sorted_by_id(data: Dataset) -> Dataset:
    places = sorted(range(len(data.ids)), key=lambda place: natural_order(data.ids[place]))
    if places == sorted(places):
        return data
    return replace(
        data,
        notes=data.notes | {"order": "sorted by id"},
        items=[data.items[place] for place in places],
        ids=[data.ids[place] for place in places],
        labels=None if data.labels is None else data.labels[places],
        groups=None if data.groups is None else data.groups[places],
        segments=data.segments and [data.segments[place] for place in places],
        static=data.static if data.static.empty else data.static.iloc[places],
    )
