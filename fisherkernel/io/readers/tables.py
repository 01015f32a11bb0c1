"""Tables in files: text, Excel and Parquet. Each becomes a DataFrame, a layout and then items."""

import io
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..._utils.errors import InputError, Setting, input_error
from ..._utils.extras import require
from ..._utils.outputs import require_memory
from ...tables.by_item import holds_sequences
from ...tables.following import layout_for
from ...tables.frames import joined, table_of
from ...tables.items import cut
from ...tables.layout import SOURCE, Choices
from ...tables.names import find_numbered, hints_at, role_of
from ...tables.spelling import listed, natural_order
from ...tables.table import Table
from ..files import FilePath, naming, suffix_of
from .arrays import oriented
from .dataset import TABLE_SETTINGS, Dataset, Options, matched_labels
from .delimited import read_delimited
from .numeric import checked_archive
from .residues import without_gaps
from .streams import open_text, refuse_bomb

EXCEL = (".xlsx", ".xlsm")
PARQUET = (".parquet", ".pq")
_NOTES = re.compile(r"read ?me|notes?|info|about|legend|licen[cs]e", re.IGNORECASE)


def table_dataset(path: FilePath, options: Options) -> Dataset:
    with naming(path):
        return _dataset(*load_table(path, options), options)


def frame_dataset(frame: pd.DataFrame, options: Options) -> Dataset:
    options.allow("a DataFrame", *TABLE_SETTINGS)
    return _dataset(*table_of(frame, options.choices), options)


def recordings_dataset(paths: Sequence[Path], ids: Sequence[str], options: Options) -> Dataset:
    """A table for each item, with a row for each step."""
    tables = []
    for path in paths:
        with naming(path):
            tables.append(load_table(path, replace(options, time_axis=None))[0])
    data = _dataset(joined(tables, ids), options.choices, options)
    if all(name.isdigit() for name in data.layout.values):
        # Columns with no names could be the steps.
        return oriented(data, options)
    options.allow("tables with named columns", *TABLE_SETTINGS, "encoding", "sheet")
    return data


def holds_one_recording(path: Path, options: Options, by_default: bool) -> bool:
    """Whether a table is the steps of one item, and not a collection of items.

    `by_default` is the answer for a bare matrix, which could be either.
    """
    trained, chosen = options.trained, options.choices.ids
    if trained.form is not None:
        return SOURCE in trained.ids and not chosen
    if chosen is not None:
        return False
    with naming(path):
        table, _ = load_table(path, replace(options, time_axis=None))
    names = [name for name in table.names if table.kind(name) != "empty"]
    text = [name for name in names if table.kind(name) == "text"]
    if len(table) == 1 or any(holds_sequences(table, name) for name in text):
        return False
    if not table.header:
        return by_default
    if any(_tells_items_apart(table, name) for name in names):
        return False
    numbered = find_numbered(names)
    timed = any(role_of(name) == "time" or hints_at(name, "time") for name in names)
    return not numbered or numbered.are_channels or timed or (by_default and not numbered.are_steps)


def _tells_items_apart(table: Table, name: str) -> bool:
    """An id with several values does, unless it only numbers the rows."""
    if role_of(name) not in ("id", "group") or table.n_distinct(name) == 1:
        return False
    return table.kind(name) != "number" or table.n_distinct(name) < len(table)


def load_table(path: FilePath, options: Options, as_text: bool = False) -> tuple[Table, Choices]:
    """A file's cells, and the choices with those that the file's own index makes."""
    choices, trained = options.choices, options.trained
    codes = [*(choices.ids or ()), *(choices.label or ()), *(choices.group or ())]
    if trained.header:
        codes += filter(None, (trained.label, trained.group))
        codes += trained.ids
    names = [*choices.names, *codes, *trained.values, *trained.time]
    typed = None if as_text else codes
    if suffix_of(path) in PARQUET:
        options.allow("a Parquet file", *TABLE_SETTINGS)
        table, choices = table_of(_parquet(path), choices)
        table.from_file = True
    elif suffix_of(path) in EXCEL:
        options.allow("a workbook", *TABLE_SETTINGS, "sheet")
        text = _sheet_as_text(path, options.sheet)
        table = read_delimited(lambda: io.StringIO(text), 0, names, typed)
    else:
        options.allow("a table of text", *TABLE_SETTINGS, "encoding")
        size = os.path.getsize(path)
        table = read_delimited(lambda: open_text(path, options.encoding), size, names, typed)
    table.file_name = Path(path).name
    return table, choices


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


def _sheet_as_text(path: FilePath, sheet: str | None) -> str:
    """A sheet has titles and blank rows as text has, so it is read on as text."""
    require("openpyxl", "tables")
    with checked_archive(path) as archive:
        refuse_bomb(sum(part.file_size for part in archive.infolist()), os.path.getsize(path))
    try:
        with pd.ExcelFile(path, engine="openpyxl") as book:
            name = _chosen_sheet(book, sheet)
            cells = pd.read_excel(book, name, header=None, dtype=object, keep_default_na=False)
    except (KeyError, SyntaxError, TypeError) as error:
        raise ValueError(f"this is not an Excel workbook, or it is damaged ({error}).") from error
    return str(cells.to_csv(sep="\t", header=False, index=False, lineterminator="\n"))


def _chosen_sheet(book: pd.ExcelFile, sheet: str | None) -> str:
    names = book.sheet_names
    if sheet is not None:
        chosen = [name for name in names if name.casefold() == sheet.casefold()]
    else:
        chosen = [name for name in names if len(names) == 1 or _holds_a_table(book, name)]
    if len(chosen) != 1:
        raise input_error(f"its sheets are {listed(names)};", "name one of them with {sheet}.")
    return chosen[0]


def _holds_a_table(book: pd.ExcelFile, name: str) -> bool:
    """A sheet of notes says so by its name, or has hardly a row of several cells."""
    if _NOTES.fullmatch(name.strip()):
        return False
    cells = pd.read_excel(book, name, header=None, nrows=50)
    return bool((cells.notna().sum(axis=1) > 1).sum() > 1)


def _dataset(table: Table, choices: Choices, options: Options) -> Dataset:
    layout = layout_for(table, choices, options.trained)
    if options.timeline and layout.window:
        layout = replace(layout, label=None)
    data = Dataset(**vars(cut(table, layout)), layout=layout)
    # Sorted, a file's order of rows changes nothing. A DataFrame's items keep the order in which
    # an estimator takes them, so that these labels fit that DataFrame.
    if table.from_file and layout.form == "long" and SOURCE not in layout.ids:
        data = _sorted_by_id(data)
    if layout.header and layout.values and layout.form != "sequence":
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
    return replace(
        data,
        items=[data.items[place] for place in places],
        ids=[data.ids[place] for place in places],
        labels=None if data.labels is None else data.labels[places],
        groups=None if data.groups is None else data.groups[places],
        segments=data.segments and [data.segments[place] for place in places],
    )
