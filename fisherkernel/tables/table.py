"""A DataFrame whose columns are read as numbers, text or codes, each once."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from .._utils.errors import InputError, Part, Way
from .._utils.types import Array
from .layout import NONE, ROLES, SOURCE, Choices
from .names import plain_name
from .spelling import GROUPED, MISSING, NUMBER, is_missing, is_number, listed

# Says where the cell at an index is, for a message.
Place = Callable[[int], str]
_SAMPLED_CELLS = 200
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}(\b|T)|\d{{4}}-\d\d$|\d+:\d\d|\d\d?[- ]{_MONTH}[- ,]+\d"
    rf"|{_MONTH}[- .]+\d\d?[- ,]+\d",
    re.IGNORECASE,
)
# Such as (0.3), $5, 1.5- or 12 kg. They are faulty numbers, which must not be skipped as text.
_DRESSED_NUMBER = re.compile(r"[-+−(<>~$€£ ]{0,3}\d[\d.,']*(?:[-)%°*]| ?[$€£%°]\w?| [^\d\s]{1,4})?")
# Thousands between spaces. Several groups between plain spaces could be a series.
_SPACED = "[-+−]?[0-9]{1,3}(?:(?:[\u00a0\u202f\u2009'’][0-9]{3})+| [0-9]{3})(?:[.,][0-9]+)?"
_TRUTH = {"true": "1", "false": "0"}


class MissingColumnError(InputError):
    """A column that is needed is absent, or is to be skipped."""

    @property
    def cause(self) -> str:
        """The first sentence, without the advice."""
        return str(self.parts[0])


class Table:
    """A table whose columns have distinct names.

    Parameters
    ----------
    frame : DataFrame
        If it comes from a file, its index holds the numbers of the lines.
    header : bool
        Whether the names are the table's own, and not the columns' numbers.
    from_file : bool
    """

    def __init__(self, frame: pd.DataFrame, header: bool = True, from_file: bool = False) -> None:
        self.names = [" ".join(str(name).split("\n")).strip() for name in frame.columns]
        for name, count in Counter(self.names).items():
            if count > 1:
                raise ValueError(f"{count} columns have the name {name!r}.")
        self.frame = frame.set_axis(self.names, axis=1)
        self.header = header
        self.from_file = from_file
        self._row_name = "line" if from_file else "row"
        self.file_name = ""
        self.units: dict[str, str] = {}
        # Parsed times, by column and format.
        self.times: dict[tuple[str, str | None], list[Array]] = {}
        self._dtypes = dict(zip(self.names, frame.dtypes, strict=True))
        self._by_plain_name = {plain_name(name): name for name in reversed(self.names)}
        self._coded: dict[str, tuple[Array, pd.Index]] = {}
        self._kinds: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self.frame)

    def place(self, row: int) -> str:
        """Where a row is, for a message."""
        place = f"{self._row_name} {self.frame.index[row]}"
        return f"{place} of {self.frame[SOURCE].iloc[row]}" if SOURCE in self.names else place

    def place_of_code(self, name: str, code: int) -> str:
        """Where a column first has the value of this code."""
        return self.place(int((self.coded(name)[0] == code).argmax()))

    def get(self, name: str) -> str | None:
        """A column's exact name, from that name in any case."""
        return name if name in self._dtypes else self._by_plain_name.get(plain_name(name))

    def find(self, name: str, *advice: Part, ways: Iterable[Way] = ()) -> str:
        if (column := self.get(name)) is None:
            names = listed((name for name in self.names if name != SOURCE), 20)
            there = f"the columns are {names}" if self.header else f"with no header, use {names}"
            raise MissingColumnError(f"there is no column {name!r}; {there}.", *advice, ways=ways)
        return column

    def has(self, name: str) -> bool:
        """Whether a name is a column's, or a range such as `3:168`, or `none`."""
        return bool(self.get(name) or self._range(name) or name.lower() == NONE)

    def matching(self, names: Iterable[str]) -> list[str]:
        """The columns that these names and ranges stand for, as far as there are any."""
        spelled_out = (each for name in names for each in self._range(name) or [name])
        return list(filter(None, map(self.get, spelled_out)))

    def blank(self, markers: Iterable[str]) -> None:
        """Empty the cells of text that mean missing. Numbers stay, since -1 may be a label."""
        texts = {marker.strip().casefold() for marker in markers if not is_number(marker)}
        for name in self.names if texts else ():
            if name == SOURCE or self._dtypes[name].kind in "biufmM" or self.kind(name) == "array":
                continue
            is_marked = pd.Index(self.distinct(name)).str.casefold().isin(texts)
            if is_marked.any():
                self.frame[name] = self.frame[name].mask(is_marked[self.coded(name)[0]])
                del self._coded[name], self._kinds[name]

    def _range(self, name: str) -> list[str]:
        first, _, last = map(self.get, name.partition(":"))
        if self.get(name) or not (first and last):
            return []
        return self.names[self.names.index(first) : self.names.index(last) + 1]

    def as_ranges(self, names: Collection[str]) -> list[str]:
        """These columns in the table's order, with each long run of them as a range."""
        runs = [list(run) for inside, run in groupby(self.names, set(names).__contains__) if inside]
        ranges = ([f"{run[0]}:{run[-1]}"] if len(run) > 4 else run for run in runs)
        return [name for names in ranges for name in names]

    def resolved(self, choices: Choices) -> Choices:
        """The choices under the columns' exact names."""

        def exact(names: tuple[str, ...] | None) -> tuple[str, ...] | None:
            if names is not None and [name.lower() for name in names] == [NONE]:
                return (self.find(NONE),) if self.get(NONE) else ()
            columns = (n for name in names or () for n in self._range(name) or [self.find(name)])
            return names and tuple(dict.fromkeys(columns))

        changes: dict[str, Any] = {role: exact(vars(choices)[role]) for role in ROLES.values()}
        chosen = replace(choices, **changes)
        if both := set(chosen.label or ()) & set(chosen.values or ()):
            raise ValueError(f"the column {min(both)!r} cannot be both the label and a value.")
        if both := set(chosen.skipped or ()) & set(replace(chosen, skipped=None).names):
            raise ValueError(f"the column {min(both)!r} cannot be both skipped and used.")
        others = replace(chosen, covariates=None, group=None).names
        if both := set(chosen.covariates or ()) & set(others):
            raise ValueError(
                f"the column {min(both)!r} cannot be a covariate and have another role."
            )
        return chosen

    def kind(self, name: str) -> str:
        """What most of a column holds: "number", "date", "text", "array" or "empty"."""
        if self._dtypes[name].kind in "biuf":
            return "number"
        if name not in self._kinds:
            self._kinds[name] = _kind_of(self.frame[name])
        return self._kinds[name]

    def empty_columns(self) -> set[str]:
        unfilled = self.frame.columns[self.frame.iloc[0].isna()]
        empty = {name for name in unfilled if self.frame[name].isna().all()}
        return empty | {name for name in self.names if self.kind(name) == "empty"}

    def coded(self, name: str) -> tuple[Array, pd.Index]:
        """Each row's code, and the distinct values. Text is stripped, and "" where missing."""
        if name not in self._coded:
            codes, values = pd.factorize(self.frame[name], use_na_sentinel=False)
            if self._dtypes[name].kind not in "biufmM":
                merged, values = pd.factorize(as_text(values))
                codes = merged[codes]
            self._coded[name] = codes.astype(np.int32), values
        return self._coded[name]

    def distinct(self, name: str) -> Array:
        """The text of each code."""
        return as_text(self.coded(name)[1]).to_numpy(object)

    def n_distinct(self, *names: str) -> int:
        """How many values a column has, or how many combinations of values several have."""
        return len(self.coded(names[0])[1]) if len(names) == 1 else int(self.key(names).max()) + 1

    def key(self, names: Iterable[str]) -> Array:
        """A code for each combination of values, counted in the order of first appearance."""
        key = np.zeros(len(self), np.int32)
        for number, name in enumerate(names):
            codes, values = self.coded(name)
            key = pd.factorize(key * np.int64(len(values)) + codes)[0] if number else codes
        return key

    def text(self, name: str, rows: Array | list[int] | slice = slice(None)) -> Array:
        """Cells as an array of `str` objects, with "" where they are empty."""
        return self.distinct(name)[self.coded(name)[0][rows]]

    def ids(self, names: Iterable[str], rows: Array | slice = slice(None)) -> list[str]:
        """The cells of these columns, with "/" between those of a row."""
        columns = [self.text(name, rows) for name in names]
        return ["/".join(cells) for cells in zip(*columns, strict=True)]

    def numbers(self, name: str, strict: bool = True, rows: Array | None = None) -> Array:
        """A column as real numbers, with NaN for missing values and, unless `strict`, faults.

        If `rows` are given, text in the other rows is no fault.
        """
        dtype = self._dtypes[name]
        if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
            return self.frame[name].to_numpy()
        if dtype.kind in "biuf":
            return self.frame[name].to_numpy(np.float64, na_value=np.nan)
        codes, cells = self.coded(name)[0], self.distinct(name)
        if rows is not None and len(rows) < len(self):
            cells = np.where(np.bincount(codes[rows], minlength=len(cells)) > 0, cells, "")

        def place(code: int) -> str:
            return f"{self.place_of_code(name, code)}, column {name},"

        try:
            return parse_numbers(cells, place if strict else None)[codes]
        except ValueError as error:
            faulty = np.isnan(parse_numbers(cells, None)) & ~np.array(list(map(is_missing, cells)))
            ways: list[Way] = [*self.without_rows(faulty[codes]), {"skip_columns": [name]}]
            raise InputError(*error.args, ways=ways) from None

    def without_rows(self, faulty: Array) -> list[Way]:
        """The way past a few faulty rows of one file."""
        if faulty.sum() > 5 or SOURCE in self.names or not self.from_file:
            return []
        return [{"skip_lines": self.frame.index[faulty].tolist()}]

    def matrix(self, names: Sequence[str]) -> Array:
        """Columns as floats. Those of a DataFrame in memory keep a type that they all share."""
        dtypes = {self._dtypes[name] for name in names}
        if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes):
            dtype = np.float64 if self.from_file else np.result_type(*dtypes)
            return self.frame[list(names)].to_numpy(dtype)
        return np.stack([self.numbers(name) for name in names], axis=1, dtype=np.float64)


