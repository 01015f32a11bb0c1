"""A delimited text file as rows of cells, and which column plays which role."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from ..files import FilePath, open_text
from .dataset import composed
from .numbers import is_missing, is_number

# The names that give a column its role, the most telling first.
ROLES = {
    "id": (
        "id", "item id", "series id", "sequence id", "seq id", "sample id", "case id",
        "instance id", "item", "series", "instance", "name", "file", "filename", "path",
        "accession",
    ),
    "time": (
        "time", "timestamp", "time step", "timestep", "step", "t", "frame", "date", "datetime",
    ),
    "label": ("label", "class", "target", "class label", "category"),
    "group": ("group", "subject", "subject id", "participant", "patient"),
    "sequence": ("sequence", "seq"),
}  # fmt: skip
_ROLE_NAMES = {name for names in ROLES.values() for name in names}
_SAMPLED_LINES = 60
csv.field_size_limit(2**31 - 1)


def plain_name(name: str) -> str:
    """A column's name without its case, and with spaces for `_`."""
    return " ".join(name.casefold().replace("_", " ").split())


@dataclass
class Grid:
    """`lines` holds each row's line number. `header` is None if the first row is data."""

    header: list[str] | None
    rows: list[list[str]]
    lines: list[int]
    delimiter: str

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def find(self, name: str) -> int:
        """A column by its name or, in a table with no header, by its number from 1."""
        names = self.header or [str(number + 1) for number in range(len(self.rows[0]))]
        for spelling in (str, plain_name):
            if spelling(name) in (spellings := list(map(spelling, names))):
                return spellings.index(spelling(name))
        raise ValueError(f"there is no column {name!r}; the columns are {', '.join(names[:20])}.")

    def roles(self, chosen: dict[str, str | None], reserved: set[int]) -> dict[str, int]:
        """The columns that were chosen for roles, and those whose names suggest the other roles."""
        found = {role: self.find(name) for role, name in chosen.items() if name is not None}
        # A unit in brackets, as in "time (s)", is not part of the name.
        names = [plain_name(re.sub(r"[(\[].*", "", name)) for name in self.header or []]
        for role, usual in ROLES.items():
            matches = [names.index(name) for name in usual if name in names]
            free = [index for index in matches if index not in {*found.values(), *reserved}]
            if role not in found and free:
                found[role] = free[0]
        return found


def read_grid(path: FilePath, named: tuple[str | None, ...] = ()) -> Grid:
    """Read cells, without blank rows and titles. A row that has one of `named` is the header."""
    with open_text(path) as file:
        delimiter = _delimiter(
            list(islice((line for line in file if line.strip()), _SAMPLED_LINES))
        )
        file.seek(0)
        lines = (line.strip() for line in file) if delimiter == " " else file
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        numbered = [(reader.line_num, [composed(cell.strip()) for cell in row]) for row in reader]
    numbered = [(line, row) for line, row in numbered if any(row)]
    known = _ROLE_NAMES | {plain_name(name) for name in named if name and not name.isdigit()}

    def is_header(row: list[str]) -> bool:
        return any(plain_name(cell) in known - {"t"} for cell in row)

    first = _skip_titles([row for _, row in numbered[:_SAMPLED_LINES]])
    if len(numbered) <= first:
        raise ValueError("the table is empty.")
    top, following = numbered[first][1], [row for _, row in numbered[first + 1 : first + 20]]
    header = top if is_header(top) or _tops_numbers(top, following) else None
    body = numbered[first + (header is not None) :]
    if not body:
        raise ValueError("the table has a header but no rows.")
    if header and body[-1][1][0].casefold() in ("total", "totals", "grand total"):
        raise ValueError(f"line {body[-1][0]} is a row of totals; remove it.")
    return _rectangular(
        Grid(header, [row for _, row in body], [line for line, _ in body], delimiter)
    )


def _delimiter(lines: list[str]) -> str:
    """The first that splits most lines. Commas come late, since they also mark decimals."""
    for delimiter in "\t;,| ":
        if sum(len(row) > 1 for row in csv.reader(lines, delimiter=delimiter)) > len(lines) / 2:
            return delimiter
    return ","


def _skip_titles(rows: list[list[str]]) -> int:
    """A title or note has fewer cells than the table, and does not start like a row of numbers."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = Counter(filled[len(rows) // 2 :]).most_common(1)[0][0] if rows else 0
    for index, (row, count) in enumerate(zip(rows, filled, strict=True)):
        names = sum(plain_name(cell) in _ROLE_NAMES for cell in row)
        numbers = sum(map(is_number, row))
        if not row[0].startswith("#") and (count >= usual or names > 1 or numbers > 1):
            return index
        if count > max(usual / 2, 1) and len(row) == len(rows[-1]):
            return index
    return 0


def _tops_numbers(top: list[str], following: list[list[str]]) -> bool:
    """Whether a row has words where the rows below it have numbers, or counts the columns."""
    if len(top) > 3 and top[1:] in ([str(n + s) for n in range(len(top) - 1)] for s in (0, 1)):
        return True
    return sum(map(is_number, top)) <= len(top) / 2 and any(
        not (is_number(cell) or is_missing(cell))
        and any(is_number(row[index]) for row in following if index < len(row))
        and all(
            is_number(row[index]) or is_missing(row[index]) for row in following if index < len(row)
        )
        for index, cell in enumerate(top[1:], 1)
    )


def _rectangular(grid: Grid) -> Grid:
    """Pad short rows, and drop columns that hold nothing."""
    width = len(grid.header) if grid.header else max(map(len, grid.rows))
    for row, line in zip(grid.rows, grid.lines, strict=True):
        if any(row[width:]):
            raise ValueError(
                f"line {line} has {len(row)} cells, but the header has {width}. Does a value hold "
                "the separator, as a decimal comma would?"
            )
        row[:] = row[:width] + [""] * (width - len(row))
    used = [
        i for i in range(width) if (grid.header and grid.header[i]) or any(r[i] for r in grid.rows)
    ]
    if len(used) < width:
        grid.header = grid.header and [grid.header[index] for index in used]
        grid.rows = [[row[index] for index in used] for row in grid.rows]
    for name, count in Counter(grid.header or []).items():
        if count > 1:
            raise ValueError(f"{count} columns have the name {name!r}.")
    return grid
