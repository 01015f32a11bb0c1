"""Delimited text as a table. pandas parses it, once `dialect` has said how."""

import csv
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import islice, pairwise
from typing import IO, Literal

import numpy as np
import pandas as pd

from ..._utils.types import Array
from ...tables.layout import REST
from ...tables.names import hints_at, numbered_families, plain_name, role_of
from ...tables.spelling import MISSING, counted, is_missing, is_number
from ...tables.table import Table, as_text, parse_numbers
from .dialect import MOST_COLUMNS, Dialect, cells_of, find_dialect

Opener = Callable[[], AbstractContextManager[IO[str]]]
ColumnType = type[str] | Literal["category"] | None
_MISSING = sorted({spell(text) for text in MISSING for spell in (str, str.upper)} | {"NaN"})
# Before pandas 3.1, exact rounding doubles the time, and the quick way can miss the last bit.
_ALWAYS_EXACT, _EXACT_UP_TO = np.lib.NumpyVersion(pd.__version__) >= "3.1.0", 20_000_000
# The columns at each end of a row that stay cells when its middle becomes one array.
_OUTER = 16
_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")


def read_delimited(
    opener: Opener, size: int, names: Iterable[str] = (), typed: Iterable[str] | None = ()
) -> Table:
    """`names` would be in the header. The columns `typed`, or all for None, stay text."""
    with opener() as file:
        dialect = find_dialect(file, names)
    width = max(len(dialect.header or ()), *map(len, dialect.rows))
    for line, row in zip(dialect.lines, dialect.rows, strict=True):
        if dialect.header and any(row[len(dialect.header) :]):
            raise _too_long(line, len(row), dialect)
    if dialect.header is None or width > 4 * _OUTER:
        widths = _widths(opener, dialect)
        width = max(width, widths.max()) if dialect.header is None else width
        if width > MOST_COLUMNS or width * len(widths) > max(4 * widths.sum(), 100_000):
            return _finished(_folded(opener, dialect, widths), dialect)
    frame = _parsed(opener, dialect, _column_types(dialect, int(width), typed), size)
    return _finished(frame, dialect)


def _data_lines(opener: Opener, dialect: Dialect) -> Iterator[tuple[int, str]]:
    with opener() as file:
        lines = islice(enumerate(file, 1), dialect.skipped, None)
        yield from ((number, line) for number, line in lines if not line.isspace())


def _widths(opener: Opener, dialect: Dialect) -> Array:
    def width(line: str) -> int:
        return len(line.split()) if dialect.separator == " " else line.count(dialect.separator) + 1

    return np.fromiter((width(line) for _, line in _data_lines(opener, dialect)), np.int64)


def _column_types(dialect: Dialect, width: int, typed: Iterable[str] | None) -> list[ColumnType]:
    """None for numbers, which pandas parses. Ids and labels stay text, so that 01 is not 1."""
    names = dialect.header or counted(width)
    chosen = set(map(plain_name, typed or ()))
    types: list[ColumnType] = []
    sample = dialect.rows[: 20 if width < 1000 else 3]
    for index in range(width):
        name = names[index] if index < len(names) else ""
        cells = [row[index] for row in sample if index < len(row)]
        filled = [cell for cell in cells if not is_missing(cell)]
        named = role_of(name) in ("id", "group", "label") or hints_at(name, "id")
        whole = all(cell.isdigit() for cell in filled)
        coded = any(cell.isdigit() and len(cell) > 1 and cell[0] == "0" for cell in filled)
        text = typed is None or plain_name(name) in chosen or not all(map(is_number, filled))
        repeated = 2 * len(set(cells)) <= len(cells)
        # A long column of distinct whole numbers is a counter, and slow to keep as text.
        few = repeated or len(dialect.rows) < 100
        as_typed = text or coded or role_of(name) == "sequence" or (named and whole and few)
        types.append(None if not as_typed else "category" if repeated else str)
    return types


def _parsed(opener: Opener, dialect: Dialect, types: list[ColumnType], size: int) -> pd.DataFrame:
    # The quick way also drops the digits that follow many zeros.
    tiny = any(cell.lstrip("-")[2:6] == "0000" for row in dialect.rows for cell in row[:200])
    exact = not _ALWAYS_EXACT and (size < _EXACT_UP_TO or tiny)
    rounding = {"float_precision": "round_trip"} if exact else {}
    if dialect.terminated:
        types[-1] = str
    # Asked for categories, pandas would turn 01 into 1.
    repeated = {index for index, dtype in enumerate(types) if dtype == "category"}
    texts = {n: object if n in repeated else str for n, dtype in enumerate(types) if dtype}
    try:
        with (
            opener() as file,
            warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning),
        ):
            for _ in range(dialect.skipped):
                file.readline()
            frame = pd.read_csv(
                file,
                sep=r"\s+" if dialect.separator == " " else dialect.separator,
                header=None,
                names=range(len(types)),
                dtype=texts,
                keep_default_na=False,
                na_values={n: [""] if dtype else _MISSING for n, dtype in enumerate(types)},
                skipinitialspace=True,
                skip_blank_lines=False,
                decimal=dialect.decimal,
                **rounding,
            )
    except pd.errors.ParserError as error:
        raise _faulty_line(opener, dialect, len(types)) from error
    if not isinstance(frame.index, pd.RangeIndex):
        raise _too_long(dialect.skipped + 1, len(types) + frame.index.nlevels, dialect)
    if dialect.terminated:
        frame[len(types) - 1] = frame[len(types) - 1].str.rstrip("; ")
    for index in repeated:
        frame[index] = frame[index].astype("category")
    frame.index += dialect.skipped + 1
    return frame


