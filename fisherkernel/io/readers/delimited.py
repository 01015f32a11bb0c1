"""Delimited text as a table. pandas parses it, once `dialect` has said how."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import IO, Literal

import numpy as np
import pandas as pd

from ..._utils.errors import InputError
from ..._utils.types import Array
from ...tables.layout import REST
from ...tables.names import hints_at, numbered_families, plain_name, role_of
from ...tables.spelling import MISSING, counted, is_missing, is_number
from ...tables.table import Table, as_text, parse_numbers
from .dialect import MOST_COLUMNS, Dialect, Row, TextChoices, cells_of, filled_lines, find_dialect

Opener = Callable[[], AbstractContextManager[IO[str]]]
ColumnType = type[str] | Literal["category"] | None
_MISSING = sorted({spell(text) for text in MISSING for spell in (str, str.upper)} | {"NaN"})
# Before pandas 3.1, exact rounding doubles the time, and the quick way can miss the last bit.
_ALWAYS_EXACT, _EXACT_UP_TO = np.lib.NumpyVersion(pd.__version__) >= "3.1.0", 20_000_000
# The columns at each end of a row that stay cells when its middle becomes one array.
_OUTER = 16
_DECIMAL_COMMA = r"^([-+]?[0-9]*),([0-9]+(?:[eE][-+]?[0-9]+)?) *$"
_GROUPED_COMMA = r"[0-9][^0-9,][0-9]{3},[0-9]"
_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")


def read_delimited(
    opener: Opener,
    size: int,
    chosen: TextChoices,
    names: Iterable[str],
    typed: Iterable[str] | None,
) -> Table:
    """`names` would be in the header. The columns `typed`, or all for None, stay text."""
    with opener() as file:
        dialect = find_dialect(file, chosen, names)
    width = max(len(dialect.header or ()), *map(len, dialect.rows.values()))
    _refuse_long_rows(dialect.rows.items(), dialect)
    if dialect.header is None or width > 4 * _OUTER:
        widths = _widths(opener, dialect)
        width = max(width, widths.max()) if dialect.header is None else width
        if width > MOST_COLUMNS or width * len(widths) > max(4 * widths.sum(), 100_000):
            return _finished(_folded(opener, dialect, widths), dialect)
    frame = _parsed(opener, dialect, _column_types(dialect, int(width), typed, size), size)
    return _finished(frame, dialect)


def _data_lines(opener: Opener, dialect: Dialect) -> Iterator[tuple[int, str]]:
    with opener() as file:
        yield from filled_lines(file, [*dialect.left_out, *range(min(dialect.rows))])


def _widths(opener: Opener, dialect: Dialect) -> Array:
    def width(line: str) -> int:
        return len(line.split()) if dialect.separator == " " else line.count(dialect.separator) + 1

    return np.fromiter((width(line) for _, line in _data_lines(opener, dialect)), np.int64)


def _refuse_long_rows(rows: Iterable[tuple[int, Row]], dialect: Dialect, width: int = 0) -> None:
    """Past the header a row may have empty cells, as far as `width` if that is given."""
    n_names = len(dialect.header or ())
    for line, row in rows:
        if n_names and (any(row[n_names:]) or len(row) > width > 0):
            raise InputError(
                f"line {line} has {len(row)} cells, but the header has {n_names}. Does a value "
                "hold the separator, as a decimal comma would?",
                ways=[{"skip_lines": [line]}],
            )


def _column_types(
    dialect: Dialect, width: int, typed: Iterable[str] | None, size: int
) -> list[ColumnType]:
    """None for numbers, which pandas parses. Ids and labels stay text, so that 1.10 is not 1.1."""
    names = dialect.header or counted(width)
    chosen = set(map(plain_name, typed or ()))
    types: list[ColumnType] = []
    sample = list(dialect.rows.values())
    for index in range(width):
        name = names[index] if index < len(names) else ""
        is_outer = min(index, width - index) < _OUTER
        cells = [row[index] for row in sample[: None if is_outer else 3] if index < len(row)]
        filled = [cell for cell in cells if not is_missing(cell)]
        repeated = 2 * len(set(cells)) <= len(cells)
        named = role_of(name) in ("id", "group", "label") or hints_at(name, "id")
        is_code = repeated and is_outer and not role_of(name)
        # A float holds a whole number of up to 15 digits as it was typed.
        is_plain = all(re.fullmatch("0|-?[1-9][0-9]{0,14}", cell) for cell in filled)
        as_typed = typed is None or plain_name(name) in chosen or role_of(name) == "sequence"
        as_typed |= not all(map(is_number, filled)) or any(re.fullmatch(r"0\d+", c) for c in filled)
        as_typed |= named and (repeated or not is_plain or size < _EXACT_UP_TO)
        as_typed |= is_code and not is_plain and _could_be_dotted(filled)
        types.append(None if not as_typed else "category" if repeated else str)
    return types


def _could_be_dotted(cells: list[str]) -> bool:
    """Whether a column that repeats could hold ids such as 1.10, or long ones."""
    return all(re.fullmatch(r"\d+(\.\d{1,3})?", cell) for cell in cells)


def _parsed(opener: Opener, dialect: Dialect, types: list[ColumnType], size: int) -> pd.DataFrame:
    # The quick way also drops the digits that follow many zeros.
    tiny = any(c.lstrip("-")[2:6] == "0000" for row in dialect.rows.values() for c in row[:200])
    exact = not _ALWAYS_EXACT and (size < _EXACT_UP_TO or tiny)
    rounding = {"float_precision": "round_trip"} if exact else {}
    if dialect.terminated:
        types[-1] = str
    # Asked for categories, pandas would turn 01 into 1.
    repeated = {index for index, dtype in enumerate(types) if dtype == "category"}
    texts = {n: object if n in repeated else str for n, dtype in enumerate(types) if dtype}
    first = min(dialect.rows)
    left_out = sorted(line - first for line in dialect.left_out if line > first)
    try:
        with (
            opener() as file,
            warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning),
        ):
            for _ in range(1, first):
                file.readline()
            frame = pd.read_csv(
                file,
                sep=r"\s+" if dialect.separator == " " else dialect.separator,
                header=None,
                names=range(len(types)),
                skiprows=left_out,
                dtype=texts,
                keep_default_na=False,
                na_values={n: [""] if dtype else _MISSING for n, dtype in enumerate(types)},
                skipinitialspace=True,
                skip_blank_lines=False,
                decimal=dialect.decimal,
                **rounding,
            )
    except pd.errors.ParserError:
        lines = _data_lines(opener, dialect)
        _refuse_long_rows(
            ((n, cells_of(line, dialect.separator)) for n, line in lines), dialect, len(types)
        )
        raise
    if dialect.terminated:
        frame[len(types) - 1] = frame[len(types) - 1].str.rstrip("; ")
    for index in texts:
        # Beside thousands such as 1.234,5, the commas are still needed.
        if dialect.decimal == "," and not frame[index].str.contains(_GROUPED_COMMA).any():
            frame[index] = frame[index].str.replace(_DECIMAL_COMMA, r"\1.\2", regex=True)
        if index in repeated:
            frame[index] = frame[index].astype("category")
    frame.index += first
    if left_out:
        frame.index = (
            np.setdiff1d(range(len(frame) + len(left_out)), left_out)[: len(frame)] + first
        )
    return frame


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
        if header and len(header) < MOST_COLUMNS:
            _refuse_long_rows([(number, cells)], dialect)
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
    if len(frame) and str(frame.iloc[-1, 0]) == "```":
        frame = frame.iloc[:-1]
    header = dialect.header
    names = {}
    for column in frame.columns:
        if column == REST or header is None:
            names[column] = column if column == REST else str(column + 1)
        elif column < len(header) and (header[column] or not column):
            names[column] = header[column]
        elif (filled := as_text(frame[column]) != "").any():
            _refuse_long_rows([(frame.index[filled.argmax()], ["x"] * (column + 1))], dialect)
            names[column] = f"Unnamed: {column}"
    while header is None and len(names) > 1 and _is_unwritten(frame, dialect, list(names)[-1]):
        names.popitem()
    frame = frame[list(names)].set_axis(list(names.values()), axis=1)
    if not len(frame):
        raise ValueError("the table is empty.")
    if header:
        _refuse_footer(frame)
    return Table(frame, header is not None, from_file=True)


def has_footers(last_rows: pd.DataFrame) -> bool:
    """Whether any of these rows could be one of totals, a note or the end of a quoted block."""
    first, *others = (
        as_text(last_rows[name].astype(object)) for name in last_rows.columns[:_OUTER]
    )
    is_note = len(others) > 1 and (pd.concat(others, axis=1) == "").all(axis=1).any()
    return bool(is_note or first.str.casefold().isin([*_TOTALS, "```"]).any())


def _refuse_footer(frame: pd.DataFrame) -> None:
    first, *others = as_text(frame.iloc[-1, :_OUTER].astype(object))
    is_total = first.casefold() in _TOTALS
    is_note = len(others) > 1 and not any(others)
    if (is_total or is_note) and (frame.iloc[:, 0] == frame.iloc[-1, 0]).sum() == 1:
        what = "a row of totals" if is_total else "a note, with no values"
        line = int(frame.index[-1])
        raise InputError(f"line {line} is {what}.", ways=[{"skip_lines": [line]}])


def _is_unwritten(frame: pd.DataFrame, dialect: Dialect, column: int | str) -> bool:
    """Whether a last column comes only from a separator at the end of the lines."""
    if isinstance(column, str) or any(
        row[column] for row in dialect.rows.values() if column < len(row)
    ):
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
