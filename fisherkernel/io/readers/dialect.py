"""From the first lines of a table: its separator, where it starts, and whether it has a header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from ...tables.names import hints_at, plain_name, role_of
from ...tables.spelling import GROUPED, composed, is_missing, is_number, plain_number

_SAMPLED_LINES, _SAMPLED_BYTES = 200, 2_000_000
_SEPARATORS = "\t;,| "
# No header has more names, so there is no need to look at more of a row.
MOST_COLUMNS = 100_000


@dataclass
class Dialect:
    """`skipped` counts the lines above the data, and `rows` are its first, at `lines`."""

    separator: str
    skipped: int
    header: list[str] | None
    rows: list[list[str]]
    lines: list[int]
    decimal: str
    terminated: bool


def cells_of(line: str, separator: str, most: int = -1) -> list[str]:
    if '"' not in line:
        cells = line.split(None if separator == " " else separator, most)
    else:
        # The csv module refuses long cells, and a sequence has no quotes inside it.
        quoted = re.compile(r'\s*"([^"]*)"\s*')
        cells = line.split(separator)
        if all(cell.count('"') == 0 or quoted.fullmatch(cell) for cell in cells):
            cells = [cell.replace('"', "") for cell in cells if cell or separator != " "]
        else:
            cells = next(
                csv.reader([line.strip(" \n")], delimiter=separator, skipinitialspace=True)
            )
    return [cell.strip() for cell in cells]


def find_dialect(file: Iterable[str], names: Iterable[str]) -> Dialect:
    """A row that holds one of `names` is the header."""
    lines = _first_lines(file)
    separator = _separator([line for _, line in lines])
    body = [line for _, line in lines[len(lines) // 2 :]]
    terminated = separator != ";" and all(line.rstrip().endswith(";") for line in body)
    numbered = [
        (number, cells_of(line.rstrip("; \n") if terminated else line, separator, MOST_COLUMNS))
        for number, line in lines
    ]
    numbered = [(number, row[:MOST_COLUMNS]) for number, row in numbered if any(row)]
    if not numbered:
        raise ValueError("the table is empty.")
    known = {plain_name(name) for name in names if not name.isdigit()}
    first = _first_row([row for _, row in numbered])
    comment = _commented_header(numbered[first - 1][1], numbered[first][1]) if first else None
    if comment:
        first -= 1
        numbered[first] = numbered[first][0], comment
    rows = [row for _, row in numbered[first:]]
    header = None
    if _is_header(rows[0], rows[1:], known):
        header = [composed(name) for name in rows.pop(0)]
    if not rows:
        raise ValueError("the table has a header but no rows.")
    if header and separator != "," and _has_row_names(header, rows):
        header.insert(0, "")
    skipped = numbered[first][0] if header is None else numbered[first][0] + 1
    places = [number + 1 for number, _ in numbered[-len(rows) :]]
    decimal = _decimal_mark(rows, separator)
    return Dialect(separator, skipped, header, rows, places, decimal, terminated)


def _first_lines(file: Iterable[str]) -> list[tuple[int, str]]:
    """Filled lines, each with the number of lines above it."""
    lines, size = [], 0
    for number, line in enumerate(file):
        if line.strip():
            lines.append((number, line))
            size += len(line)
        if len(lines) >= _SAMPLED_LINES or (size > _SAMPLED_BYTES and len(lines) > 3):
            break
    return lines


def _separator(lines: list[str]) -> str:
    """The first that splits most lines. Commas come late, since they also mark decimals."""
    lines = [line[:10_000] for line in lines if line.strip(_SEPARATORS + "\n")]
    lines = [re.sub(r'"[^"]*"?', "text", line) for line in lines[len(lines) // 4 :]]
    for separator in _SEPARATORS:
        rows = [cells_of(line.rstrip("; \n"), separator) for line in lines]
        # In "a,<tab>b" the tab only lines the columns up.
        split = [len(row) > 1 and not row[0].endswith(",") for row in rows]
        if 2 * sum(split) > len(lines) and not (separator == " " and _is_prose(rows)):
            return separator
    return ","


def _is_prose(rows: list[list[str]]) -> bool:
    """Whether spaces part the words of one column, and not columns."""
    return len({len(row) for row in rows}) > 1 and not any(is_number(row[-1]) for row in rows)


def _first_row(rows: list[list[str]]) -> int:
    """A title or note has fewer cells than the table, and does not start like a row of numbers."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = Counter(filled[len(rows) // 2 :]).most_common(1)[0][0]
    for index, (row, count) in enumerate(zip(rows, filled, strict=True)):
        if _is_comment(row, count == usual):
            continue
        names = sum(role_of(cell) is not None for cell in row[:50] if cell)
        numbers = sum(map(is_number, row[:50]))
        if count >= usual or (names > 1 and 2 * count > usual) or numbers > 1:
            return index
        if count > max(usual / 2, 1) and len(row) == len(rows[-1]):
            return index
    return 0