def as_text(values: Iterable[object]) -> pd.Series:
    """Values as stripped text in Unicode's composed form. 7.0 is "7", and missing is ""."""
    cells = pd.Series(values).reset_index(drop=True)
    text = cells.astype(str).where(cells.notna(), "")
    if cells.dtype.kind == "f":
        return text.str.removesuffix(".0")
    return text.str.strip().str.normalize("NFC")


def _kind_of(column: pd.Series) -> str:
    if column.dtype.kind in "mM":
        return "date"
    spread = column.iloc[:: max(len(column) // _SAMPLED_CELLS, 1)].dropna()
    if any(np.ndim(cell) for cell in spread.iloc[:5]):
        return "array"
    cells = [cell for cell in as_text(spread) if not is_missing(cell)]
    if not cells:
        rest = as_text(column.dropna().unique())
        cells = rest[~rest.str.lower().isin(MISSING)].iloc[:_SAMPLED_CELLS].tolist()
    if not cells:
        return "empty"
    if 2 * sum(_DATE.match(cell) is not None for cell in cells) > len(cells):
        return "date"
    # A spelling such as "<LOD" may fill most cells, and must not hide the numbers among them.
    samples = cells, set(cells) if len(set(cells)) > 5 else cells
    are_numbers = any(2 * sum(map(_is_meant_as_number, some)) >= len(some) for some in samples)
    return "number" if are_numbers else "text"


def _is_meant_as_number(cell: str) -> bool:
    is_dressed = _DRESSED_NUMBER.fullmatch(cell) or re.fullmatch(_SPACED, cell)
    return is_number(cell) or cell.lower() in _TRUTH or bool(is_dressed)


def parse_numbers(cells: Iterable[str], place: Place | None, decimal_comma: bool = False) -> Array:
    """Floats from text, with NaN for missing values. With no `place`, a fault is missing too.

    A comma marks decimals unless it could mark thousands; `decimal_comma` says that it cannot.
    """
    text = pd.Series(cells, dtype=str).str.strip()
    lower = text.str.lower()
    plain = lower.replace(_TRUTH).mask(lower.isin(MISSING), "nan")
    faulty = ~plain.str.fullmatch(f"(?:{NUMBER}|nan)")
    if faulty.any():
        plain, decimal_comma = _without_thousands(plain), True
        faulty = ~plain.str.fullmatch(f"(?:{NUMBER}|nan)")
    if place is None:
        plain = plain.mask(faulty, "nan")
    elif faulty.any():
        index = int(faulty.argmax())
        raise ValueError(f"{place(index)} holds {text.iloc[index][:40]!r}, which is not a number.")
    commas = plain.str.contains(",", regex=False)
    if place and commas.any():
        mixed = plain.str.contains(".", regex=False).any()
        if mixed or (not decimal_comma and plain[commas].str.fullmatch(GROUPED).all()):
            index = int(commas.argmax())
            raise ValueError(
                f"{place(index)} holds {text.iloc[index]!r}, whose comma could mark decimals or "
                "thousands. Write the numbers with a decimal point and no thousands separator."
            )
    return plain.str.replace(",", ".").str.replace("−", "-").to_numpy(object).astype(np.float64)


def _without_thousands(cells: pd.Series) -> pd.Series:
    """A cell such as 1,234.5 shows what 1,234 means in its column."""
    cells = cells.mask(
        cells.str.fullmatch(_SPACED), cells.str.replace("[^-−.,0-9]", "", regex=True)
    )
    for mark, decimal in (",.", ".,"):
        whole = f"[-+−]?[0-9]{{1,3}}(?:[{mark}][0-9]{{3}})+"
        if cells.str.fullmatch(f"{whole}[{decimal}][0-9]+").any():
            grouped = cells.str.fullmatch(f"{whole}(?:[{decimal}][0-9]+)?")
            cells = cells.mask(grouped, cells.str.replace(mark, ""))
    return cells