def _faulty_line(opener: Opener, dialect: Dialect, width: int) -> ValueError:
    """pandas has met a row of too many cells or, failing that, a quote that runs to the end."""
    with opener() as file:
        # The csv module refuses long cells, and knows no runs of white space.
        lines = (re.sub(r"\w{50,}", "x", line) for line in islice(file, dialect.skipped, None))
        if dialect.separator == " ":
            lines = (" ".join(line.split()) + "\n" for line in lines)
        rows = csv.reader(lines, delimiter=dialect.separator, skipinitialspace=True)
        start = following = dialect.skipped + 1
        try:
            for row in rows:
                start, following = following, dialect.skipped + rows.line_num + 1
                if len(row) > width:
                    return _too_long(start, len(row), dialect)
        except csv.Error:
            start = following
    return ValueError(f"a quote that opens in line {start} is never closed.")


def _too_long(line: int, n_cells: int, dialect: Dialect) -> ValueError:
    return ValueError(
        f"line {line} has {n_cells} cells, but the header has {len(dialect.header or ())}. Does a "
        "value hold the separator, as a decimal comma would?"
    )


def _folded(opener: Opener, dialect: Dialect, widths: Array) -> pd.DataFrame:
    """Rows that would take too much room as columns, with the middle of each as one array."""
    header = dialect.header
    if header and not _ends_in_steps(header):
        raise ValueError(
            f"its rows are ragged or have over {MOST_COLUMNS:,} cells, so its columns from "
            f"number {_OUTER} on must be numbered steps, in order."
        )
    n_last = _OUTER if header is None and widths.min() == widths.max() else 0
    lines, outer, middles = [], [], []
    for number, line in _data_lines(opener, dialect):
        cells = cells_of(line, dialect.separator)
        if header and any(cells[len(header) :]) and len(header) < MOST_COLUMNS:
            raise _too_long(number, len(cells), dialect)
        cut = len(cells) - n_last
        lines.append(number)
        outer.append([*cells[:_OUTER], *[""] * (_OUTER - len(cells)), *cells[cut:]])
        middles.append(cells[_OUTER:cut])
    ends = np.cumsum([len(middle) for middle in middles])
    values = parse_numbers(
        [cell for middle in middles for cell in middle],
        lambda index: f"line {lines[np.searchsorted(ends, index, 'right')]}",
        decimal_comma=dialect.decimal == ",",
    )
    last = range(widths.max() - n_last, widths.max())
    frame = pd.DataFrame(outer, lines, [*range(_OUTER), *last], dtype=str)
    frame.insert(_OUTER, REST, pd.Series(np.split(values, ends[:-1]), lines, object))
    return frame


def _ends_in_steps(header: list[str]) -> bool:
    rest = header[_OUTER - 1 :]
    steps = next(iter(numbered_families(rest).values()), [])
    return steps == rest and all(a != b for a, b in pairwise(rest))


def _finished(frame: pd.DataFrame, dialect: Dialect) -> Table:
    """Name the columns, and drop the rows and the unnamed columns that hold nothing."""
    frame = _without_blank_rows(frame)
    header = dialect.header
    names = {}
    for column in frame.columns:
        if column == REST or header is None:
            names[column] = column if column == REST else str(column + 1)
        elif column < len(header) and (header[column] or not column):
            names[column] = header[column]
        elif (filled := as_text(frame[column]) != "").any():
            if column >= len(header):
                raise _too_long(frame.index[filled.argmax()], column + 1, dialect)
            names[column] = f"Unnamed: {column}"
    while header is None and len(names) > 1 and _is_unwritten(frame, dialect, list(names)[-1]):
        names.popitem()
    frame = frame[list(names)].set_axis(list(names.values()), axis=1)
    if not len(frame):
        raise ValueError("the table is empty.")
    if header:
        _refuse_footer(frame)
    return Table(frame, header is not None, from_file=True)


def _refuse_footer(frame: pd.DataFrame) -> None:
    first, *others = as_text(frame.iloc[-1, :_OUTER].astype(object))
    is_total = first.casefold() in _TOTALS
    is_note = len(others) > 1 and not any(others)
    if (is_total or is_note) and (frame.iloc[:, 0] == frame.iloc[-1, 0]).sum() == 1:
        what = "a row of totals" if is_total else "a note, with no values"
        raise ValueError(f"line {frame.index[-1]} is {what}; remove it.")


def _is_unwritten(frame: pd.DataFrame, dialect: Dialect, column: int | str) -> bool:
    """Whether a last column comes only from a separator at the end of the lines."""
    if isinstance(column, str) or any(row[column] for row in dialect.rows if column < len(row)):
        return False
    return not (as_text(frame[column]) != "").any()


def _without_blank_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Numbers come first, since one pass over them leaves few rows to look at."""
    rows = np.arange(len(frame))
    is_text = {column: dtype.kind not in "iuf" for column, dtype in frame.dtypes.items()}
    for column in sorted(is_text, key=is_text.__getitem__):
        if column != REST and len(rows):
            cells = frame[column] if len(rows) == len(frame) else frame[column].iloc[rows]
            rows = rows[(as_text(cells) == "" if is_text[column] else cells.isna()).to_numpy()]
    return frame.drop(frame.index[rows]) if len(rows) else frame