def _is_comment(row: list[str], full: bool) -> bool:
    """A full row may start with a column named #, or with a spreadsheet's #DIV/0!."""
    if row[0] == "#":
        return not full or any(" " in cell for cell in row)
    is_data = full and len(row) > 1 and all(map(is_number, row[1:3]))
    return row[0].startswith(("#", "```")) and not is_data


def _commented_header(above: list[str], first: list[str]) -> list[str] | None:
    """numpy.savetxt writes its header behind a #."""
    names = [above[0].lstrip("# "), *above[1:]]
    names = names[1:] if not names[0] and len(names) > len(first) else names
    plain = all(name and len(name.split()) == 1 and not is_number(name) for name in names)
    fits = len(names) == len(first) > 1 and any(map(is_number, first))
    return names if above[0].startswith("#") and plain and fits else None


def _is_header(top: list[str], rows: list[list[str]], known: set[str]) -> bool:
    numbers = [float(plain_number(cell)) for cell in top if is_number(cell)]
    columns = {
        index: [row[index] for row in rows if index < len(row) and not is_missing(row[index])]
        for index, cell in enumerate(top)
        if not (is_number(cell) or is_missing(cell))
    }
    # A name does not recur in its cells column.
    fresh = {index: cells for index, cells in columns.items() if top[index] not in cells}
    if any(plain_name(top[index]) in known for index in fresh):
        return True
    over_numbers = any(2 * sum(map(is_number, cells)) > len(cells) for cells in fresh.values())
    roles = {role_of(top[index]) for index in fresh if len(top[index]) > 1} - {None}
    if not numbers:
        return over_numbers or bool(roles) or _tops_text(top, fresh)
    if len(numbers) < 3 or len({a < b for a, b in pairwise(numbers) if a != b}) != 1:
        return False
    # Wavelengths or years beside a name. A faulty cell in a row of data is no name.
    named = any(hints_at(top[n], "label") for n in fresh)
    if len(set(numbers)) == len(numbers) and len(fresh) == len(columns):
        inner = any(0 < index < len(top) - 1 for index in fresh)
        if roles & {"label", "id", "index"} or (not inner and (named or over_numbers)):
            return True
    return _counts_columns(top) and not any(map(_counts_columns, rows))


def _counts_columns(row: list[str]) -> bool:
    """Whether a row has 0, 1, 2 and so on, as pandas names columns."""
    numbers = [cell for cell in row if is_number(cell)]
    starts = (0, 1) if len(row) > 3 else (0,)
    return any(numbers == [str(start + n) for n in range(len(numbers))] for start in starts)


def _tops_text(top: list[str], fresh: dict[int, list[str]]) -> bool:
    """Whether a word stands over a column of capitals, or of a few values that all recur."""
    if len(fresh) < len(list(filter(None, top))):
        return False
    for index, cells in fresh.items():
        if len(cells) > 1 and all(cell.isupper() for cell in cells) and not top[index].isupper():
            return not set(top[index].upper()) <= set("".join(cells))
    alike = any(re.search(r"\d", cell) for cell in top)
    recur = any(len(cells) > 3 and min(Counter(cells).values()) > 1 for cells in fresh.values())
    return recur and not alike and max(map(len, top)) < 30


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """R's write.table gives its row names no name."""
    longer = all(len(row) == len(header) + 1 and row[-1] for row in rows)
    return longer and len({row[0] for row in rows}) == len(rows)


def _decimal_mark(rows: list[list[str]], separator: str) -> str:
    """A comma, if the numbers have commas that cannot mark thousands."""
    cells = [cell for row in rows for cell in row[:200] if is_number(cell)]
    commas = [cell for cell in cells if "," in cell]
    if separator == "," or not commas:
        return "."
    if separator != ";" and all(re.fullmatch(GROUPED, cell) for cell in commas):
        return "."
    points = [cell for cell in cells if "." in cell]
    if points and all(re.fullmatch(GROUPED, cell) for cell in points):
        raise ValueError(
            f"beside {commas[0]!r}, the point in {points[0]!r} could mark decimals or thousands. "
            "Write the numbers with no thousands separator."
        )
    return ","
